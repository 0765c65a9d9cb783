"""What examiners and the board have said, and whether it still holds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from edgeiris.cases.case import Filed
from edgeiris.cases.facts import Fact
from edgeiris.cases.numbers import key_of
from edgeiris.records.events import Correction, Opinion


@dataclass(frozen=True)
class Given:
    """An opinion, with the two visits that its author looked at."""

    fact: Fact
    opinion: Opinion
    a: Filed
    b: Filed
    outdated: bool  # Since then, one of the two captures was corrected, voided or refiled.

    @property
    def seen(self) -> tuple[Filed, Filed]:
        """The dead comes first."""
        return self.a, self.b

    @property
    def parties(self) -> frozenset[object]:
        """Whom it is about."""
        return frozenset({self.a.party, self.b.party})

    @property
    def stage(self) -> str:
        """A deferral decides nothing."""
        return "deferral" if self.opinion.outcome == "deferred" else self.opinion.stage


def read_opinions(facts: Sequence[Fact], filed: Mapping[str, Filed]) -> Iterator[Given]:
    """Oldest first. `filed` is by capture."""
    corrected = {fact.record: fact.about or "" for fact in facts if isinstance(fact.event, Correction)}
    for fact in facts:
        if isinstance(opinion := fact.event, Opinion):
            seen = [filed.get(corrected.get(record, record)) for record in opinion.examined]
            if len(seen) == 2 and seen[0] and seen[1]:
                holds = (
                    found
                    and found.visit.key == key_of(number)
                    and any(eye.source == record and not eye.void for eye in found.visit.captures)
                    for found, record, number in zip(seen, opinion.examined, (opinion.body, opinion.other), strict=True)
                )
                yield Given(fact, opinion, seen[0], seen[1], outdated=not all(holds))


def decision_among(opinions: Iterable[Given]) -> Given | None:
    """The board's last word, unless that was to defer, or is outdated."""
    decisions = [given for given in opinions if given.opinion.stage == "decision"]
    return decisions[-1] if decisions and decisions[-1].stage == "decision" and not decisions[-1].outdated else None


def identifications(opinions: Sequence[Given]) -> list[Given]:
    """The decisions that name a body as a missing person, and still stand."""
    last = {given.parties: given for given in opinions if given.opinion.stage == "decision"}
    return [
        given
        for given in last.values()
        if given.opinion.outcome == "identified" and given.b.case.origin == "living" and not given.outdated
    ]
