"""Comparing captures for the model.

The second look needs an image, which most kits never get. So whoever has one puts what it found on record, wherever
that is more than the codes alone show, and everybody scores the pair by that record.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from edgeiris.cases.facts import Fact
from edgeiris.cases.visits import Eye
from edgeiris.iris.bodies import BodyResult, judge_bodies
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.looks import Look, best_of, look
from edgeiris.iris.template import Template
from edgeiris.iris.verdicts import Result, judge
from edgeiris.records.events import PairScore, SecondLook

LARGEST_SEARCH = 10**8  # What is `consistent` among so many gains nothing from an image.
REMEMBERED_PAIRS = 2048
Images = Callable[[Eye], Template | None]  # A capture's template with its image, if that is at hand.


class Scorer:
    """Gives the same for a pair whichever way round it is asked. Templates of other encoders are left out."""

    def __init__(self, facts: Iterable[Fact], calibration: Calibration) -> None:
        self.calibration = calibration
        self._looks: dict[tuple[str, str], Look] = {}
        self._recorded: dict[tuple[str, str], list[Look]] = {}
        for pair in (pair for fact in facts if isinstance(fact.event, SecondLook) for pair in fact.event.pairs):
            found = Look(pair.score, pair.turn, pair.mirrored, pair.rings, pair.lens_logit)
            self._recorded.setdefault((pair.a, pair.b), []).append(found)

    def pair(self, a: Eye, b: Eye, comparisons: int = 1) -> Result | None:
        """None where there is nothing to compare."""
        if (one := self._usable(a)) and (other := self._usable(b)):
            return _judged(one, other, self.look(a, b), comparisons, self.calibration)
        return None

    def bodies(self, a: Sequence[Eye], b: Sequence[Eye], comparisons: int = 1) -> BodyResult:
        """Its `rests_on` counts places among the `comparable` eyes."""
        a, b = self.comparable(a), self.comparable(b)
        one, other = ([(eye.side, eye.template) for eye in eyes if eye.template] for eyes in (a, b))

        def judged(i: int, j: int, count: int) -> Result:
            return _judged(one[i][1], other[j][1], self.look(a[i], b[j]), count, self.calibration)

        return judge_bodies(one, other, judged, comparisons, self.calibration)

    def comparable(self, eyes: Iterable[Eye]) -> list[Eye]:
        """Those that these thresholds can compare."""
        return [eye for eye in eyes if self._usable(eye)]

    def matches_any(self, eye: Eye, others: Iterable[Eye], comparisons: int = 1) -> bool:
        """Whether it is one of those eyes."""
        results = (self.pair(eye, other, comparisons) for other in others)
        return any(result and result.verdict == "consistent" for result in results)

    def look_again(self, a: Eye, b: Eye, images: Images) -> PairScore | None:
        """Look from the images at hand. What is returned is worth a record, and holds here from now on."""
        if not ((one := self._usable(a)) and (other := self._usable(b))):
            return None
        if a.source > b.source:
            return self.look_again(b, a, images)
        known = self.look(a, b)
        if self._is_consistent(one, other, known, LARGEST_SEARCH):
            return None
        first, second = images(a), images(b)
        if not (first or second):
            return None
        found = best_of(known, look(first or one, second or other))
        # The margin keeps a second processor, which rounds otherwise, from recording the same thing again.
        closer = found.score >= max(known.score + 0.05, self.calibration.conflict_score)
        if not closer and self._is_consistent(one, other, found) == self._is_consistent(one, other, known):
            return None
        self._looks[a.source, b.source] = found
        return PairScore(a.source, b.source, found.score, found.turn, found.mirrored, found.rings, found.lens_logit)

    def look(self, a: Eye, b: Eye) -> Look:
        """The best that the codes show or that is on record. Both must be `comparable`."""
        if a.source > b.source:
            return self.look(b, a).from_the_other_side()
        if (pair := (a.source, b.source)) not in self._looks:
            assert a.template
            assert b.template
            self._looks[pair] = best_of(_look_at_codes(a.template, b.template), *self._recorded.get(pair, ()))
        return self._looks[pair]

    def _is_consistent(self, a: Template, b: Template, found: Look, comparisons: int = 1) -> bool:
        return (
            found.score >= self.calibration.threshold(a, b, comparisons)  # Spares working out why it is not.
            and _judged(a, b, found, comparisons, self.calibration).verdict == "consistent"
        )

    def _usable(self, eye: Eye) -> Template | None:
        return eye.template if eye.template and eye.template.encoder == self.calibration.encoder else None


# Each book is read afresh from the records, and mostly holds the same pairs as the last. These work on copies, so that
# what the second look works out is not kept too.
@lru_cache(REMEMBERED_PAIRS)
def _look_at_codes(a: Template, b: Template) -> Look:
    return look(replace(a), b)


@lru_cache(REMEMBERED_PAIRS)
def _judged(a: Template, b: Template, found: Look, comparisons: int, calibration: Calibration) -> Result:
    return judge(replace(a), b, found, comparisons, calibration)
