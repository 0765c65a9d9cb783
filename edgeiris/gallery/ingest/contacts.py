"""When each kit was last heard."""

from dataclasses import dataclass

import sqlalchemy as sa

from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.ingest.tables import contacts
from edgeiris.records.schema import records
from edgeiris.records.store import Ledger


@dataclass(frozen=True)
class KitStatus:
    """What the gallery knows of a kit."""

    name: str
    revoked: bool
    last_heard: int | None  # Unix seconds, by the gallery's clock.
    last_record: int
    unsent_at_kit: int | None  # As the kit last reported.


def kit_statuses(gallery: GalleryFolder, ledger: Ledger) -> list[KitStatus]:
    """Every registered kit."""
    heard = {row.kit: (row.heard, row.unsent) for row in ledger.db.execute(contacts.select())}
    statuses = []
    for name, kit in gallery.kits().items():
        last = ledger.db.scalar(sa.select(sa.func.max(records.c.sequence)).where(records.c.author == name))
        when, unsent = heard.get(name, (None, None))
        statuses.append(KitStatus(name, kit.revoked, when, last or 0, unsent))
    return statuses
