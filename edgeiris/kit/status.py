"""What exists only on this kit."""

import shutil
from dataclasses import dataclass

import sqlalchemy as sa

from edgeiris.kit.uplink.outbox import unsent_by_kind
from edgeiris.records import schema
from edgeiris.records.database import count
from edgeiris.records.events import Capture
from edgeiris.records.schema import outbox, records
from edgeiris.records.store import Ledger, Store


@dataclass(frozen=True)
class Unsent:
    """Parts that have no receipt from the gallery."""

    templates: int
    compressed_images: int  # With those that are yet to be made.
    originals: int
    other_records: int

    @classmethod
    def count(cls, ledger: Ledger) -> "Unsent":
        """As the outbox stands."""
        parts = unsent_by_kind(ledger)
        templates, originals = parts.pop(("capture", "record"), 0), parts.pop(("capture", "attachment"), 0)
        compressed = parts.pop(("compressed", "attachment"), 0) + count(ledger.db, schema.backlog)
        parts.pop(("compressed", "record"), None)
        return cls(templates, compressed, originals, sum(parts.values()))

    @property
    def any(self) -> bool:
        """Whether losing the card would lose something."""
        return any(vars(self).values())


@dataclass(frozen=True)
class Status:
    """`kit status`."""

    kit: str
    incident: str
    exercise: bool
    captures: int
    captures_without_iris: int
    shared_by_gallery: int
    unsent: Unsent
    bodies_only_here: list[str]  # With a capture that the gallery has no record of.
    bodies_with_originals_only_here: list[str]
    free_megabytes: int


def status(store: Store) -> Status:
    """Read from the disk, so it works whether or not the daemon runs."""
    assert store.database.file
    with store.reading() as ledger:
        captures = {
            record.id: record.event
            for record in ledger.select(records.c.kind == "capture")
            if isinstance(record.event, Capture)
        }

        def bodies(part: str) -> list[str]:
            ids = ledger.db.scalars(sa.select(outbox.c.record).where(outbox.c.run.is_(None), outbox.c.part == part))
            return sorted({captures[record].body for record in ids if record in captures})

        return Status(
            store.keys.name,
            store.keys.incident.name,
            store.keys.incident.exercise,
            captures=len(captures),
            captures_without_iris=sum(capture.template is None for capture in captures.values()),
            shared_by_gallery=count(ledger.db, schema.shares),
            unsent=Unsent.count(ledger),
            bodies_only_here=bodies("record"),
            bodies_with_originals_only_here=bodies("attachment"),
            free_megabytes=shutil.disk_usage(store.database.file).free // 2**20,
        )
