"""What a score means: how often different eyes reach it, and when a low one rules an eye out."""

import math
import os
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec

from edgeiris.errors import InvalidValueError
from edgeiris.files import write_durably
from edgeiris.iris.template import Template
from edgeiris.runtime import read_model

Positive = Annotated[float, msgspec.Meta(gt=0)]
Rate = Annotated[float, msgspec.Meta(gt=0, lt=1)]


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Measured for one encoder. Past `tail_score`, different-eye scores are modelled as thinning exponentially."""

    encoder: str
    pairs: Annotated[int, msgspec.Meta(gt=0)]  # The different-eye pairs behind the figures.
    tail_score: float
    tail_rate: Rate  # The share of them past `tail_score`.
    score_per_decade: Positive
    highest_score: float  # Odds beyond this are extrapolated.
    false_match_rate: Rate  # Allowed for a whole search, between captures of one known origin and spectrum.
    strict_false_match_rate: Rate  # Allowed for all others, such as the dead against the living.
    min_shared_bits: int
    conflict_score: float  # A conflict scores below this, and meets all that follows.
    conflict_shared_bits: int
    conflict_clarity: int
    conflict_dilation_gap: int
    conflict_hours: float
    looks: Literal[1, 2] = 1  # How the scores were made. Files from before the second look do not say.

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read thresholds that were fitted to other images."""
        try:
            fitted = msgspec.json.decode(Path(path).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError) as error:
            raise InvalidValueError(f"cannot use {path} as thresholds: {error}") from error
        return fitted if fitted.looks == 2 else fitted._no_laxer_than(packaged_calibration())

    def _no_laxer_than(self, other: "Calibration") -> Self:
        """A fit to scores of another scale may only tighten the thresholds."""
        return msgspec.structs.replace(
            self,
            tail_rate=other.tail_rate,
            tail_score=max(self.score_at(other.tail_rate), other.tail_score),
            score_per_decade=max(self.score_per_decade, other.score_per_decade),
            conflict_score=min(self.conflict_score, other.conflict_score),
            conflict_dilation_gap=min(self.conflict_dilation_gap, other.conflict_dilation_gap),
            looks=other.looks,
        )

    def save(self, path: Path, *, replace: bool = False) -> None:
        """Write a file that kit and gallery can load."""
        write_durably(path, msgspec.json.format(msgspec.json.encode(self)) + b"\n", replace=replace)

    def rate_at(self, score: float) -> float:
        """The share of different-eye pairs that would score this well."""
        return min(1, self.tail_rate * 10 ** min((self.tail_score - score) / self.score_per_decade, 9))

    def false_match_chance(self, score: float, comparisons: float) -> float:
        """The chance that any of so many different eyes would score this well."""
        return -math.expm1(-comparisons * self.rate_at(score))

    def allowed_rate(self, a: Template, b: Template) -> float:
        """The chance of a false match that a whole search may have."""
        alike = all(a.kind) and a.kind == b.kind and self.validated(a) and self.validated(b)
        return self.false_match_rate if alike else self.strict_false_match_rate

    def threshold(self, a: Template, b: Template, comparisons: float) -> float:
        """The least score that is `consistent`, among so many comparisons."""
        return self.score_at(self.allowed_rate(a, b) / comparisons)

    def score_at(self, rate: float) -> float:
        """The score that this share of different-eye pairs would reach."""
        return self.tail_score + self.score_per_decade * math.log10(self.tail_rate / rate)

    def validated(self, template: Template) -> bool:
        """Whether the eye is living, or known to be no longer dead than those that the method was checked on."""
        hours = template.hours_since_death
        return template.origin == "living" or (
            template.origin == "postmortem" and hours is not None and hours <= self.conflict_hours
        )


def load_calibration(path: str | os.PathLike[str]) -> Calibration:
    """From a file or, for an empty path, the packaged one."""
    return Calibration.load(path) if path else packaged_calibration()


@cache
def packaged_calibration() -> Calibration:
    """The calibration of the packaged encoder."""
    return msgspec.json.decode(read_model("calibration.json"), type=Calibration)
