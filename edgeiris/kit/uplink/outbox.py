"""What a kit owes the gallery. A part stays owed until a signed receipt names it."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

import sqlalchemy as sa

from edgeiris.kit.uplink.tables import outbox
from edgeiris.records.database import count, insert_new
from edgeiris.records.record import Record
from edgeiris.records.schema import records
from edgeiris.records.store import Ledger
from edgeiris.sync.messages import MAX_MARKS, Marks, Receipt, Up
from edgeiris.sync.parts import Part, PartName, messages_of


class Priority(IntEnum):
    """Lower goes first."""

    ALERT = 0
    TEMPLATE = 1  # And the other small records.
    COMPRESSED = 2
    REQUESTED = 3  # An original that an examiner asked for.
    ORIGINAL = 4


_UNSENT = outbox.c.run.is_(None)
_PRIORITIES = {"match": Priority.ALERT, "erasure": Priority.ALERT, "compressed": Priority.COMPRESSED}
_its_record = outbox.alias()
_RECORD_OWED = sa.exists().where(
    _its_record.c.record == outbox.c.record, _its_record.c.part == "record", _its_record.c.run.is_(None)
)
_HEAD = (
    sa.select(outbox.c.record, outbox.c.part, outbox.c.started, _RECORD_OWED.label("record_owed"))
    .where(_UNSENT, outbox.c.priority == sa.bindparam("priority"))
    .order_by(outbox.c.position)
    .limit(sa.bindparam("limit"))
)


def enqueue(ledger: Ledger, record: Record) -> None:
    """Owe a new record, in the transaction that saves it."""
    priority = _PRIORITIES.get(record.header.kind, Priority.TEMPLATE)
    parts = {"record": priority}
    if record.header.attachment:
        parts["attachment"] = priority if priority == Priority.COMPRESSED else Priority.ORIGINAL
    rows = [{"record": record.id, "part": part, "priority": rank, "started": False} for part, rank in parts.items()]
    insert_new(ledger.db, outbox, rows)


def ready(ledger: Ledger, priority: Priority, limit: int) -> dict[Part, bool]:
    """The first parts of one priority, and whether each was started. An attachment waits for its record's receipt."""
    rows = ledger.db.execute(_HEAD, {"priority": priority, "limit": limit})
    return {Part(row.record, row.part): row.started for row in rows if row.part == "record" or not row.record_owed}


def all_messages(ledger: Ledger) -> Iterator[Up]:
    """Records first, and then attachments, for where there is no link to pace."""
    query = sa.select(outbox.c.record, outbox.c.part).where(_UNSENT)
    for row in ledger.db.execute(query.order_by(outbox.c.part != "record", outbox.c.priority, outbox.c.position)).all():
        yield from messages_of(ledger, Part(*row))


def unsent_count(ledger: Ledger) -> int:
    """How many parts lack a receipt."""
    return count(ledger.db, outbox, _UNSENT)


def unsent_by_kind(ledger: Ledger) -> dict[tuple[str, str], int]:
    """How many parts lack a receipt, by the record's kind and the part's name."""
    joined = outbox.join(records, records.c.id == outbox.c.record)
    columns = records.c.kind, outbox.c.part
    rows = ledger.db.execute(sa.select(*columns, sa.func.count()).select_from(joined).where(_UNSENT).group_by(*columns))
    return {(kind, part): number for kind, part, number in rows}


def note_start(ledger: Ledger, part: Part) -> None:
    """From now on, ask what the gallery lacks before sending this."""
    ledger.db.execute(outbox.update().where(_is(part)).values(started=True))


def forget_images(ledger: Ledger, record_ids: Sequence[str]) -> None:
    """These have been erased, so only their headers are still owed."""
    ledger.db.execute(outbox.delete().where(outbox.c.record.in_(record_ids), outbox.c.part != "record"))


def put_last(ledger: Ledger, parts: Iterable[Part]) -> None:
    """Move parts behind the others of their priority, so that one that keeps failing blocks nothing."""
    last = sa.select(sa.func.max(_its_record.c.position)).scalar_subquery()
    for part in parts:
        ledger.db.execute(outbox.update().where(_is(part)).values(position=last + 1))


def send_original_soon(ledger: Ledger, record_id: str) -> None:
    """Send an original even where originals wait."""
    ledger.db.execute(outbox.update().where(_is(Part(record_id, "attachment"))).values(priority=Priority.REQUESTED))


def settle(ledger: Ledger, receipt: Receipt) -> list[Part]:
    """Clear what a receipt names."""
    named: dict[PartName, list[bytes]] = {"record": receipt.records, "attachment": receipt.attachments}
    for name, ids in named.items():
        if ids:
            chosen = outbox.c.part == name, outbox.c.record.in_([record.hex() for record in ids])
            ledger.db.execute(outbox.update().where(*chosen).values(run=receipt.run, serial=receipt.serial))
    return [Part(record.hex(), name) for name, ids in named.items() for record in ids]


def reopen(ledger: Ledger, record_id: str) -> None:
    """Owe a record again, which the gallery says that it lacks."""
    ledger.db.execute(outbox.update().where(outbox.c.record == record_id).values(run=None, serial=None))


def marks(ledger: Ledger) -> Marks:
    """The latest receipt from each of the gallery's latest runs. A run's name starts with a count of runs."""
    query = sa.select(outbox.c.run, sa.func.max(outbox.c.serial)).where(~_UNSENT).group_by(outbox.c.run)
    return [(run, serial) for run, serial in ledger.db.execute(query.order_by(outbox.c.run.desc()).limit(MAX_MARKS))]


def reopen_past(ledger: Ledger, held: Marks) -> int:
    """Owe again all that a restored gallery has forgotten, and return how many parts that is."""
    forgotten = (sa.and_(outbox.c.run == run, outbox.c.serial > serial) for run, serial in held)
    return ledger.db.execute(
        outbox.update().where(sa.or_(sa.false(), *forgotten)).values(run=None, serial=None)
    ).rowcount


def _is(part: Part) -> sa.ColumnElement[bool]:
    return sa.and_(outbox.c.record == part.record, outbox.c.part == part.name)
