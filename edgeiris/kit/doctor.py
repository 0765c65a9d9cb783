"""Checks of a kit, each with how to mend what it finds."""

import platform
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

from edgeiris.errors import EdgeIrisError, InvalidValueError, SensorError
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.capture.warm_up import warm_up
from edgeiris.kit.config import Config
from edgeiris.kit.console import control
from edgeiris.kit.devices.choice import open_sensor
from edgeiris.kit.devices.irishield.sensor import IriShield
from edgeiris.kit.devices.sensor import Aim
from edgeiris.records.events import Stamp
from edgeiris.runtime import choose_segmenter, model_hashes, read_model
from edgeiris.sync.link import Link, topic

BYTES_PER_BODY = 400_000
LOW_BODIES = 100
Facts = dict[str, object]


@dataclass(frozen=True)
class Finding:
    """One check. Its facts hold no image, template, key or body number, so a report can be sent to anyone."""

    check: str
    ok: bool
    message: str
    facts: Facts = field(default_factory=dict)


def examine(config: Config, camera_seconds: float) -> Iterator[Finding]:
    """One failure does not stop the other checks."""
    checks: dict[str, Callable[[Config, Facts], str]] = {
        "system": _system,
        "models": _models,
        "clock": _clock,
        "disk": _disk,
        "keys": _keys,
        "broker": _broker,
        "camera": lambda config, facts: _camera(config, facts, camera_seconds),
    }
    for name, check in checks.items():
        facts: Facts = {}
        try:
            yield Finding(name, True, check(config, facts), facts)
        except (EdgeIrisError, OSError) as error:
            yield Finding(name, False, str(error), facts)


def _system(_config: Config, facts: Facts) -> str:
    facts.update(platform=platform.platform(), python=platform.python_version(), edgeiris=version("edgeiris"))
    return f"edgeiris {facts['edgeiris']} on {platform.machine()}, Python {facts['python']}"


def _models(config: Config, _facts: Facts) -> str:
    for name in model_hashes():
        read_model(name)
    choose_segmenter(config.segmenter)
    warm_up()
    return f"{len(model_hashes())} files match their hashes, and the networks run"


def _clock(_config: Config, _facts: Facts) -> str:
    if Stamp.now().source == "unset":
        raise InvalidValueError("the clock is not set. Records stay in order, but for true times set it or fit a GPS")
    return f"it is {time.strftime('%Y-%m-%d %H:%M', time.gmtime())} UTC; set the clock if that is wrong"


def _disk(config: Config, facts: Facts) -> str:
    facts["free_bytes"] = free = shutil.disk_usage(config.card).free
    if (bodies := max(0, free - config.reserve_megabytes * 2**20) // BYTES_PER_BODY) < LOW_BODIES:
        raise InvalidValueError(f"there is room for only {bodies} more bodies; export a bundle and change the card")
    return f"room for about {bodies:,} more bodies"


def _keys(config: Config, _facts: Facts) -> str:
    keys = config.load_keys()
    if Path(config.data, "kit.db").exists():
        config.open_store().close()
    return f"kit {keys.name} of {'exercise' if keys.incident.exercise else 'incident'} {keys.incident.id}"


def _broker(config: Config, _facts: Facts) -> str:
    keys, deadline = config.load_keys(), time.monotonic() + config.profile.patience_seconds
    subscription = topic(keys.incident.id, keys.name, "down")
    with closing(Link(keys, Path(config.token), keys.broker, subscription, threading.Event())) as link:
        while not (link.connected or link.problem or time.monotonic() > deadline):
            time.sleep(0.05)
        if not link.connected:
            raise InvalidValueError(f"{link.problem or 'no answer'}; check the link and the broker, or carry bundles")
    return f"connected to {keys.broker.host}:{keys.broker.port}"


def _camera(config: Config, facts: Facts, seconds: float) -> str:
    """First contact: what the camera says of itself, and what it then really gives."""
    with suppress(InvalidValueError):
        control.send(config.control_socket, control.Command())
        return "not checked, as the daemon has it; stop edgeiris-kit to check it"
    views = []
    with closing(open_sensor(config.sensor)) as sensor:
        if isinstance(sensor, IriShield):
            facts.update(asdict(sensor.describe()))
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            if frame := sensor.read(Aim("doctor", "right")):
                view = View.of(frame)
                views.append((frame.pixels.shape, frame.lossy, frame.chosen, view.quality, int(frame.pixels.mean())))
            else:
                time.sleep(0.01)
    if config.sensor.type == "folder":
        return f"{config.sensor.path} can be read"
    if not views:
        raise SensorError("the camera opened but gave no frame; hold it to an eye, try again, and send us the report")
    shapes, lossy, results, qualities, brightness = zip(*views, strict=True)
    best = max(filter(None, qualities), key=lambda quality: quality.merit, default=None)
    facts.update(frames=len(views), shapes=sorted(set(shapes)), lossy_frames=sum(lossy), own_results=sum(results))
    facts.update(brightness=[min(brightness), max(brightness)], best_quality=best)
    if facts.get("streams_full_size") is False:
        raise SensorError("the camera will not stream at full size; have its administrator set the stream scale to 1")
    return f"{len(views) / seconds:.0f} frames a second, {sum(map(bool, qualities))} of them with an iris"
