"""What kits are told: post-mortem templates, findings, requests and erasures. Never a name, a note or an image."""

import msgspec
import sqlalchemy as sa

from edgeiris.records.database import count
from edgeiris.records.events import AnyEvent, Capture, Correction, Erasure
from edgeiris.records.schema import entries, records
from edgeiris.records.store import Ledger
from edgeiris.sync.messages import Cursor, Delivery, Page, Pull, Share

_SHARE_BYTES = 1200


def newest(ledger: Ledger) -> int:
    """The serial of the last entry that kits would want."""
    return ledger.db.scalar(sa.select(sa.func.max(entries.c.serial)).where(entries.c.shared)) or 0


def page(ledger: Ledger, pull: Pull, skip_author: str | None) -> Page | None:
    """What follows a kit's cursor, if anything does."""
    query = (
        sa.select(entries.c.serial, records)
        .join(records, records.c.id == entries.c.record)
        .where(
            entries.c.shared, entries.c.serial > _start(ledger, pull.cursor), entries.c.author != (skip_author or "")
        )
        .order_by(entries.c.serial)
        .limit(max(1, pull.page_bytes // _SHARE_BYTES))
    )
    shares, erasures, cursor, size = [], [], None, 0
    for row in ledger.db.execute(query).all():
        record, cursor = ledger.record_in(row), (row.serial, row.id)
        if isinstance(record.event, Erasure):
            erasures.append(Delivery(record.signed, record.content))
        elif record.event:
            shares.append(Share.of(record, _for_kits(record.event)))
        if (size := size + len(record.content or b"")) >= pull.page_bytes:
            break
    return Page(pull.cursor, cursor, shares, erasures) if cursor else None


def _start(ledger: Ledger, cursor: Cursor) -> int:
    """After a restore the serials mean other things, so the kit starts again."""
    known = cursor and count(ledger.db, entries, entries.c.serial == cursor[0], entries.c.record == cursor[1])
    return cursor[0] if cursor and known else 0


def _for_kits(event: AnyEvent) -> AnyEvent:
    if isinstance(event, Capture):
        return msgspec.structs.replace(event, source="", note="")
    if isinstance(event, Correction):
        return msgspec.structs.replace(event, pupil=None, iris=None)
    return event
