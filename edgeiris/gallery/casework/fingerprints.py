"""Which files have been imported, so that importing one again changes nothing."""

import hashlib

import sqlalchemy as sa

from edgeiris.cases.numbers import key_of
from edgeiris.gallery.casework.tables import imported
from edgeiris.iris.template import Origin
from edgeiris.records.database import insert_new
from edgeiris.records.events import Capture
from edgeiris.records.keys import GALLERY, derive
from edgeiris.records.record import Record
from edgeiris.records.store import Ledger

_IMPORTED = sa.select(imported.c.record).where(imported.c.fingerprint == sa.bindparam("fingerprint"))


def is_imported(ledger: Ledger, origin: Origin, number: str, file_digest: bytes) -> bool:
    """Under this number."""
    return ledger.db.scalar(_IMPORTED, {"fingerprint": _fingerprint(ledger, origin, number, file_digest)}) is not None


def note_if_imported(ledger: Ledger, record: Record) -> None:
    """The gallery's own captures are its imports."""
    if record.header.author == GALLERY and isinstance(capture := record.event, Capture) and record.header.attachment:
        fingerprint = _fingerprint(ledger, capture.origin, capture.body, record.header.attachment.digest)
        insert_new(ledger.db, imported, [{"fingerprint": fingerprint, "record": record.id}])


def _fingerprint(ledger: Ledger, origin: Origin, number: str, file_digest: bytes) -> str:
    """Keyed, so that it cannot confirm a guess at an image."""
    key = derive(ledger.keys.secret, f"import {origin} {key_of(number)}", 32)
    return hashlib.blake2b(file_digest, key=key, digest_size=16).hexdigest()
