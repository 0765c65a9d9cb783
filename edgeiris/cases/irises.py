"""Which captures show one iris. Searches only propose pairs: each is scored here, on its templates as they stand."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from edgeiris.cases.facts import Fact
from edgeiris.cases.groups import Groups
from edgeiris.cases.numbers import key_of
from edgeiris.cases.scoring import Scorer
from edgeiris.cases.visits import Eye, Visit
from edgeiris.iris.verdicts import Result
from edgeiris.records.events import Alert, Match

Captures = Mapping[str, tuple[Visit, Eye]]


@dataclass(frozen=True)
class Link:
    """A dead eye that matches a missing person's."""

    dead: str
    living: str
    fact: Fact
    result: Result | None


@dataclass(frozen=True)
class BothEyes:
    """What a pair that falls short alone shows with the same two people's other eyes."""

    other_pair: tuple[str, str]
    false_match_chance: float


class Irises:
    """The dead fall into groups. The missing tie no two bodies together, since kits never hear of them."""

    def __init__(self, facts: Sequence[Fact], captures: Captures, scorer: Scorer, *, rescore: bool) -> None:
        self.groups, self.to_the_missing = Groups(), list[Link]()
        self._captures, self._scorer = captures, scorer
        self._of_the_missing = defaultdict(list)
        for visit, eye in captures.values():
            if visit.origin == "living" and eye.searched:
                self._of_the_missing[visit.key].append(eye)
        for fact, a, b, comparisons in _proposed(facts, captures):
            (_, one), (visit, other) = captures[a], captures[b]
            if not (one.searched and other.searched) or self.groups.together(a, b):
                continue
            result = scorer.pair(one, other, comparisons)
            # A pair that waits to be enrolled again keeps its finding.
            if result and (rescore or isinstance(fact.event, Alert)) and not self.are_one(a, b, comparisons):
                continue
            if visit.origin == "living":
                self.to_the_missing.append(Link(a, b, fact, result))
            else:
                self.groups.tie(a, b)

    def are_one(self, a: str, b: str, comparisons: int) -> bool:
        """By these two captures alone, or together with the two people's other eyes."""
        return self.match_alone(a, b, comparisons) or bool(self.by_both_eyes(a, b, comparisons))

    def match_alone(self, a: str, b: str, comparisons: int) -> bool:
        """With no help from the other eyes."""
        return self._scorer.matches_any(self._captures[a][1], [self._captures[b][1]], comparisons)

    def by_both_eyes(self, a: str, b: str, comparisons: int) -> BothEyes | None:
        """If the two people match by these two captures and two more."""
        ours, theirs = (self._scorer.comparable(self.person_of(capture)) for capture in (a, b))
        both = self._scorer.bodies(ours, theirs, max(1, comparisons // 2))  # A search counts eyes, two to a body.
        pairs = {(ours[i].capture, theirs[j].capture) for i, j in both.rests_on}
        if len(pairs) < 2 or (a, b) not in pairs:
            return None
        return BothEyes((pairs - {(a, b)}).pop(), both.false_match_chance)

    def person_of(self, capture: str) -> list[Eye]:
        """The eyes that are known to be the same person's."""
        visit, eye = self._captures[capture]
        if visit.origin == "living":
            return self._of_the_missing[visit.key]
        return [other for other in visit.eyes if other.sitting == eye.sitting]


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
