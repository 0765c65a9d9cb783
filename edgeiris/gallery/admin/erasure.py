"""Erasing a case. Each erasure is also kept in a file and on every kit, so no restore undoes it."""

import msgspec
import sqlalchemy as sa

from edgeiris.cases.facts import Fact
from edgeiris.errors import InvalidValueError
from edgeiris.files import write_durably
from edgeiris.gallery.casework import deriving
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.rebuilding import rebuild_if_due
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.ingest.tables import chunks
from edgeiris.iris.template import Origin
from edgeiris.records.events import Erasure
from edgeiris.records.keys import ERASURES
from edgeiris.records.record import Context, Record, checked_label, decode
from edgeiris.records.schema import backlog, records
from edgeiris.records.store import Ledger, Store
from edgeiris.sync.messages import Delivery


def open_store(gallery: GalleryFolder) -> Store:
    """The gallery's store, with every erasure applied that was ever made here."""
    store = gallery.open_store()
    rebuild_if_due(gallery, store)
    reapply(gallery, store)
    return store


def reapply(gallery: GalleryFolder, store: Store) -> None:
    """Apply the erasures that a restored database lacks."""
    with store.reading() as ledger:
        lacking = [path for path in sorted((gallery.path / "erasures").glob("*.record")) if not ledger.find(path.stem)]
    for path in lacking:
        delivery = decode(path.read_bytes(), Delivery, str(path))
        record = Record(delivery.signed, delivery.content)
        record.check(gallery.keys.incident.id, gallery.keys.public_key)
        with store.writing() as ledger:
            if not ledger.find(record.id):
                ledger.add(record)
                apply(gallery, ledger, record)
    if lacking:
        store.database.scrub()


def erase_case(gallery: GalleryFolder, store: Store, body: str, origin: Origin, operator: str) -> int:
    """Erase every record of a case, under any of its numbers, and return how many there were."""
    with store.writing() as ledger:
        deriving.take_turn(ledger)
        cases = Cases(ledger, gallery.calibration)
        waiting = sa.or_(records.c.quarantine.is_not(None), records.c.id.in_(sa.select(backlog.c.record)))
        unentered = list(map(Fact.of, ledger.select(waiting, records.c.content.is_not(None))))
        book = cases.book([checked_label(body, "number")], unentered)
        case = book.case(body, origin)
        if case and any(finding.kind == "two people" for finding in book.open_findings(case)):
            raise InvalidValueError(f"{case.number!r} may hold two people; mend that first, so that only one is erased")
        if not (ids := [fact.record for fact in book.history(case, with_refiled=False)] if case else []):
            raise cases.no_such_case(body, origin)
        apply(gallery, ledger, ledger.write(Erasure(ids), Context(operator), author=ERASURES))
    store.database.scrub()
    return len(ids)


def apply(gallery: GalleryFolder, ledger: Ledger, record: Record) -> None:
    """Carry out an erasure that is in the ledger."""
    assert isinstance(record.event, Erasure)
    content = msgspec.msgpack.encode(Delivery(record.signed, record.content))
    write_durably(gallery.path / "erasures" / f"{record.id}.record", content, replace=True)
    deriving.take_turn(ledger)
    ids = ledger.erase(record.event.records)
    ledger.db.execute(chunks.delete().where(chunks.c.record.in_(ids)))
    deriving.forget(Cases(ledger, gallery.calibration), ids)
    deriving.mention(ledger, [record])
