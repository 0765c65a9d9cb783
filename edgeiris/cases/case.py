"""A case: every visit under one number, and under the numbers that were declared the same body."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from edgeiris.cases.facts import Fact
from edgeiris.cases.groups import Groups
from edgeiris.cases.numbers import key_of
from edgeiris.cases.reference import judged
from edgeiris.cases.scoring import Scorer
from edgeiris.cases.visits import Visit
from edgeiris.iris.template import Origin
from edgeiris.records.events import Alias, OnFile, Refiling


class CaseId(NamedTuple):
    """The missing are a collection apart, so a number may be in both."""

    origin: Origin
    key: str


@dataclass(frozen=True)
class Case:
    """A body, or a missing person's file."""

    origin: Origin
    numbers: tuple[str, ...]  # Each as first written. The first is the one that it goes by.
    visits: tuple[Visit, ...]

    @property
    def number(self) -> str:
        """What it goes by."""
        return self.numbers[0]

    @cached_property
    def id(self) -> CaseId:
        """Of the number that it goes by."""
        return CaseId(self.origin, key_of(self.number))

    @property
    def live(self) -> list[Visit]:
        """The visits that are not void. With any, it is in every list and count, whether or not it has eyes."""
        return [visit for visit in self.visits if visit.standing != "void"]

    @property
    def intakes(self) -> list[Visit]:
        """More than one where kits that were apart each took the body in."""
        return [visit for visit in self.live if visit.role == "intake"]

    @property
    def hours_since_death(self) -> float | None:
        """At the first visit that gave any."""
        given = (visit.hours_since_death for visit in self.visits if visit.is_the_body)
        return next((hours for hours in given if hours is not None), None)

    def on_file(self, apart_from: str | None = None) -> OnFile:
        """What a new visit finds here. With a reference it is a check, whatever its purpose."""
        intakes = [visit for visit in self.intakes if visit.code != apart_from]
        return "reference" if any(visit.eyes for visit in intakes) else "body" if intakes else "nothing"


def read_cases(visits: Sequence[Visit], facts: Sequence[Fact], irises: Groups, scorer: Scorer) -> Iterator[Case]:
    """A number whose visits have all been refiled is still a case, so that they can be found from it."""
    aliases = [(fact.event.body, fact.event.alias) for fact in facts if isinstance(fact.event, Alias)]
    one_body = Groups()
    for pair in aliases:
        one_body.tie(*map(key_of, pair))

    def group(origin: Origin, number: str) -> CaseId:
        return CaseId(origin, one_body.leader(key_of(number)) if origin == "postmortem" else key_of(number))

    by_standing = sorted(visits, key=lambda visit: (visit.standing == "void", visit.role != "intake"))
    spellings: dict[CaseId, dict[str, str]] = defaultdict(dict)
    named = [(visit.origin, visit.number) for visit in by_standing] + [
        (visit.origin, visit.written) for visit in visits
    ]
    named += [("postmortem", number) for pair in aliases for number in pair]
    named += [("postmortem", fact.event.to) for fact in facts if isinstance(fact.event, Refiling)]
    for origin, number in named:
        spellings[group(origin, number)].setdefault(key_of(number), number)
    filed, taken_in = defaultdict(list), defaultdict(set)
    for visit in visits:
        filed[case := group(visit.origin, visit.number)].append(visit)
        for eye in visit.eyes if visit.role == "intake" else ():
            taken_in[irises.leader(eye.capture)].add(case)
    for case, numbers in spellings.items():
        if case.origin == "postmortem":
            captures = (eye.capture for visit in filed[case] for eye in visit.eyes)
            elsewhere = {capture for capture in captures if not taken_in[irises.leader(capture)] <= {case}}
            its_visits = judged(filed[case], elsewhere, scorer)
        else:  # A missing person's file is whatever was put in it.
            its_visits = [replace(visit, standing="intake") for visit in filed[case]]
        yield Case(case.origin, tuple(numbers.values()), tuple(its_visits))


@dataclass(frozen=True)
class Filed:
    """A visit, with the case that it is in."""

    case: Case
    visit: Visit

    @property
    def party(self) -> CaseId | str:
        """Whom its eyes stand for: the case or, until it is placed, only the body that was presented."""
        return self.case.id if self.visit.is_the_body else self.visit.code

    @property
    def name(self) -> str:
        """That, in words."""
        return self.case.number if self.visit.is_the_body else presented(self.visit)


def presented(visit: Visit) -> str:
    """All that can be said of a body that has not been placed."""
    when = f" at {moment:%Y-%m-%d %H:%M} UTC" if (moment := visit.facts[0].when) else ""
    return f"the body presented under {visit.number}{when} (visit {visit.code})"
