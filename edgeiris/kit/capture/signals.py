"""What the kit tells the operator. Only PASS is a pass, and nothing else looks or sounds like it."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

Light = Literal["green", "amber", "red"]


@dataclass(frozen=True)
class Cue:
    """A headline, lights, and a tune of (hertz, seconds) in which 0 Hz is a rest."""

    headline: str
    lights: tuple[Light, ...]
    tune: tuple[tuple[int, float], ...]


class Signal(Enum):
    """Only PASS rises in pitch, and only PASS is green alone."""

    READY = Cue("Ready", (), ((660, 0.05),))
    CAUTION = Cue("Ready, but take care", ("amber",), ((660, 0.05), (0, 0.1), (330, 0.3)))
    EYE_SAVED = Cue("Eye saved", (), ((880, 0.08), (0, 0.06), (880, 0.08)))
    RETAKE = Cue("Saved, but retake", ("amber",), ((440, 0.1), (0, 0.06)) * 3)
    TAKEN_IN = Cue("Taken in", ("green", "amber"), ((660, 0.7),))
    NO_IRIS = Cue("Saved, with no iris", ("amber",), ((440, 0.7),))
    PASS = Cue("Consistent", ("green",), ((523, 0.12), (659, 0.12), (880, 0.4)))
    INCONCLUSIVE = Cue("Inconclusive", ("amber",), ((440, 0.4), (330, 0.6)))
    UNKNOWN = Cue("Not on this kit", ("amber", "red"), ((330, 0.5), (0, 0.25), (330, 0.5)))
    ALARM = Cue("Stop", ("red",), ((880, 0.15), (440, 0.15), (0, 0.1)) * 5)
    VOIDED = Cue("Voided", (), ((660, 0.1), (523, 0.1), (392, 0.1)))
    ASKING = Cue("Not done yet", ("amber",), ((660, 0.05), (0, 0.1)) * 2 + ((660, 0.05),))
    MENDED = Cue("Mended", (), ((660, 0.1), (523, 0.3)))
    RELEASED = Cue("Released on other evidence", ("amber",), ((523, 0.5), (0, 0.1), (392, 0.2), (330, 0.2)))
    FAULT = Cue("Fault", ("red",), ((220, 1.5),))


@dataclass(frozen=True)
class Report:
    """A signal, in words."""

    signal: Signal
    body: str | None
    lines: tuple[str, ...]

    def __str__(self) -> str:
        subject = "" if self.body is None else f" {self.body!r}"
        return f"{self.signal.value.headline}{subject}: {'; '.join(self.lines)}"
