"""What exists only on this kit."""

import shutil
from dataclasses import dataclass
from typing import get_args

import sqlalchemy as sa

from edgeiris.cases.numbers import key_of
from edgeiris.kit.uplink.outbox import unsent_by_kind
from edgeiris.kit.uplink.tables import outbox, shares
from edgeiris.records import schema
from edgeiris.records.database import count
from edgeiris.records.events import Capture, VisitEvent, kind_of
from edgeiris.records.schema import records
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
    bodies_only_here: list[str]  # With a visit that the gallery does not have all the records of.
    bodies_with_originals_only_here: list[str]
    free_megabytes: int


def status(store: Store) -> Status:
    """Read from the disk, so it works whether or not the daemon runs."""
    assert store.database.file
    with store.reading() as ledger:
        visits = ledger.select(records.c.kind.in_([kind_of(event) for event in get_args(VisitEvent)]))
        events = {record.id: record.event for record in visits if isinstance(record.event, VisitEvent)}
        captures = [event for event in events.values() if isinstance(event, Capture)]

        def bodies(part: str) -> list[str]:
            ids = ledger.db.scalars(sa.select(outbox.c.record).where(outbox.c.run.is_(None), outbox.c.part == part))
            numbers = [events[record].body for record in ids if record in events]
            return sorted({key_of(number): number for number in reversed(numbers)}.values())

        return Status(
            store.keys.name,
            store.keys.incident.name,
            store.keys.incident.exercise,
            captures=len(captures),
            captures_without_iris=sum(capture.template is None for capture in captures),
            shared_by_gallery=count(ledger.db, shares),
            unsent=Unsent.count(ledger),
            bodies_only_here=bodies("record"),
            bodies_with_originals_only_here=bodies("attachment"),
            free_megabytes=shutil.disk_usage(store.database.file).free // 2**20,
        )
