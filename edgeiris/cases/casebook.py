"""The one way in: facts to cases and findings."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from edgeiris.cases.case import Case, CaseId, Filed, read_cases
from edgeiris.cases.facts import Fact, in_order, with_true_times
from edgeiris.cases.findings import Finder, Finding
from edgeiris.cases.in_force import withdrawn_among
from edgeiris.cases.irises import BothEyes, Captures, Irises
from edgeiris.cases.numbers import key_of
from edgeiris.cases.opinions import Given, read_opinions
from edgeiris.cases.scoring import Scorer
from edgeiris.cases.visits import Eye, Visit, code_of, read_visits
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.template import Origin
from edgeiris.records import events


class Casebook:
    """Right for every number whose facts it was given in full, as `gather` finds them. Works only when asked."""

    def __init__(self, facts: Iterable[Fact], calibration: Calibration, *, rescore: bool = True) -> None:
        self.facts, self.calibration, self._rescore = in_order(with_true_times(facts)), calibration, rescore
        self.withdrawn = withdrawn_among(self.facts)
        self.in_force = [fact for fact in self.facts if fact.record not in self.withdrawn]
        self.scorer = Scorer(self.in_force, calibration)

    def including(self, facts: Iterable[Fact]) -> "Casebook":
        """As it will be once these are saved."""
        return Casebook([*self.facts, *facts], self.calibration)

    @cached_property
    def by_record(self) -> dict[str, Fact]:
        """With their times put right."""
        return {fact.record: fact for fact in self.facts}

    @cached_property
    def _visits(self) -> list[Visit]:
        return read_visits(self.in_force, self.calibration)

    @cached_property
    def captures(self) -> Captures:
        """By id. It costs no comparison, so these visits have no standing yet: `filed` has those."""
        return {eye.capture: (visit, eye) for visit in self._visits for eye in visit.captures}

    @cached_property
    def cases(self) -> list[Case]:
        """Of both collections."""
        return list(read_cases(self._visits, self.in_force, self._irises.groups, self.scorer))

    @cached_property
    def _by_number(self) -> dict[CaseId, Case]:
        return {CaseId(case.origin, key_of(number)): case for case in self.cases for number in case.numbers}

    def case(self, number: str, origin: Origin = "postmortem") -> Case | None:
        """By any spelling of any of its numbers."""
        return self._by_number.get(CaseId(origin, key_of(number)))

    @cached_property
    def filed(self) -> Mapping[str, Filed]:
        """Where each capture stands."""
        return {eye.capture: Filed(c, visit) for c in self.cases for visit in c.visits for eye in visit.captures}

    @cached_property
    def opinions(self) -> list[Given]:
        """Oldest first."""
        return list(read_opinions(self.in_force, self.filed))

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.in_force, self.filed, self._irises, self.opinions)

    @cached_property
    def _findings(self) -> list[Finding]:
        return list(self._finder.findings(self.cases))

    def also_on_file_as(self, capture: str) -> list[Case]:
        """The other bodies that a capture's iris is taken in as."""
        return [self._by_number[owner] for owner in sorted(self._finder.elsewhere(capture))]

    def open_findings(self, case: Case | None = None) -> list[Finding]:
        """All, or those about one case."""
        return [f for f in self._findings if f.state == "open" and (case is None or f.is_about(case))]

    def findings(self, case: Case) -> list[Finding]:
        """With those that have ended: what the captures alone would show, and the records as mended do not."""
        later = events.MendEvent | events.Correction | events.Opinion
        unmended = Casebook((f for f in self.facts if not isinstance(f.event, later)), self.calibration, rescore=False)
        codes, visits = {finding.code for finding in self._findings}, {visit.code for visit in case.visits}
        ended = [
            self._ended(finding)
            for finding in unmended.open_findings()
            if finding.code not in codes
            and (
                any(self.case(named.number, named.origin) is case for named in finding.cases)
                or any(visit.code in visits for visit in finding.visits)
            )
        ]
        # A check that passed thanks to an earlier mend was never a finding.
        ended = [finding for finding in ended if finding.ended_by or finding.kind != "unplaced"]
        return [finding for finding in self._findings if finding.is_about(case)] + ended

    def _ended(self, finding: Finding) -> Finding:
        evidence = {visit.code for visit in finding.visits}
        keys = {key_of(number) for case in finding.cases for number in case.numbers}
        for fact in reversed(self.in_force):
            if isinstance(fact.event, events.Void | events.Correction) and self.visits_in(fact) & evidence:
                return replace(finding, state="withdrawn", ended_by=fact)
            if (isinstance(fact.event, events.Refiling) and self.visits_in(fact) & evidence) or (
                isinstance(fact.event, events.Alias) and fact.keys <= keys
            ):
                return replace(finding, state="resolved", ended_by=fact)
        return replace(finding, state="withdrawn")

    @cached_property
    def _irises(self) -> Irises:
        return Irises(self.in_force, self.captures, self.scorer, rescore=self._rescore)

    def by_both_eyes(self, a: str, b: str) -> BothEyes | None:
        """If a search matched two captures that fall short alone, and with the other two they still score."""
        size = self.search_size(a, b)
        return None if size is None or self._irises.match_alone(a, b, size) else self._irises.by_both_eyes(a, b, size)

    def search_size(self, a: str, b: str) -> int | None:
        """Of the search that matched two captures, if one did."""
        matches = (fact.event for fact in self.facts if isinstance(fact.event, events.Match))
        return min((m.comparisons for m in matches if {m.capture, m.other_capture} == {a, b}), default=None)

    @cached_property
    def marks(self) -> dict[str, str]:
        """For each capture, a digest of all that a search for it depends on."""
        return {
            capture: code_of(visit.key, eye.source, *map(str, (eye.side, eye.hours_since_death, eye.void)))
            for capture, (visit, eye) in self.captures.items()
        }

    def changed_since(self, marks: Mapping[str, str]) -> list[Eye]:
        """To be searched for again. So are the matches of a changed capture, which may have been all that tied them."""
        changed = {capture for capture, mark in self.marks.items() if marks.get(capture) != mark}
        pairs = [(f.event.capture, f.event.other_capture) for f in self.facts if isinstance(f.event, events.Match)]
        loosened = {b for pair in pairs for a, b in (pair, pair[::-1]) if a in changed and a in marks}
        return [eye for capture, (_, eye) in self.captures.items() if capture in changed or capture in loosened]

    @cached_property
    def _visit_of(self) -> dict[str, str]:
        """The code of the visit that each record and code belongs to."""
        found = {name: v.code for v in self._visits for name in (*(eye.code for eye in v.captures), v.code)}
        found |= {fact.record: visit.code for visit in self._visits for fact in visit.facts}
        return found | {fact.record: found[fact.about] for fact in self.facts if fact.about in found and fact.about}

    def visits_in(self, fact: Fact) -> set[str]:
        """The codes of the visits that a fact is part of, or speaks of."""
        match event := fact.event:
            case events.Match():
                names = [event.capture, event.other_capture]
            case events.SecondLook():
                names = [record for pair in event.pairs for record in (pair.a, pair.b)]
            case events.Opinion():
                names = event.examined
            case events.Void():
                names = [*event.records, event.subject or ""]
            case events.Refiling():
                names = [event.subject, *event.along]
            case events.SideCorrection() | events.HoursCorrection():
                names = [event.subject]
            case events.Withdrawal():
                return {code for mend in self.facts if mend.record == event.record for code in self.visits_in(mend)}
            case _:
                names = [fact.record]
        return {self._visit_of[name] for name in names if name in self._visit_of}

    def history(self, case: Case, *, with_refiled: bool = True) -> Iterator[Fact]:
        """The facts of a case. Those of a visit that was refiled out of it are another case's evidence now."""
        keys, own = set(map(key_of, case.numbers)), {visit.code for visit in case.visits}
        if with_refiled:
            own |= {v.code for v in self._visits if v.origin == case.origin and key_of(v.written) in keys}
        if with_refiled and case.origin == "postmortem":
            own.update(
                *(self.visits_in(f) for f in self.facts if isinstance(f.event, events.Refiling) and f.keys & keys)
            )
        for fact in self.facts:
            if visits := self.visits_in(fact):
                if visits & own:
                    yield fact
            elif case.origin == "postmortem" and fact.keys & keys:
                yield fact
