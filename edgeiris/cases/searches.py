"""What searches and images have found that the records do not show yet."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from edgeiris.cases.casebook import Casebook
from edgeiris.cases.irises import Irises
from edgeiris.cases.scoring import Images, Scorer
from edgeiris.cases.visits import Eye
from edgeiris.iris.index import Candidate
from edgeiris.records.events import MAX_PAIRS, Match, SecondLook


class Hit(NamedTuple):
    """Two captures that a search found `consistent`, or nearly so."""

    probe: str
    other: str
    comparisons: int


def near_hits(probe: str, candidates: Iterable[Candidate]) -> list[Hit]:
    """Of one search."""
    return [Hit(probe, found.key, found.comparisons) for found in candidates if found.is_near]


def unrecorded(
    book: Casebook, searched: Iterable[str], hits: Iterable[Hit], images: Images
) -> list[SecondLook | Match]:
    """The records to sign, after some captures were searched for. The book must cover their hits too."""
    finder = _News(book, images)
    return [*finder.within_cases(searched), *finder.across_cases(hits)]


class _News:
    def __init__(self, book: Casebook, images: Images) -> None:
        self._book, self._images = book, images
        self._scorer = Scorer(book.in_force, book.calibration)  # Its own, since the second looks change it.

    def within_cases(self, searched: Iterable[str]) -> Iterator[SecondLook]:
        """A visit that fails on its codes may pass on its images."""
        for filed in filter(None, map(self._book.filed.get, searched)):
            if filed.visit.standing in {"unplaced", "placed", "disputed"}:
                known = (v for v in filed.case.live if v is not filed.visit and (v.role == "intake" or v.is_the_body))
                theirs = [eye for visit in known for eye in visit.eyes]
                yield from self._looks(filed.visit.eyes, theirs)

    def across_cases(self, hits: Iterable[Hit]) -> Iterator[SecondLook | Match]:
        """One iris under N numbers takes N - 1 matches."""
        if not (hits := list(hits)):
            return
        captures = self._book.captures
        irises = Irises(self._book.in_force, captures, self._scorer, rescore=True)
        offered = {(link.dead, captures[link.living][0].key) for link in irises.to_the_missing}
        for *pair, comparisons in hits:
            if not all(capture in captures and captures[capture][1].searched for capture in pair):
                continue
            a, b = sorted(pair, key=lambda capture: captures[capture][0].origin == "living")
            (one, _), (other, _) = captures[a], captures[b]
            living = other.origin == "living"
            if (a, other.key) in offered if living else one.key == other.key or irises.groups.together(a, b):
                continue
            looks = [] if irises.are_one(a, b, comparisons) else list(self._looks(*map(irises.person_of, (a, b))))
            if irises.are_one(a, b, comparisons):
                yield from looks
                yield Match(one.written, a, other.written, b, other.origin, comparisons)
                if living:
                    offered.add((a, other.key))
                else:
                    irises.groups.tie(a, b)

    def _looks(self, ours: list[Eye], theirs: list[Eye]) -> Iterator[SecondLook]:
        pairs = list(filter(None, (self._scorer.look_again(a, b, self._images) for a, b in product(ours, theirs))))
        for start in range(0, len(pairs), MAX_PAIRS):
            one, other = (self._book.captures[eyes[0].capture][0] for eyes in (ours, theirs))
            yield SecondLook(one.written, other.origin, pairs[start : start + MAX_PAIRS])
