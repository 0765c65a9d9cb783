"""Two eyes and several captures to one result for a body."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Literal

from edgeiris.errors import InvalidValueError
from edgeiris.iris.calibration import Calibration, packaged_calibration
from edgeiris.iris.lens import MIN_INNER_SUPPORT
from edgeiris.iris.looks import first_look, look
from edgeiris.iris.template import Template
from edgeiris.iris.verdicts import Result, Verdict, check_comparable, check_count, judge, tries

Side = Literal["right", "left"]  # The subject's own.
SIDES: tuple[Side, Side] = ("right", "left")
Eyes = Sequence[tuple[Side | None, Template]]
Pair = tuple[int, int]  # A place in each body's list.
ONE_EYE_RATE = 1e-5  # Two captures that strangers would match this seldom are taken for one eye, whatever their sides.


@dataclass(frozen=True)
class BodyResult:
    """One body against another."""

    verdict: Verdict
    reason: str
    best: Result | None = None  # The closest pair of captures.
    sides_swapped: bool = False
    false_match_chance: float = 1  # That any of the bodies compared would be this close, by one eye or by both.
    rests_on: tuple[Pair, ...] = ()  # The one or two pairs that make it `consistent`.


def other_side(side: Side) -> Side:
    """The other eye."""
    return "left" if side == "right" else "right"


def compare_bodies(a: Eyes, b: Eyes, *, comparisons: int = 1, calibration: Calibration | None = None) -> BodyResult:
    """Compare every (side, template) of one body with every one of another, since sides get mixed up.

    `comparisons` is the number of bodies that `a` is being compared with.
    """
    calibration = calibration or packaged_calibration()
    check_count(comparisons)
    for side, template in (*a, *b):
        check_comparable(template, calibration)
        if side not in (*SIDES, None):
            raise InvalidValueError("a side is 'right', 'left' or None")

    def judged(i: int, j: int, count: int) -> Result:
        return judge(a[i][1], b[j][1], look(a[i][1], b[j][1]), count, calibration)

    return judge_bodies(a, b, judged, comparisons, calibration)


def judge_bodies(
    a: Eyes, b: Eyes, judged: Callable[[int, int, int], Result], comparisons: int, calibration: Calibration
) -> BodyResult:
    """The same, given the result for two places among so many comparisons."""
    if not (a and b):
        return BodyResult("inconclusive", "one of the bodies has no usable capture")
    two_eyed = _has_two_eyes(a, calibration), _has_two_eyes(b, calibration)
    pairs = list(product(range(len(a)), range(len(b))))
    couples = [(p, q) for p, q in combinations(pairs, 2) if _are_of_both_eyes(a, b, p, q, two_eyed)]
    ways = comparisons * (2 if couples else 1)  # By one eye and by both, which share the chances.
    results = {(i, j): judged(i, j, ways * len(pairs)) for i, j in pairs}
    closest = min(pairs, key=lambda pair: (results[pair].verdict != "consistent", results[pair].distance))
    best, swapped = results[closest], {a[closest[0]][0], b[closest[1]][0]} == set(SIDES)
    rate, couple = min(((_joint_rate(a, b, results, c, calibration), c) for c in couples), default=(1, ()))
    together = -math.expm1(-ways * len(couples) * rate) if couples else 1
    chance = min(best.false_match_chance, together)
    if best.verdict == "consistent":
        return BodyResult("consistent", best.reason, best, swapped, chance, (closest,))
    if couple and together <= min(calibration.allowed_rate(a[i][1], b[j][1]) for i, j in couple):
        reason = f"both eyes together agree far beyond chance{', with one body mirrored' * best.mirrored}"
        return BodyResult("consistent", reason, best, swapped, chance, couple)
    if not all(two_eyed):
        near = best.score >= calibration.conflict_score
        reason = best.reason if near else "a person's eyes differ, so a conflict needs both eyes of both bodies"
        return BodyResult("inconclusive", reason, best, false_match_chance=chance)
    # A poor frame that was retaken does not block a conflict, but any hint of a match does.
    by_sides = [((a[i][0], b[j][0]), result) for (i, j), result in results.items()]
    conflicting = {sides for sides, result in by_sides if result.verdict == "conflict"}
    doubts = [
        result.reason
        for sides, result in by_sides
        if result.score >= calibration.conflict_score or (sides not in conflicting and None not in sides)
    ]
    if doubts:
        return BodyResult("inconclusive", doubts[0], best, false_match_chance=chance)
    return BodyResult("conflict", "every pairing of the eyes conflicts", best, false_match_chance=chance)


def _are_of_both_eyes(a: Eyes, b: Eyes, p: Pair, q: Pair, two_eyed: tuple[bool, bool]) -> bool:
    """Captures of one eye are not independent evidence, so only the best of them ever counts."""
    sides = [{eyes[p[n]][0], eyes[q[n]][0]} for n, eyes in enumerate((a, b))]
    may_differ = all(p[n] != q[n] and (sides[n] == set(SIDES) or None in sides[n]) for n in (0, 1))
    return may_differ and any(sides[n] == set(SIDES) and two_eyed[n] for n in (0, 1))


def _joint_rate(
    a: Eyes, b: Eyes, results: dict[Pair, Result], couple: tuple[Pair, Pair], calibration: Calibration
) -> float:
    """How often two strangers' two pairs of eyes would be so close, by Fisher's rule."""
    one, other = (results[pair] for pair in couple)
    if min(one.shared_bits, other.shared_bits) < calibration.min_shared_bits or one.mirrored != other.mirrored:
        return 1
    if one.inner_support + other.inner_support < 1.5 * MIN_INNER_SUPPORT:
        return 1
    both = math.prod(min(1, calibration.rate_at(results[i, j].score) * tries(a[i][1], b[j][1])) for i, j in couple)
    return both * (1 - math.log(both or 1))


def _has_two_eyes(eyes: Eyes, calibration: Calibration) -> bool:
    """One eye captured twice and filed under both sides is still one eye."""
    right, left = ([template for side, template in eyes if side == wanted] for wanted in SIDES)
    scores = [first_look(one, other).score for one, other in product(right, left)]
    return bool(scores) and max(scores) < calibration.score_at(ONE_EYE_RATE)
