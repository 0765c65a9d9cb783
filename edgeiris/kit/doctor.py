"""Checks of a kit, each with how to mend what it finds."""

import platform
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, closing, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path

from edgeiris.errors import EdgeIrisError, InvalidValueError, SensorError
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.capture.warm_up import warm_up
from edgeiris.kit.config import Config
from edgeiris.kit.console import control
from edgeiris.kit.devices import readers
from edgeiris.kit.devices.choice import open_sensor
from edgeiris.kit.devices.irishield.sensor import IriShield
from edgeiris.kit.devices.panel import Panel
from edgeiris.kit.devices.sensor import Aim
from edgeiris.kit.parts import Parts
from edgeiris.records.times import SOURCES, Time, system_time
from edgeiris.runtime import choose_segmenter, model_hashes, read_model
from edgeiris.sync.link import Link, topic
from edgeiris.web.serving import listen

BYTES_PER_BODY = 400_000
LOW_BODIES = 100
SWAPS = Path("/proc/swaps")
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
        "swap": _swap,
        "disk": _disk,
        "keys": _keys,
        "broker": _broker,
        **{name: partial(_part, name) for name in ("panel", "barcode reader", "GPS", "phone page")},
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


def _running(config: Config) -> control.State | None:
    with suppress(InvalidValueError):
        return control.send(config.control_socket, control.Command())
    return None


def _clock(config: Config, facts: Facts) -> str:
    state = _running(config)
    now = Time(state.unix_seconds or 0, state.clock) if state else system_time()
    facts["source"] = now.source
    if not now.known:
        raise InvalidValueError(
            "the time is not known; start the kit and open its phone page, or give it a GPS fix or network time"
        )
    return f"it is {time.strftime('%Y-%m-%d %H:%M', time.gmtime(now.unix_seconds))} UTC by {SOURCES[now.source]}"


def _swap(_config: Config, _facts: Facts) -> str:
    if areas := [line.split()[0] for line in SWAPS.read_text().splitlines()[1:]]:
        raise InvalidValueError(f"keys and irises can be swapped to {', '.join(areas)}; run the installer again")
    return "off"


def _part(name: str, config: Config, _facts: Facts) -> str:
    """A running daemon holds the part, and so is asked. Otherwise it is tried here."""
    reader = {"barcode reader": config.barcode, "GPS": config.gps}.get(name)
    if not (reader.path if reader else config.panel.fitted if name == "panel" else config.console.port):
        return "not fitted"
    if state := _running(config):
        if name in state.failures:
            raise SensorError(state.failures[name])
        return "in use"
    if reader:
        with readers.opened(reader, threading.Event()):
            return f"{reader.path} opens"
    if name == "panel":
        # lgpio makes its pipes in the working folder.
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            Panel(config.panel, lambda _: None, Parts()).close()
        return "its pins can be used"
    listen(config.console.host, config.console.port).close()
    return f"port {config.console.port} is free"


def _disk(config: Config, facts: Facts) -> str:
    facts["free_bytes"] = free = shutil.disk_usage(config.card).free
    if (bodies := max(0, free - config.reserve_megabytes * 2**20) // BYTES_PER_BODY) < LOW_BODIES:
        raise InvalidValueError(f"there is room for only {bodies} more bodies; export a bundle and change the card")
    return f"room for about {bodies:,} more bodies"


def _keys(config: Config, _facts: Facts) -> str:
    keys = config.load_keys()
    if config.store_file.exists():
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
    if _running(config):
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
