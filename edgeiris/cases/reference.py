"""Which visits under one number show its body."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from edgeiris.cases.groups import Groups
from edgeiris.cases.visits import Eye, Standing, Visit, seen_before
from edgeiris.iris.bodies import BodyResult, compare_bodies
from edgeiris.iris.calibration import Calibration

Sitting = list[Eye]  # Eyes that were captured in one go, and so are one person's.


def judged(visits: Sequence[Visit], calibration: Calibration) -> list[Visit]:
    """The visits of one body, each with its standing and its verdict."""
    live = [visit for visit in visits if visit.standing != "void"]
    intakes = [visit for visit in live if visit.role == "intake"]
    checks = [visit for visit in live if visit.role != "intake"]
    passed = _passing(intakes, checks, calibration)
    disputed = _founders_differ(intakes, calibration) or _blind_and_eyeless(intakes)
    known = [visit for visit in intakes + checks if visit.eyes and (visit.role == "intake" or visit.code in passed)]

    def judge(visit: Visit) -> Visit:
        if visit.standing == "void":
            return visit
        if visit.role == "intake":
            return replace(visit, standing="disputed" if disputed else "intake")
        if result := passed.get(visit.code):
            return replace(
                visit, standing="disputed" if disputed else "passed", verdict="consistent", reason=result.reason
            )
        vouched = any(intake.code == visit.placed_with for intake in intakes)
        standing: Standing = "placed" if vouched and not disputed else "unplaced"
        if not known:
            return replace(visit, standing=standing, reason="no intake with an iris is on file under this number")
        results = [compared_bodies(visit.eyes, other.eyes, calibration) for other in known]
        worst = next((result for result in results if result.verdict == "conflict"), results[0])
        if worst.verdict == "consistent":
            return replace(visit, standing=standing, verdict="inconclusive", reason="only part of the visit matches")
        return replace(visit, standing=standing, verdict=worst.verdict, reason=worst.reason)

    return list(map(judge, visits))


def _passing(intakes: list[Visit], checks: list[Visit], calibration: Calibration) -> dict[str, BodyResult]:
    """Grow the reference from the intakes, in rounds, so that the order of the visits makes no difference."""
    reference = [visit.sittings[0] for visit in intakes if visit.eyes]
    waiting = {visit.code: visit.sittings for visit in checks if visit.eyes}
    waiting |= {later[0].capture: [later] for visit in intakes for later in visit.sittings[1:]}
    passed: dict[str, BodyResult] = {}

    def matching(sitting: Sitting) -> BodyResult | None:
        results = (compared_bodies(sitting, known, calibration, len(reference)) for known in reference)
        return next((result for result in results if result.verdict == "consistent"), None)

    while waiting and reference:
        results = {code: list(map(matching, sittings)) for code, sittings in waiting.items()}
        new = {code: found[0] for code, found in results.items() if found[0] and all(found)}
        passed |= new
        added = [sitting for code in new for sitting in waiting.pop(code)]
        if not (added and waiting):
            break
        reference += [_vouched_for(sitting, reference, calibration) for sitting in added]
    return passed


def _vouched_for(sitting: Sitting, reference: list[Sitting], calibration: Calibration) -> Sitting:
    """With both eyes on file, an eye that matches neither may be the next body's, captured under the last tag."""
    known = [eye for earlier in reference for eye in earlier]
    if len({eye.side for eye in known}) < 2:
        return sitting
    return [eye for eye in sitting if seen_before(eye.template, known, calibration)]


def _founders_differ(intakes: list[Visit], calibration: Calibration) -> bool:
    founders, same = [visit for visit in intakes if visit.eyes], Groups()
    for a, b in combinations(founders, 2):
        if not same.together(a.code, b.code) and (
            compared_bodies(a.sittings[0], b.sittings[0], calibration).verdict == "consistent"
        ):
            same.tie(a.code, b.code)
    return len(same.split(visit.code for visit in founders)) > 1


def _blind_and_eyeless(intakes: list[Visit]) -> bool:
    """Two kits gave out one number, and there is no iris to show that they gave it to one body."""
    blind = [visit for visit in intakes if visit.on_file == "nothing"]
    return any(a.author != b.author and a.key == b.key and not (a.eyes and b.eyes) for a, b in combinations(blind, 2))


def compared_bodies(a: Sitting, b: Sitting, calibration: Calibration, comparisons: int = 1) -> BodyResult:
    """Leaves out the templates of other encoders."""
    one, other = (
        [(eye.side, eye.template) for eye in eyes if eye.template and eye.template.encoder == calibration.encoder]
        for eyes in (a, b)
    )
    return compare_bodies(one, other, comparisons=comparisons, calibration=calibration)
