"""All against all. It finds what searches on arrival could not, and withdraws what no longer scores."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from edgeiris.cases.groups import Groups
from edgeiris.gallery.casework import deriving
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.hits import keep, weigh
from edgeiris.gallery.casework.matcher import templates_of
from edgeiris.gallery.casework.tables import eyes, mentions
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.iris.index import Candidate, Index
from edgeiris.parallel import batches
from edgeiris.records.store import Store

BATCH = 200  # Numbers or captures to a transaction, so that a running gallery never waits long.


@dataclass(frozen=True)
class Reconciled:
    """`gallery reconcile`. Counts are of pairs of templates."""

    compared: int
    consistent: int  # By one pair of codes alone.
    new: int  # Matches that the records did not show.


class Reconciliation:
    """Works on a copy of the templates in memory, so the gallery can keep running."""

    def __init__(self, gallery: GalleryFolder, store: Store) -> None:
        self._store, self._calibration = store, gallery.calibration
        self._dead, self._living = Index(calibration=gallery.calibration), Index(calibration=gallery.calibration)
        with store.reading() as ledger:
            for origin, index in (("postmortem", self._dead), ("living", self._living)):
                rows = ledger.db.execute(eyes.select().where(eyes.c.origin == origin).order_by(eyes.c.serial)).all()
                for some in batches(rows, BATCH):
                    for capture, template in templates_of(ledger, some).items():
                        if template.encoder == gallery.calibration.encoder:
                            index.add(capture, template)
        self.pairs = len(self._dead) * (len(self._dead) - 1) // 2 + len(self._dead) * len(self._living)

    def run(self, progress: Callable[[int], object]) -> Reconciled:
        """Judge every case again under the thresholds in force, and then sign the matches that are news."""
        self._judge_again()
        hits: dict[str, list[Candidate]] = defaultdict(list)
        consistent, new, tied = 0, 0, Groups()
        for probe, hit in self._dead.near_pairs(progress=progress):
            consistent += hit.verdict == "consistent"
            if not tied.together(probe, hit.key):  # One iris under N numbers is N - 1 matches, not N squared.
                hits[probe].append(hit)
            if hit.verdict == "consistent":
                tied.tie(probe, hit.key)
        for probe, hit in self._dead.near_pairs(self._living, progress):
            consistent += hit.verdict == "consistent"
            hits[probe].append(hit)
        for some in batches(hits.items(), BATCH):
            with self._store.reading() as ledger:
                weighed = weigh(Cases(ledger, self._calibration), dict(some))
            with self._store.writing() as ledger:
                deriving.take_turn(ledger)
                new += keep(Cases(ledger, self._calibration), weighed)
        return Reconciled(self.pairs, consistent, new)

    def _judge_again(self) -> None:
        with self._store.reading() as ledger:
            keys = ledger.db.scalars(sa.select(mentions.c.key).distinct()).all()
        done: set[str] = set()
        for some in batches(keys, BATCH):
            with self._store.writing() as ledger:
                deriving.take_turn(ledger)
                done |= deriving.derive(Cases(ledger, self._calibration), set(some) - done)
