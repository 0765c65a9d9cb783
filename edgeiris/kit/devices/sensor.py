"""The small interface that every source of frames has."""

from dataclasses import dataclass, field
from typing import Protocol

from edgeiris.arrays import Image
from edgeiris.iris.bodies import Side
from edgeiris.iris.template import Spectrum


@dataclass(frozen=True)
class Aim:
    """What the operator is pointing the camera at."""

    body: str
    side: Side
    visit: str = ""
    camera_templates: tuple[bytes, ...] = ()  # From the body's intake, for a camera that can compare.


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture, with where it came from."""

    pixels: Image = field(repr=False)
    source: str
    spectrum: Spectrum | None
    file: bytes | None = field(default=None, repr=False)  # As it arrived, if it came as a file.
    lossy: bool = False
    simulated: bool = False
    still: bool = False  # A photograph, to be saved as it is.
    chosen: bool = False  # The camera's own pick.
    camera_template: bytes | None = field(default=None, repr=False)
    camera_opinion: str | None = None


class Sensor(Protocol):
    """Used from one thread."""

    def read(self, aim: Aim) -> Frame | None:
        """The next frame, or None if there is none yet. After an `EdgeIrisError`, calling again tries to recover."""

    def rest(self) -> None:
        """No body is being worked on. Nothing seen so far may be given out later."""

    def close(self) -> None:
        """Let go of the device."""
