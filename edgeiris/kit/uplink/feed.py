"""What a kit keeps of the gallery's feed: other kits' templates, findings, requests and erasures."""

import logging
from collections.abc import Iterator

import msgspec

from edgeiris.errors import FormatError
from edgeiris.kit.uplink import outbox
from edgeiris.records import schema
from edgeiris.records.events import Erasure, Request
from edgeiris.records.record import Record, decode
from edgeiris.records.store import Ledger
from edgeiris.sync.messages import Cursor, Page, Share

log = logging.getLogger(__name__)


def cursor(ledger: Ledger) -> Cursor:
    """How far this kit has read."""
    position: Cursor = msgspec.json.decode(ledger.setting("cursor") or "null", type=Cursor)
    return position


def take_in(ledger: Ledger, page: Page, *, advance: bool) -> list[Share]:
    """Keep a page, which the gallery has signed, and return what was new in it."""
    new = []
    for delivery in page.erasures:
        record = Record(delivery.signed, delivery.content)
        if isinstance(record.event, Erasure) and not ledger.find(record.id):
            ledger.add(record)
            ledger.erase(record.event.records)
            outbox.enqueue(ledger, record)  # Its receipt shows when a restored gallery has forgotten it.
            new.append(Share.of(record, record.event))
    for share in page.shares:
        held = ledger.db.scalar(schema.shares.select().where(schema.shares.c.record == share.record))
        if held or ledger.find(share.record) or ledger.is_erased(share.record, share.about):
            continue
        if isinstance(share.event, Request) and share.about:
            outbox.send_original_soon(ledger, share.about)
        sealed = ledger.cipher.seal(msgspec.msgpack.encode(share), f"shared record {share.record}")
        ledger.db.execute(schema.shares.insert(), {"record": share.record, "about": share.about, "content": sealed})
        new.append(share)
    if advance:
        ledger.set("cursor", msgspec.json.encode(page.cursor).decode())
    return new


def kept(ledger: Ledger) -> Iterator[Share]:
    """All that has been taken in, oldest first."""
    for row in ledger.db.execute(schema.shares.select().order_by(schema.shares.c.position)):
        try:
            yield decode(ledger.cipher.open(row.content, f"shared record {row.record}"), Share, "a shared record")
        except FormatError as error:
            log.error("%s; seed this kit again from the gallery", error)
