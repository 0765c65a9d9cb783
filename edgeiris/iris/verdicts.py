"""Two templates to a verdict. The software never names the dead: a board does."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

from edgeiris.errors import EncoderMismatchError, InvalidValueError
from edgeiris.iris.calibration import Calibration, packaged_calibration
from edgeiris.iris.lens import MIN_INNER_SUPPORT, inner_support
from edgeiris.iris.looks import Look, best_if_slanted, count_bits, in_the_mirror, look, may_be_mirrored
from edgeiris.iris.template import COLUMNS, ROWS, Template

Verdict = Literal["consistent", "conflict", "inconclusive"]
MANY_TRIES_MARGIN = 0.8  # On `conflict_score`, for the best of many supposed slants.
SCORE_SCALE = 2 * (ROWS * COLUMNS) ** 0.5


@dataclass(frozen=True)
class Result:
    """One comparison."""

    verdict: Verdict
    reason: str
    distance: float  # Daugman's normalised Hamming distance. Lower is closer; different eyes give about 0.46.
    shared_bits: int
    differing_bits: int
    rotation_degrees: float  # How far the second eye is turned clockwise from the first, after any mirroring.
    false_match_chance: float  # That a different eye would be this close, in any of the `comparisons` made.
    extrapolated: bool  # The chance comes from the model of the tail: no measured pair was this close.
    comparisons: int
    cross_spectrum: bool
    mirrored: bool  # It is the second eye's mirror image that is this close.
    inner_support: float  # The evidence that the match is not that of two patterned contact lenses.

    @property
    def score(self) -> float:
        """The distance as calibrations state it. Higher is closer."""
        return (0.5 - self.distance) * SCORE_SCALE


def compare(a: Template, b: Template, *, comparisons: int = 1, calibration: Calibration | None = None) -> Result:
    """Compare two eyes at every rotation. The more `comparisons` this is one of, the closer they must be.

    The second look uses the image of a template that came straight from `enroll`.
    """
    check_count(comparisons)
    calibration = calibration or packaged_calibration()
    check_comparable(a, calibration)
    check_comparable(b, calibration)
    return judge(a, b, look(a, b), comparisons, calibration)


def check_count(comparisons: int) -> None:
    """Refuse what cannot be the size of a search."""
    if not isinstance(comparisons, Real) or not comparisons >= 1:
        raise InvalidValueError(f"comparisons must be 1 or more, not {comparisons!r}")


def check_comparable(template: Template, calibration: Calibration) -> None:
    """Refuse what these thresholds say nothing about."""
    if not isinstance(template, Template):
        raise InvalidValueError(f"expected a Template, not {type(template).__name__}; enroll makes one")
    if template.encoder != calibration.encoder:
        raise EncoderMismatchError(
            f"a template from encoder {template.encoder} cannot be compared under encoder {calibration.encoder}; "
            "enrol it again from the original"
        )


def judge(
    a: Template, b: Template, found: Look, comparisons: int, calibration: Calibration, *, rule_out: bool = True
) -> Result:
    """The result for a pair, given what the looks found. To `rule_out` an eye takes more looks."""
    counts, tried = count_bits(a, b, found), comparisons * tries(a, b)
    (shared, differing), inner = (int(count[0].sum()) for count in counts), inner_support(a, b, found, *counts)
    verdict: Verdict = "inconclusive"
    if shared < calibration.min_shared_bits:
        reason = "too little of the iris shows in both captures"
    elif found.score < calibration.threshold(a, b, tried):
        doubt = _doubt(a, b, found.score, shared, calibration) if rule_out else "the patterns do not agree enough"
        verdict = "inconclusive" if doubt else "conflict"
        reason = doubt or "both captures are good, and the patterns agree no more than by chance"
    elif inner < MIN_INNER_SUPPORT:
        reason = "the patterns agree mostly away from the pupil, so patterned contact lenses cannot be ruled out"
    else:
        verdict, reason = "consistent", f"the patterns agree far beyond chance{', with one mirrored' * found.mirrored}"
    degrees = found.turn * 360 / COLUMNS + 180 * found.mirrored  # A look flips top and bottom, and a mirror the sides.
    return Result(
        verdict,
        reason,
        distance=0.5 - found.score / SCORE_SCALE,
        shared_bits=shared,
        differing_bits=differing,
        rotation_degrees=round((degrees + 180) % 360 - 180, 1),
        false_match_chance=calibration.false_match_chance(found.score, tried),
        extrapolated=found.score > calibration.highest_score,
        comparisons=comparisons,
        cross_spectrum=bool(a.spectrum and b.spectrum and a.spectrum != b.spectrum),
        mirrored=found.mirrored,
        inner_support=round(inner, 2),
    )


def tries(a: Template, b: Template) -> float:
    """How many comparisons one pair counts as."""
    return 1.1 if may_be_mirrored(a.kind, b.kind) else 1


def _doubt(a: Template, b: Template, score: float, shared: int, calibration: Calibration) -> str | None:
    """Why the same eye might have scored this badly."""
    if score >= calibration.conflict_score:
        return "the patterns agree in part, but not enough"
    if a.spectrum is None or a.spectrum != b.spectrum:
        return "the spectra differ or are unknown"
    if a.origin is None or b.origin is None:
        return "it is not known whether both eyes were living or dead"
    if not (calibration.validated(a) and calibration.validated(b)):
        return f"a time since death is unknown or past {calibration.conflict_hours:g} hours"
    if min(a.clarity, b.clarity) < calibration.conflict_clarity:
        return "a capture is blurred or hazy"
    if shared < calibration.conflict_shared_bits:
        return "too little of the iris shows in both captures to rule a match out"
    if abs(a.dilation - b.dilation) > calibration.conflict_dilation_gap:
        return "the pupils differ too much in size"
    if a.distorted or b.distorted:
        return "a capture was taken from too far to one side, or its pupil is misshapen"
    if in_the_mirror(a, b).score >= calibration.conflict_score:
        return "one capture may be a mirror image of the other; check the camera"
    if best_if_slanted(a, b) >= calibration.conflict_score + MANY_TRIES_MARGIN:
        return "the patterns might agree if one eye was seen from the side"
    return None
