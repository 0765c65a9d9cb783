"""What kits are told: the visits and mends of the dead, requests and erasures. Never a name, a note or an image."""

import sqlalchemy as sa
from msgspec.structs import replace

from edgeiris.cases.facts import Fact
from edgeiris.gallery.casework.tables import feed
from edgeiris.records import events
from edgeiris.records.database import count
from edgeiris.records.schema import records
from edgeiris.records.store import Ledger
from edgeiris.sync.messages import Cursor, Delivery, Page, Pull

_LEAST_BYTES = 150  # That a fact takes.
_IN_FORMAT_1 = events.Capture | events.Correction | events.Void | events.Alert | events.Request
# The fields that may hold a name or a note, and what kits get in their place.
_WITHHELD = {"source": "", "note": "", "reason": "", "reasons": "", "recipient": "", "pupil": None, "iris": None}


def newest(ledger: Ledger) -> int:
    """The feed's last serial."""
    return ledger.db.scalar(sa.select(sa.func.max(feed.c.serial))) or 0


def page(ledger: Ledger, pull: Pull, kit: str) -> Page | None:
    """What follows a kit's cursor, if anything does."""
    query = (
        sa.select(feed.c.serial, records)
        .join(records, records.c.id == feed.c.record)
        .where(feed.c.serial > _start(ledger, pull.cursor), records.c.author != ("" if pull.own_too else kit))
        .order_by(feed.c.serial)
        .limit(max(1, pull.page_bytes // _LEAST_BYTES))
    )
    facts, erasures, later, cursor, size = list[Fact](), list[Delivery](), list[Fact](), None, 0
    for row in ledger.db.execute(query).all():
        size += max(_LEAST_BYTES, len(row.content or b""))
        if cursor and size > pull.page_bytes:
            break
        record, cursor = ledger.record_in(row), (row.serial, row.id)
        if isinstance(record.event, events.Erasure):
            erasures.append(Delivery(record.signed, record.content))
        elif record.event:
            (facts if isinstance(record.event, _IN_FORMAT_1) else later).append(_for_kits(Fact.of(record)))
    return Page(pull.cursor, cursor, facts, erasures, later) if cursor else None


def _start(ledger: Ledger, cursor: Cursor) -> int:
    """After a restore the serials mean other things, so the kit starts again."""
    known = cursor and count(ledger.db, feed, feed.c.serial == cursor[0], feed.c.record == cursor[1])
    return cursor[0] if cursor and known else 0


def _for_kits(fact: Fact) -> Fact:
    withheld = {name: blank for name, blank in _WITHHELD.items() if name in fact.event.__struct_fields__}
    return replace(fact, event=replace(fact.event, **withheld), operator="")
