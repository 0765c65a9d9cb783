"""Which captures show one iris. Searches only propose pairs: each is scored here, on its templates as they stand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import product

from edgeiris.cases.facts import Fact
from edgeiris.cases.groups import Groups
from edgeiris.cases.numbers import key_of
from edgeiris.cases.visits import Eye, Visit, compared
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.index import Candidate
from edgeiris.records.events import Alert, Match

Hits = Mapping[str, Sequence[Candidate]]  # By the capture that was searched for.
Captures = Mapping[str, tuple[Visit, Eye]]


@dataclass(frozen=True)
class Link:
    """A dead eye that matches a missing person's."""

    dead: str
    living: str
    fact: Fact
    distance: float | None


class Irises:
    """The dead fall into groups. The missing tie no two bodies together, since kits never hear of them."""

    def __init__(self, facts: Sequence[Fact], captures: Captures, calibration: Calibration, *, rescore: bool) -> None:
        self.groups, self.to_the_missing = Groups(), list[Link]()
        self._captures = captures
        for fact, a, b, comparisons in _proposed(facts, captures):
            (_, one), (visit, other) = captures[a], captures[b]
            if not (one.searched and other.searched) or self.groups.together(a, b):
                continue
            result = compared(one.template, other.template, calibration, comparisons)
            # A pair that waits to be enrolled again keeps its finding.
            if result and result.verdict != "consistent" and (rescore or isinstance(fact.event, Alert)):
                continue
            if visit.origin == "living":
                self.to_the_missing.append(Link(a, b, fact, result.distance if result else None))
            else:
                self.groups.tie(a, b)

    def unrecorded(self, hits: Iterable[tuple[str, Candidate]]) -> Iterator[Match]:
        """What searches found that the records do not show yet. One iris under N numbers takes N - 1 records."""
        groups = deepcopy(self.groups)
        offered = {(link.dead, self._captures[link.living][0].key) for link in self.to_the_missing}
        for probe, hit in hits:
            searched = all(c in self._captures and self._captures[c][1].searched for c in (probe, hit.key))
            if hit.verdict != "consistent" or not searched:
                continue
            a, b = sorted((probe, hit.key), key=lambda capture: self._captures[capture][0].origin == "living")
            (one, _), (other, _) = self._captures[a], self._captures[b]
            if other.origin == "living":
                new = (a, other.key) not in offered
                offered.add((a, other.key))
            elif new := one.key != other.key and not groups.together(a, b):
                groups.tie(a, b)
            if new:
                yield Match(one.written, a, other.written, b, other.origin, hit.comparisons)


def _proposed(facts: Sequence[Fact], captures: Captures) -> Iterator[tuple[Fact, str, str, int]]:
    written = defaultdict(list)
    for capture, (visit, _) in captures.items():
        if visit.origin == "postmortem":
            written[key_of(visit.written)].append(capture)
    for fact in facts:
        match event := fact.event:
            case Match() if event.capture in written[key_of(event.body)] and event.other_capture in captures:
                yield fact, event.capture, event.other_capture, event.comparisons
            case Alert(other=str() as other):
                yield from ((fact, *pair, 1) for pair in product(written[key_of(event.body)], written[key_of(other)]))
