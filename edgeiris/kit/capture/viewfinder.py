"""Judging frames as they stream, and choosing the one to keep."""

from contextlib import suppress
from dataclasses import dataclass

from edgeiris.errors import NoIrisError
from edgeiris.iris.enrolment import enroll
from edgeiris.iris.quality import Quality, assess
from edgeiris.iris.segmentation import Segmentation, segment
from edgeiris.iris.template import Template
from edgeiris.kit.devices.sensor import Frame

NO_IRIS = "no iris found: open the lids and centre the eye"
SHORTEST_BURST = 0.3  # As a share of the longest, so that a better frame has a chance to come.


@dataclass(frozen=True)
class View:
    """A frame, with what was found in it."""

    frame: Frame
    segmentation: Segmentation | None = None
    quality: Quality | None = None

    @classmethod
    def of(cls, frame: Frame) -> "View":
        """Look for an iris."""
        with suppress(NoIrisError):
            found = segment(frame.pixels)
            return cls(frame, found, assess(frame.pixels, found))
        return cls(frame)

    def template(self, hours_since_death: float | None) -> Template | None:
        """The template of the dead eye in this frame, if it shows enough of one."""
        if found := self.segmentation:
            frame, hours = self.frame, hours_since_death
            with suppress(NoIrisError):
                return enroll(
                    frame.pixels,
                    spectrum=frame.spectrum,
                    origin="postmortem",
                    hours_since_death=hours,
                    segmentation=found,
                )
        return None

    @property
    def advice(self) -> list[str]:
        """Empty for a good frame."""
        return self.quality.advice if self.quality else [NO_IRIS]

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Any iris beats none, and the camera's own raw result beats its stream."""
        return self.quality is not None, self.frame.chosen, self.quality.merit if self.quality else 0.0


class Burst:
    """The frames after one press of the button."""

    def __init__(self, seconds: float) -> None:
        self.best: View | None = None
        self.forced = False
        self._seconds, self._started = seconds, 0.0

    def offer(self, view: View, now: float) -> None:
        """The clock starts at the first frame, so a camera that was slow to wake still gets its time."""
        if self.best is None:
            self._started = now
        if self.best is None or view.rank >= self.best.rank:
            self.best = view

    def choice(self, now: float) -> View | None:
        """The frame to keep, once it is time. An eye that never qualifies gets its best frame kept."""
        if self.best is None:
            return None
        good = not self.best.advice and not self.best.frame.lossy
        wait = self._seconds * (SHORTEST_BURST if good else 1)
        own_result = self.best.frame.chosen and self.best.quality is not None
        return self.best if self.forced or own_result or now - self._started >= wait else None
