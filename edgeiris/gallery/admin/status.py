"""How an incident stands at the gallery."""

from dataclasses import dataclass

import sqlalchemy as sa

from edgeiris.cases.findings import Kind
from edgeiris.gallery.casework.deriving import awaiting_matching
from edgeiris.gallery.casework.overview import count_cases
from edgeiris.gallery.casework.tables import findings
from edgeiris.gallery.casework.tasks import URGENCY, queue
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.ingest.contacts import KitStatus, kit_statuses
from edgeiris.gallery.ingest.tables import rejects
from edgeiris.records.database import count
from edgeiris.records.schema import attachments, records
from edgeiris.records.store import Ledger


@dataclass(frozen=True)
class Alert:
    """An open finding among the dead."""

    body: str
    other: str | None
    code: str
    kind: Kind
    text: str


@dataclass(frozen=True)
class Status:
    """`gallery status`."""

    incident: str
    incident_id: str
    exercise: bool
    bodies: int
    captures: int
    captures_without_iris: int
    compressed_images: int
    originals: int
    awaiting_matching: int
    in_quarantine: int
    rejected_messages: int
    alerts: list[Alert]
    kits: list[KitStatus]


def status(gallery: GalleryFolder, ledger: Ledger) -> Status:
    """Counts leave out what is erased or in quarantine."""
    db, live = ledger.db, sa.and_(records.c.quarantine.is_(None), records.c.content.is_not(None))
    with_image = records.join(attachments, attachments.c.record == records.c.id)
    tasks = queue(ledger, findings.c.urgency < URGENCY["candidate"])
    captures = [record.event for record in ledger.select(live, records.c.kind == "capture")]
    incident = gallery.keys.incident
    return Status(
        incident.name,
        incident.id,
        incident.exercise,
        bodies=count_cases(ledger, "postmortem"),
        captures=len(captures),
        captures_without_iris=sum(getattr(capture, "template", None) is None for capture in captures),
        compressed_images=count(db, with_image, live, records.c.kind == "compressed"),
        originals=count(db, with_image, live, records.c.kind == "capture"),
        awaiting_matching=awaiting_matching(ledger),
        in_quarantine=count(db, records, records.c.quarantine.is_not(None)),
        rejected_messages=count(db, rejects),
        alerts=[Alert(task.body, task.other, task.code, task.kind, task.text) for task in tasks],
        kits=kit_statuses(gallery, ledger),
    )
