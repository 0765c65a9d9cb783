"""How an incident stands at the gallery."""

from dataclasses import dataclass

import sqlalchemy as sa

from edgeiris.gallery.folder import GalleryFolder
from edgeiris.records import schema
from edgeiris.records.database import count
from edgeiris.records.events import Alert
from edgeiris.records.schema import attachments, contacts, entries, records
from edgeiris.records.store import Ledger


@dataclass(frozen=True)
class KitStatus:
    """What the gallery knows of a kit."""

    name: str
    revoked: bool
    last_heard: int | None  # Unix seconds, by the gallery's clock.
    last_record: int
    unsent_at_kit: int | None  # As the kit last reported.


@dataclass(frozen=True)
class Status:
    """`gallery status`."""

    incident: str
    incident_id: str
    exercise: bool
    captures: int
    captures_without_iris: int
    compressed_images: int
    originals: int
    awaiting_matching: int
    in_quarantine: int
    rejected_messages: int
    alerts: list[Alert]
    kits: list[KitStatus]


def kit_statuses(gallery: GalleryFolder, ledger: Ledger) -> list[KitStatus]:
    """Every registered kit."""
    heard = {row.kit: (row.heard, row.unsent) for row in ledger.db.execute(contacts.select())}
    statuses = []
    for name, kit in gallery.kits().items():
        last = ledger.db.scalar(sa.select(sa.func.max(records.c.sequence)).where(records.c.author == name))
        when, unsent = heard.get(name, (None, None))
        statuses.append(KitStatus(name, kit.revoked, when, last or 0, unsent))
    return statuses


def status(gallery: GalleryFolder, ledger: Ledger) -> Status:
    """Counts leave out what is erased or in quarantine."""
    db, live = ledger.db, sa.and_(records.c.quarantine.is_(None), records.c.content.is_not(None))
    with_image = records.join(attachments, attachments.c.record == records.c.id)
    alerts = sa.select(entries.c.body, entries.c.other).where(entries.c.kind == "alert", entries.c.body.is_not(None))
    captures = [record.event for record in ledger.select(live, records.c.kind == "capture")]
    incident = gallery.keys.incident
    return Status(
        incident.name,
        incident.id,
        incident.exercise,
        captures=len(captures),
        captures_without_iris=sum(getattr(capture, "template", None) is None for capture in captures),
        compressed_images=count(db, with_image, live, records.c.kind == "compressed"),
        originals=count(db, with_image, live, records.c.kind == "capture"),
        awaiting_matching=count(db, schema.backlog),
        in_quarantine=count(db, records, records.c.quarantine.is_not(None)),
        rejected_messages=count(db, schema.rejects),
        alerts=[Alert(body, other) for body, other in db.execute(alerts.distinct().order_by(entries.c.body))],
        kits=kit_statuses(gallery, ledger),
    )
