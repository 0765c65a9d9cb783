"""All against all. It finds what matching on arrival could not, such as pairs that new thresholds admit."""

from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from edgeiris.gallery.casework.cases import Eye
from edgeiris.gallery.casework.matcher import keep_matches
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.iris.index import Index
from edgeiris.records.database import count, lock
from edgeiris.records.schema import entries, matches, records
from edgeiris.records.store import Store


@dataclass(frozen=True)
class Reconciled:
    """`gallery reconcile`. Counts are of pairs of templates."""

    compared: int
    consistent: int
    new: int


class Reconciliation:
    """Works on a copy of the templates in memory, so the gallery can keep running."""

    def __init__(self, gallery: GalleryFolder, store: Store) -> None:
        self._store = store
        self._dead, self._living = Index(calibration=gallery.calibration), Index(calibration=gallery.calibration)
        with store.reading() as ledger:
            for origin, index in (("postmortem", self._dead), ("living", self._living)):
                searched = sa.select(entries.c.record).where(entries.c.searched, entries.c.origin == origin)
                for eye in map(Eye.of, ledger.select(records.c.id.in_(searched))):
                    if eye.template.encoder == gallery.calibration.encoder:
                        index.add(eye.record, eye.template)
        self.pairs = len(self._dead) * (len(self._dead) - 1) // 2 + len(self._dead) * len(self._living)

    def run(self, progress: Callable[[int], object]) -> Reconciled:
        """Store each `consistent` pair that is not on file yet."""
        found = [*self._dead.consistent_pairs(progress=progress), *self._dead.consistent_pairs(self._living, progress)]
        with self._store.writing() as ledger:
            lock(ledger.db, "entries")
            before = count(ledger.db, matches, matches.c.verdict == "consistent")
            for probe, candidate in found:
                both = matches.c.probe.in_([probe, candidate.key]), matches.c.candidate.in_([probe, candidate.key])
                if not count(ledger.db, matches, *both, matches.c.verdict == "consistent"):
                    ledger.db.execute(matches.delete().where(*both))
                    keep_matches(ledger, probe, [candidate])
            return Reconciled(
                self.pairs, len(found), count(ledger.db, matches, matches.c.verdict == "consistent") - before
            )
