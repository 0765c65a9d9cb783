"""What needs a person."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Literal

from edgeiris.cases.case import Case, CaseId, Filed, presented
from edgeiris.cases.facts import Fact
from edgeiris.cases.groups import Groups
from edgeiris.cases.irises import Irises, Link
from edgeiris.cases.opinions import Given, decision_among
from edgeiris.cases.visits import Eye, Visit, code_of
from edgeiris.records.events import Resolution

Kind = Literal["two people", "two numbers", "unplaced", "candidate"]
TWO_PEOPLE, TWO_NUMBERS = "Two people under one number", "One iris under two numbers"
NAMED = 3  # Numbers in one sentence.


@dataclass(frozen=True)
class Finding:
    """Its code comes from its evidence, so new evidence makes a new finding."""

    code: str
    kind: Kind
    title: str
    text: str
    cases: tuple[Case, ...]
    visits: tuple[Visit, ...]  # The evidence.
    pair: tuple[str, str] | None  # Two captures to look at first.
    stage: str | None = None  # The last word on it so far.
    state: Literal["open", "withdrawn", "resolved"] = "open"
    ended_by: Fact | None = None  # None also where the evidence no longer scores.

    @property
    def blocks(self) -> bool:
        """Whether nobody may pass under its numbers."""
        return self.state == "open" and self.kind in {"two people", "two numbers"}

    def is_about(self, case: Case) -> bool:
        """Whether it names this case."""
        return any(named.id == case.id for named in self.cases)


class Finder:
    """Works out the findings of some cases. `filed` is by capture."""

    def __init__(
        self, facts: Sequence[Fact], filed: Mapping[str, Filed], irises: Irises, opinions: Sequence[Given]
    ) -> None:
        self._filed, self._irises, self._opinions = filed, irises, opinions
        self._resolutions = {fact.event.finding: fact for fact in facts if isinstance(fact.event, Resolution)}
        # For each iris, the cases that it is taken in under, each with a capture.
        self._owners: dict[str, dict[CaseId, str]] = defaultdict(dict)
        for capture, found in filed.items():
            if found.visit.standing not in {"unplaced", "void"}:
                self._owners[irises.groups.leader(capture)].setdefault(found.case.id, capture)

    def findings(self, cases: Iterable[Case]) -> Iterator[Finding]:
        """Open and resolved."""
        yield from self._two_numbers()
        for case in cases:
            if any(visit.standing == "disputed" for visit in case.visits):
                yield self._two_people(case)
            yield from (self._unplaced(case, v) for v in case.visits if v.standing == "unplaced" and v.eyes)
        yield from self._candidates()

    def elsewhere(self, capture: str) -> dict[CaseId, str]:
        """The other cases that a capture's iris is taken in under, each with a capture of it."""
        owners, own = self._owners.get(self._irises.groups.leader(capture), {}), self._filed[capture].case.id
        return {owner: theirs for owner, theirs in owners.items() if owner != own}

    def _two_people(self, case: Case) -> Finding:
        """No word ends this one, since it would not say whose number it is. Only a mend does."""
        first, *_, last = intakes = tuple(case.intakes)
        text = f"{len(intakes)} intakes under {case.number!r} do not match each other"
        said = [g for g in self._opinions if g.a.case is g.b.case is case and g.a.visit.standing != "unplaced"]
        pair = _same_side(first.eyes, last.eyes)
        return Finding(
            _code("two people", intakes), "two people", TWO_PEOPLE, text, (case,), intakes, pair, _stage(said)
        )

    def _two_numbers(self) -> Iterator[Finding]:
        shared = [list(owners.values()) for owners in self._owners.values() if len(owners) > 1]
        tied, cases = Groups(), {}
        for captures in shared:
            named = {self._filed[capture].case.id.key: self._filed[capture].case for capture in captures}
            tied.tie(*named)
            cases.update(named)
        pairs = {tied.leader(self._filed[a].case.id.key): (a, b) for a, b, *_ in reversed(shared)}
        for keys in tied.split(sorted(cases)):
            its_cases = tuple(cases[key] for key in keys)
            evidence = tuple(visit for case in its_cases for visit in case.intakes or case.live)
            text = f"one iris is taken in under {_listed(its_cases)}"
            by_pair = defaultdict(list)
            for given in self._opinions:
                if given.b.case.origin == "postmortem" and "unplaced" not in {f.visit.standing for f in given.seen}:
                    by_pair[frozenset(found.case.id.key for found in given.seen)].append(given)
            said = [g for pair, on_it in by_pair.items() if len(pair) == 2 and pair <= set(keys) for g in on_it]
            decided = said and all(decision_among(by_pair[frozenset(pair)]) for pair in combinations(keys, 2))
            code, pair = _code("two numbers", evidence), pairs[tied.leader(keys[0])]
            finding = Finding(code, "two numbers", TWO_NUMBERS, text, its_cases, evidence, pair, _stage(said))
            yield self._settled(finding, decision_among(said) if decided else None)

    def _unplaced(self, case: Case, visit: Visit) -> Finding:
        elsewhere = {
            owner: (eye.capture, capture)
            for eye in reversed(visit.eyes)
            for owner, capture in self.elsewhere(eye.capture).items()
        }
        others = tuple(self._filed[elsewhere[owner][1]].case for owner in sorted(elsewhere))
        title, text = {
            "conflict": (TWO_PEOPLE, "is another person"),
            "unknown": ("No intake under this number", "has no intake to be checked against"),
        }.get(visit.verdict, ("A check did not pass", "did not pass"))
        pair = _same_side([eye for intake in case.intakes for eye in intake.eyes], visit.eyes)
        if others:
            title, text = "Presented under another number", f"{text}; its iris is on file as {_listed(others)}"
            pair = elsewhere[others[0].id]
        said = [g for g in self._opinions if visit.code in g.parties and g.b.case.origin == "postmortem"]
        code, text = _code(f"unplaced {visit.key}", [visit]), f"{presented(visit)} {text}"
        finding = Finding(code, "unplaced", title, text, (case, *others), (visit,), pair, _stage(said))
        return self._settled(finding, decision_among(said))

    def _candidates(self) -> Iterator[Finding]:
        by_parties: dict[frozenset[object], list[Link]] = defaultdict(list)
        for link in self._irises.to_the_missing:
            by_parties[frozenset({self._filed[link.dead].party, self._filed[link.living].party})].append(link)
        for parties, links in by_parties.items():
            closest = min(links, key=lambda link: (link.result.distance if link.result else 1, link.dead, link.living))
            dead, living = self._filed[closest.dead], self._filed[closest.living]
            mirrored = bool(closest.result and closest.result.mirrored)
            visits = {v.code: v for link in links for c in (link.dead, link.living) for v in [self._filed[c].visit]}
            said = [given for given in self._opinions if given.parties == parties]
            decision = decision_among(said)
            if decision and decision.opinion.outcome == "excluded" and any(self._is_new(x, decision) for x in links):
                decision = None
            finding = Finding(
                _code("candidate", visits.values()),
                "candidate",
                f"Candidate among the missing{', mirrored' * mirrored}",
                f"{dead.name} may be the missing person {living.name!r}{', in a mirrored picture' * mirrored}",
                (dead.case, living.case),
                tuple(visits.values()),
                (closest.dead, closest.living),
                _stage(said),
            )
            yield _decided(finding, decision)

    def _is_new(self, link: Link, decision: Given) -> bool:
        """The gallery wrote both, so its chain says which came first."""
        visits = {self._filed[capture].visit.code for capture in (link.dead, link.living)}
        return link.fact.sequence > decision.fact.sequence and visits != {f.visit.code for f in decision.seen}

    def _settled(self, finding: Finding, decision: Given | None) -> Finding:
        if resolution := self._resolutions.get(finding.code):
            return replace(finding, state="resolved", ended_by=resolution)
        return _decided(finding, decision)


def _decided(finding: Finding, decision: Given | None) -> Finding:
    return replace(finding, state="resolved", ended_by=decision.fact) if decision else finding


def _code(kind: str, evidence: Iterable[Visit]) -> str:
    return code_of(kind, *sorted(visit.code for visit in evidence))


def _stage(said: Sequence[Given]) -> str | None:
    return next((given.stage for given in reversed(said) if not given.outdated), None)


def _same_side(a: Sequence[Eye], b: Sequence[Eye]) -> tuple[str, str] | None:
    pair = min(product(a, b), key=lambda pair: pair[0].side != pair[1].side, default=None)
    return (pair[0].capture, pair[1].capture) if pair else None


def _listed(cases: Sequence[Case]) -> str:
    names = [repr(case.number) for case in cases[:NAMED]] + [f"{len(cases) - NAMED} more"] * (len(cases) > NAMED)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
