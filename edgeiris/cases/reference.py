"""Which visits under one number show its body."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import combinations

from edgeiris.cases.groups import Groups
from edgeiris.cases.scoring import Scorer
from edgeiris.cases.visits import Eye, Standing, Visit
from edgeiris.iris.bodies import SIDES, BodyResult
from edgeiris.records.events import Outcome

Sitting = list[Eye]  # Eyes that were captured in one go, and so are one person's.


def judged(visits: Sequence[Visit], elsewhere: Container[str], scorer: Scorer) -> list[Visit]:
    """The visits of one body, each with its standing. `elsewhere` has the captures whose iris is another's intake."""
    visits = _with_one_intake_left(visits)
    live = [visit for visit in visits if visit.standing != "void"]
    intakes = [visit for visit in live if visit.role == "intake"]
    checks = [visit for visit in live if visit.role != "intake"]
    reference = _Reference(intakes, elsewhere, scorer)
    passed = reference.grow(checks)
    disputed = _founders_differ(intakes, scorer) or _blind_and_eyeless(intakes)
    known = [visit for visit in live if visit.eyes and (visit.role == "intake" or visit.code in passed)]
    failed = {check.code: reference.failure(check, known) for check in checks if check.code not in passed}
    strangers = [eye for check in checks if failed.get(check.code, [""])[0] == "conflict" for eye in check.eyes]

    def judge(visit: Visit) -> Visit:
        if visit.standing == "void":
            return visit
        if visit.role == "intake":
            return replace(visit, standing="disputed" if disputed else "intake")
        if result := passed.get(visit.code):
            standing: Standing = "disputed" if disputed else "passed"
            return replace(visit, standing=standing, verdict="consistent", reason=result.reason)
        verdict, reason = failed[visit.code]
        if verdict == "inconclusive" and scorer.bodies(visit.eyes, strangers).verdict == "consistent":
            verdict, reason = "conflict", "it is the body that conflicted at another visit"
        vouched = any(intake.code == visit.placed_with for intake in intakes)
        return replace(
            visit, standing="placed" if vouched and not disputed else "unplaced", verdict=verdict, reason=reason
        )

    return list(map(judge, visits))


class _Reference:
    """The eyes that let a visit pass. A camera may move on to the next body between two eyes, so each is doubted."""

    def __init__(self, intakes: list[Visit], elsewhere: Container[str], scorer: Scorer) -> None:
        self._intakes, self._elsewhere, self._scorer = intakes, elsewhere, scorer
        self._founding = [visit.sittings[0] for visit in intakes if visit.eyes]
        self._added: list[Sitting] = []

    def grow(self, checks: list[Visit]) -> dict[str, BodyResult]:
        """The checks that pass, by code. It works in rounds, so that their order makes no difference."""
        waiting = {visit.code: visit.sittings for visit in checks if visit.eyes}
        waiting |= {later[0].capture: [later] for visit in self._intakes for later in visit.sittings[1:]}
        passed: dict[str, BodyResult] = {}
        while waiting and self._founding:
            results = {code: list(map(self._matching, sittings)) for code, sittings in waiting.items()}
            new = {code: found[0] for code, found in results.items() if found[0] and all(found)}
            passed |= new
            sittings = [sitting for code in new for sitting in waiting.pop(code)]
            if not (sittings and waiting):
                break
            self._added += [sitting if self._is_one_eyed else self._matched(sitting) for sitting in sittings]
        return passed

    def failure(self, visit: Visit, known: list[Visit]) -> tuple[Outcome, str]:
        """The verdict on a check that did not pass, and its reason."""
        if not known:
            return "unknown", "no intake with an iris is on file under this number"
        if not visit.eyes:
            return "inconclusive", "no iris was captured"
        results = [self._scorer.bodies(visit.eyes, other.eyes) for other in known]
        if conflict := next((result for result in results if result.verdict == "conflict"), None):
            return "conflict", conflict.reason
        if any(map(self._has_a_strangers_eye, visit.sittings)) and any(r.verdict == "consistent" for r in results):
            return "inconclusive", "one eye matches, but the other is not this body's"
        if any(result.verdict == "consistent" for result in results):
            return "inconclusive", "not every eye can be tied to the intake's first; capture both eyes in one go"
        return "inconclusive", f"the eyes do not match, but it may still be this body, since {results[0].reason}"

    @property
    def _eyes(self) -> list[Eye]:
        return [eye for sitting in self._founding + self._added for eye in sitting]

    @property
    def _is_one_eyed(self) -> bool:
        return len({eye.side for eye in self._eyes}) < 2

    def _matched(self, sitting: Sitting) -> Sitting:
        return [eye for eye in sitting if self._scorer.matches_any(eye, self._eyes)]

    def _matching(self, sitting: Sitting) -> BodyResult | None:
        def first(among: list[Sitting]) -> BodyResult | None:
            count = len(self._founding) + len(self._added)
            results = (self._scorer.bodies(sitting, known, count) for known in among)
            return next((result for result in results if result.verdict == "consistent"), None)

        if result := first(self._founding):
            return None if self._has_a_strangers_eye(sitting) else result
        # What a check added is enough only if no other eye speaks against it.
        result = first(self._added)
        return result if result and {e.side for e in self._matched(sitting)} == {e.side for e in sitting} else None

    def _has_a_strangers_eye(self, sitting: Sitting) -> bool:
        """One that matches nothing here, and is another body's or conflicts with both of this one's."""
        founding = [eye for known in self._founding for eye in known]
        for eye in sitting:
            results = [(other.side, self._scorer.pair(eye, other)) for other in founding]
            conflicting = {side for side, result in results if result and result.verdict == "conflict"}
            if (eye.capture in self._elsewhere or conflicting >= set(SIDES)) and not self._matched([eye]):
                return True
        return False


def _with_one_intake_left(visits: Sequence[Visit]) -> Sequence[Visit]:
    """Two kits that are apart may each place their own intake with the other's. The first then stays an intake."""
    placed = {visit.code: visit.placed_with or "" for visit in visits if visit.standing != "void"}
    staying = {code for code, other in placed.items() if placed.get(other) == code and code < other}
    return [replace(visit, role="intake") if visit.code in staying else visit for visit in visits]


def _founders_differ(intakes: list[Visit], scorer: Scorer) -> bool:
    founders, same = [visit for visit in intakes if visit.eyes], Groups()
    for a, b in combinations(founders, 2):
        if not same.together(a.code, b.code) and (scorer.bodies(a.sittings[0], b.sittings[0]).verdict == "consistent"):
            same.tie(a.code, b.code)
    return len(same.split(visit.code for visit in founders)) > 1


def _blind_and_eyeless(intakes: list[Visit]) -> bool:
    """Two kits gave out one number, and there is no iris to show that they gave it to one body."""
    blind = [visit for visit in intakes if visit.on_file == "nothing"]
    return any(a.author != b.author and a.key == b.key and not (a.eyes and b.eyes) for a, b in combinations(blind, 2))
