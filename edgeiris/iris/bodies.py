"""Two eyes and several captures to one result for a body."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from edgeiris.errors import InvalidValueError
from edgeiris.iris.calibration import Calibration, packaged_calibration
from edgeiris.iris.template import Template
from edgeiris.iris.verdicts import Result, Verdict, compare

Side = Literal["right", "left"]  # The subject's own.
SIDES: tuple[Side, Side] = ("right", "left")
Eyes = Sequence[tuple[Side | None, Template]]


@dataclass(frozen=True)
class BodyResult:
    """One body against another."""

    verdict: Verdict
    reason: str
    best: Result | None = None  # The closest pair of captures.
    sides_swapped: bool = False


def other_side(side: Side) -> Side:
    """The other eye."""
    return "left" if side == "right" else "right"


def compare_bodies(a: Eyes, b: Eyes, *, comparisons: int = 1, calibration: Calibration | None = None) -> BodyResult:
    """Compare every (side, template) of one body with every one of another, since sides get mixed up.

    `comparisons` is the number of bodies that `a` is being compared with.
    """
    calibration = calibration or packaged_calibration()
    if any(side not in (*SIDES, None) for side, _ in (*a, *b)):
        raise InvalidValueError("a side is 'right', 'left' or None")
    pairs = [
        ((side_a, side_b), compare(one, other, comparisons=comparisons * len(a) * len(b), calibration=calibration))
        for (side_a, one), (side_b, other) in product(a, b)
    ]
    if not pairs:
        return BodyResult("inconclusive", "one of the bodies has no usable capture")
    sides, best = min(pairs, key=lambda pair: (pair[1].verdict != "consistent", pair[1].distance))
    if best.verdict == "consistent":
        return BodyResult("consistent", best.reason, best, sides_swapped=set(sides) == set(SIDES))
    if not (_has_two_eyes(a, calibration) and _has_two_eyes(b, calibration)):
        return BodyResult("inconclusive", "a person's eyes differ, so a conflict needs both eyes of both bodies", best)
    # A poor frame that was retaken does not block a conflict, but any hint of a match does.
    conflicting = {sides for sides, result in pairs if result.verdict == "conflict"}
    doubts = [
        result.reason
        for sides, result in pairs
        if result.score >= calibration.conflict_score or (sides not in conflicting and None not in sides)
    ]
    if doubts:
        return BodyResult("inconclusive", doubts[0], best)
    return BodyResult("conflict", "every pairing of the eyes conflicts", best)


def _has_two_eyes(eyes: Eyes, calibration: Calibration) -> bool:
    """One eye captured twice and filed under both sides is still one eye."""
    right, left = ([template for side, template in eyes if side == wanted] for wanted in SIDES)
    results = [compare(one, other, calibration=calibration) for one, other in product(right, left)]
    return bool(results) and all(result.verdict != "consistent" for result in results)
