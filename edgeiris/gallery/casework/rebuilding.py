"""The derived tables from the records alone."""

import shutil

import sqlalchemy as sa

from edgeiris.gallery.casework import deriving
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.fingerprints import note_if_imported
from edgeiris.gallery.casework.tables import DERIVED, feed
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.iris.template import ORIGINS
from edgeiris.parallel import batches
from edgeiris.records.schema import backlog, records
from edgeiris.records.store import Ledger, Store

BATCH = 500


def rebuild(gallery: GalleryFolder, store: Store) -> None:
    """All or nothing. The searches are left to the matcher."""
    with gallery.stopped(), store.writing() as ledger:
        _rebuild(gallery, ledger)


def rebuild_if_due(gallery: GalleryFolder, store: Store) -> None:
    """After a migration."""
    with store.reading() as ledger:
        if not ledger.setting("rebuild"):
            return
    with store.writing() as ledger:
        deriving.take_turn(ledger)
        if ledger.setting("rebuild"):
            _rebuild(gallery, ledger)


def _rebuild(gallery: GalleryFolder, ledger: Ledger) -> None:
    deriving.take_turn(ledger)
    for origin in filter(None, ORIGINS):
        shutil.rmtree(gallery.index_folder(origin), ignore_errors=True)
    accepted = sa.select(records.c.id).where(records.c.quarantine.is_(None), records.c.content.is_not(None))
    for table in DERIVED:
        table.create(ledger.db, checkfirst=True)
        # What is still right in the feed keeps its place, or every kit would fetch it all again.
        ledger.db.execute(table.delete().where(feed.c.record.not_in(accepted) if table is feed else sa.true()))
    ledger.db.execute(backlog.delete())
    keys: dict[str, None] = {}  # In the order of arrival, which the searches then follow.
    for ids in batches(ledger.db.scalars(accepted.order_by(records.c.position)).all(), BATCH):
        found = list(ledger.many(ids))
        keys |= dict.fromkeys(deriving.mention(ledger, found))
        for record in found:
            note_if_imported(ledger, record)
    done: set[str] = set()
    for some in batches(keys, BATCH):
        done |= deriving.derive(Cases(ledger, gallery.calibration), set(some) - done)
    ledger.set("rebuild", "")
