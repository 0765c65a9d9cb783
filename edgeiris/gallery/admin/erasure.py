"""Erasing a case. Each erasure is also kept in a file and on every kit, so no restore undoes it."""

import msgspec
import sqlalchemy as sa

from edgeiris.errors import InvalidValueError
from edgeiris.files import write_durably
from edgeiris.gallery.casework.cases import cases_named
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.iris.template import Origin
from edgeiris.records import schema
from edgeiris.records.events import Erasure
from edgeiris.records.keys import ERASURES
from edgeiris.records.record import Context, Record, decode
from edgeiris.records.schema import entries, matches, records
from edgeiris.records.store import Ledger, Store
from edgeiris.sync.messages import Delivery


def open_store(gallery: GalleryFolder) -> Store:
    """The gallery's store, with every erasure applied that was ever made here."""
    store = gallery.open_store()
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
    """Erase every record that names this body, and return how many there were."""
    with store.writing() as ledger:
        named = sa.or_(entries.c.body == body, entries.c.other == body)
        unmatched = sa.or_(records.c.quarantine.is_not(None), records.c.id.in_(sa.select(schema.backlog.c.record)))
        candidates = ledger.select(sa.or_(records.c.id.in_(sa.select(entries.c.record).where(named)), unmatched))
        ids = [record.id for record in candidates if (origin, body) in cases_named(ledger, record)]
        if not ids:
            raise InvalidValueError(f"there is no {origin} case {body!r}")
        apply(gallery, ledger, ledger.write(Erasure(ids), Context(operator), author=ERASURES))
    store.database.scrub()
    return len(ids)


def apply(gallery: GalleryFolder, ledger: Ledger, record: Record) -> None:
    """Carry out an erasure that is in the ledger."""
    assert isinstance(record.event, Erasure)
    content = msgspec.msgpack.encode(Delivery(record.signed, record.content))
    write_durably(gallery.path / "erasures" / f"{record.id}.record", content, replace=True)
    ids = ledger.erase(record.event.records)
    emptied = {"body": None, "other": None, "searched": False, "shared": False}
    ledger.db.execute(entries.update().where(entries.c.record.in_(ids)).values(emptied))
    ledger.db.execute(matches.delete().where(sa.or_(matches.c.probe.in_(ids), matches.c.candidate.in_(ids))))
    ledger.defer(record)
