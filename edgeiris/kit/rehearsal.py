"""Visits with no operator, for exercises: drawn bodies, or a folder of images played back."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edgeiris.errors import ImageError
from edgeiris.images import find_images
from edgeiris.iris.bodies import SIDES, Side
from edgeiris.iris.template import Spectrum
from edgeiris.kit.capture.hands import operate
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.daemon import Daemon
from edgeiris.kit.devices.folder import frame_from_file
from edgeiris.kit.devices.mock import MockSensor
from edgeiris.kit.devices.sensor import Aim, Frame
from edgeiris.records.events import MAX_LABEL, Purpose

DRAWN_HOURS = 12.0


@dataclass(frozen=True)
class Scene:
    """One visit. Its frames are fetched when its turn comes."""

    body: str
    frames: Mapping[Side, Callable[[], Frame]]
    purpose: Purpose = "intake"
    hours_since_death: float | None = None


def drawn(tag: str, sensor: MockSensor, purpose: Purpose = "intake", eyes_of: str | None = None) -> Scene:
    """A visit to a drawn body. With `eyes_of`, the tag is on the wrong one."""
    return Scene(tag, {side: partial(sensor.read, Aim(eyes_of or tag, side)) for side in SIDES}, purpose, DRAWN_HOURS)


def new_bodies(daemon: Daemon, number: int) -> Iterator[Scene]:
    """Drawn bodies, under numbers that no kit has used."""
    sensor = MockSensor()
    for _ in range(number):
        yield drawn(f"{daemon.store.keys.name}-{secrets.token_hex(4)}", sensor)


def replayed(tag: str, path: Path, spectrum: Spectrum | None = None, purpose: Purpose = "intake") -> Scene:
    """A visit of one image, which is shown when the right eye is asked for."""
    return Scene(tag, {"right": partial(frame_from_file, path, spectrum, simulated=True)}, purpose)


def replayed_folder(folder: Path, spectrum: Spectrum | None) -> list[Scene]:
    """A visit for each image, numbered by its subfolder or, if it has none, by its own name."""
    if not (paths := find_images(folder)):
        raise ImageError(f"{folder} holds no images")
    return [
        replayed((path.stem if path.parent == folder else path.parent.name)[:MAX_LABEL], path, spectrum)
        for path in paths
    ]


def rehearse(daemon: Daemon, scenes: Iterable[Scene], on_progress: Callable[[], object] = lambda: None) -> None:
    """Play visits. A file that cannot be read is reported and passed over."""
    for scene in scenes:
        if daemon.stopping.is_set():
            return
        try:
            views = {side: View.of(fetch()) for side, fetch in scene.frames.items()}
        except ImageError as error:
            daemon.round.fault(error)
        else:
            operate(daemon.round, scene.body, views, scene.purpose, scene.hours_since_death)
        on_progress()
