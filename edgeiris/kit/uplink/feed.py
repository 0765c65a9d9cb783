"""What a kit keeps of the gallery's feed: other kits' visits, mends, requests and erasures."""

import logging
from collections.abc import Collection, Iterator

import msgspec
import sqlalchemy as sa

from edgeiris.cases.facts import Fact
from edgeiris.errors import FormatError
from edgeiris.kit.uplink import outbox
from edgeiris.kit.uplink.tables import shares
from edgeiris.records.events import Erasure, Request
from edgeiris.records.record import Record, decode
from edgeiris.records.store import Ledger
from edgeiris.sync.messages import Cursor, Page, Pull

log = logging.getLogger(__name__)
_ALL = shares.select().order_by(shares.c.position)
_SOME = _ALL.where(shares.c.record.in_(sa.bindparam("ids", expanding=True)))
_AFTER_ANY_CHAIN = 2**31


def cursor(ledger: Ledger) -> Cursor:
    """How far this kit has read."""
    position: Cursor = msgspec.json.decode(ledger.setting("cursor") or "null", type=Cursor)
    return position


def pull(ledger: Ledger, page_bytes: int) -> Pull:
    """The request for the next page."""
    return Pull(cursor(ledger), page_bytes, own_too=bool(ledger.setting("own too")))


def ask_for_own_records(ledger: Ledger) -> bool:
    """From now on, and from the start of the feed. Returns whether that is a change."""
    if change := not ledger.setting("own too"):
        ledger.set("own too", "yes")
        ledger.set("cursor", "null")
    return change


def take_in(ledger: Ledger, page: Page, *, advance: bool) -> list[Fact]:
    """Keep a page, which the gallery has signed, and return what was new in it."""
    new = []
    for delivery in page.erasures:
        record = Record(delivery.signed, delivery.content)
        if isinstance(record.event, Erasure) and not ledger.find(record.id):
            ledger.add(record)
            ids = ledger.erase(record.event.records)
            ledger.db.execute(shares.delete().where(sa.or_(shares.c.record.in_(ids), shares.c.about.in_(ids))))
            outbox.forget_images(ledger, ids)
            outbox.enqueue(ledger, record)  # Its receipt shows when a restored gallery has forgotten it.
            new.append(Fact.of(record))
    for fact in (*page.facts, *(page.later_facts or ())):
        if ledger.header_only(fact.record) or ledger.is_erased(fact.record, fact.about):
            continue
        sealed = ledger.cipher.seal(msgspec.msgpack.encode(fact), f"shared record {fact.record}")
        # One that is held already is replaced, since format 1 said less of it.
        if ledger.db.execute(shares.update().where(shares.c.record == fact.record).values(content=sealed)).rowcount:
            continue
        ledger.db.execute(shares.insert(), {"record": fact.record, "about": fact.about, "content": sealed})
        if isinstance(fact.event, Request) and fact.about:
            outbox.send_original_soon(ledger, fact.about)
        new.append(fact)
    if advance:
        ledger.set("cursor", msgspec.json.encode(page.cursor).decode())
    return new


def kept(ledger: Ledger, record_ids: Collection[str] | None = None) -> Iterator[Fact]:
    """All that has been taken in, or some of it."""
    for row in ledger.db.execute(_ALL) if record_ids is None else ledger.db.execute(_SOME, {"ids": list(record_ids)}):
        try:
            fact = decode(ledger.cipher.open(row.content, f"shared record {row.record}"), Fact, "a shared record")
        except FormatError as error:
            log.error("%s; seed this kit again from the gallery", error)
        else:  # Format 1 gave no place in the chain, and the order of arrival is the best stand-in.
            yield fact if fact.sequence else msgspec.structs.replace(fact, sequence=_AFTER_ANY_CHAIN + row.position)
