"""Records and their attachments, encrypted at rest."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from edgeiris.errors import FormatError, InvalidValueError, StorageError
from edgeiris.records import schema
from edgeiris.records.database import Database, insert_new, lock, upsert
from edgeiris.records.events import AnyEvent
from edgeiris.records.keys import Cipher, Credentials, derive
from edgeiris.records.record import Context, Record
from edgeiris.records.schema import attachments, erased, records, settings

log = logging.getLogger(__name__)
_BY_ID = records.select().where(records.c.id == sa.bindparam("id"))
_BY_IDS = (
    sa.select(records.c.id, records.c.signed, records.c.content)
    .where(records.c.id.in_(sa.bindparam("ids", expanding=True)), records.c.content.is_not(None))
    .order_by(records.c.position)
)
_SIGNED = sa.select(records.c.signed).where(records.c.id == sa.bindparam("id"))
_HAS_ATTACHMENT = sa.select(attachments.c.record).where(attachments.c.record == sa.bindparam("id"))
_HEAD = (
    records.select()
    .where(records.c.author == sa.bindparam("author"))
    .order_by(records.c.sequence.desc(), records.c.position.desc())
    .limit(1)
)
_ERASED = sa.select(erased.c.record).where(erased.c.record.in_([sa.bindparam("id"), sa.bindparam("about")]))


class Rank(IntEnum):
    """Whose work is done first."""

    FIELD = 1
    BULK = 2


@dataclass(frozen=True)
class Ledger:
    """The store, within one transaction."""

    db: sa.Connection
    keys: Credentials
    cipher: Cipher

    def write(
        self,
        event: AnyEvent,
        context: Context | None = None,
        *,
        about: str | None = None,
        attachment: bytes | None = None,
        author: str | None = None,
    ) -> Record:
        """Sign a new record and add it to the end of our own chain."""
        author = author or self.keys.name
        lock(self.db, author)
        record = Record.make(self.keys, author, self.head(author), event, context or Context(), about, attachment)
        self.add(record)
        if attachment:
            self.attach(record, attachment)
        return record

    def head(self, author: str) -> Record | None:
        """The header of an author's last record."""
        row = self.db.execute(_HEAD, {"author": author}).first()
        return Record(row.signed, None) if row else None

    def add(self, record: Record, quarantine: str | None = None) -> None:
        """Keep a record that has been checked. If it was erased before it came, keep only its header."""
        header = record.header
        keep = record.content is not None and not self.is_erased(record.id, header.about)
        row = {
            "id": record.id,
            "author": header.author,
            "sequence": header.sequence,
            "parent": record.parent,
            "kind": header.kind,
            "about": header.about,
            "quarantine": quarantine,
            "signed": record.signed,
            "content": self.cipher.seal(record.content or b"", f"record {record.id}") if keep else None,
        }
        self.db.execute(records.insert(), row)

    def attach(self, record: Record, content: bytes) -> None:
        """Keep an attachment whose hash has been checked."""
        if not self.is_erased(record.id, record.header.about):
            sealed = self.cipher.seal(content, f"the image of record {record.id}")
            insert_new(self.db, attachments, [{"record": record.id, "content": sealed}])

    def find(self, record_id: str) -> Record | None:
        """The record with this id, if it is here."""
        row = self.db.execute(_BY_ID, {"id": record_id}).first()
        return self.record_in(row) if row else None

    def header_only(self, record_id: str) -> Record | None:
        """Like `find`, without the work of decrypting."""
        signed = self.db.scalar(_SIGNED, {"id": record_id})
        return Record(signed, None) if signed else None

    def get(self, record_id: str) -> Record:
        """The record with this id."""
        if record := self.find(record_id):
            return record
        raise InvalidValueError(f"there is no record {record_id!r}")

    def select(self, *conditions: sa.ColumnElement[bool]) -> Iterator[Record]:
        """Records, in the order that they came. One that has rotted on the disk is logged and passed over."""
        return self._readable(self.db.execute(records.select().where(*conditions).order_by(records.c.position)))

    def many(self, record_ids: Collection[str]) -> Iterator[Record]:
        """Those of these records that are here and have not been erased."""
        return self._readable(self.db.execute(_BY_IDS, {"ids": list(record_ids)}))

    def _readable(self, rows: Iterable[sa.Row[Any]]) -> Iterator[Record]:
        for row in rows:
            try:
                yield self.record_in(row)
            except FormatError as error:
                log.error("%s; `verify` lists all such damage", error)

    def record_in(self, row: sa.Row[Any]) -> Record:
        """Decrypt a row of the records table."""
        return Record(row.signed, None if row.content is None else self.cipher.open(row.content, f"record {row.id}"))

    def attachment(self, record_id: str) -> bytes | None:
        """A record's image, if it is here."""
        sealed = self.db.scalar(sa.select(attachments.c.content).where(attachments.c.record == record_id))
        return None if sealed is None else self.cipher.open(sealed, f"the image of record {record_id}")

    def has_attachment(self, record_id: str) -> bool:
        """Without reading it."""
        return self.db.scalar(_HAS_ATTACHMENT, {"id": record_id}) is not None

    def is_erased(self, record_id: str, about: str | None) -> bool:
        """Whether an erasure names this record, or the one that it is about."""
        return self.db.scalar(_ERASED, {"id": record_id, "about": about}) is not None

    def erase(self, record_ids: Sequence[str]) -> list[str]:
        """Drop all but the headers of these records and of those about them. Returns the ids of both."""
        about = self.db.scalars(sa.select(records.c.id).where(records.c.about.in_(record_ids)))
        ids = [*record_ids, *about]
        insert_new(self.db, erased, [{"record": record_id} for record_id in record_ids])
        self.db.execute(records.update().where(records.c.id.in_(ids)).values(content=None))
        for table in (attachments, schema.backlog):
            self.db.execute(table.delete().where(table.c.record.in_(ids)))
        return ids

    def defer(self, record: Record, rank: Rank = Rank.FIELD) -> None:
        """Note that a record awaits slow work. A bulk import waits behind the field."""
        self.db.execute(schema.backlog.insert(), {"record": record.id, "rank": rank})

    def deferred(self, limit: int) -> Sequence[str]:
        """The ids of the oldest records that await slow work."""
        return self.db.scalars(
            sa.select(schema.backlog.c.record).order_by(schema.backlog.c.rank, schema.backlog.c.position).limit(limit)
        ).all()

    def finish(self, record_ids: Sequence[str]) -> None:
        """The slow work on these records is done."""
        self.db.execute(schema.backlog.delete().where(schema.backlog.c.record.in_(record_ids)))

    def setting(self, name: str) -> str | None:
        """A small value kept beside the records."""
        return read_setting(self.db, name)

    def set(self, name: str, value: str) -> None:
        """Keep a small value."""
        upsert(self.db, settings, name=name, value=value)


def read_setting(db: sa.Connection, name: str) -> str | None:
    """Settings are not encrypted, so this needs no key."""
    value: str | None = db.scalar(sa.select(settings.c.value).where(settings.c.name == name))
    return value


class Store:
    """One kit's or one gallery's records, for one incident."""

    def __init__(self, location: Path | str, keys: Credentials) -> None:
        self.database, self.keys, self._cipher = Database(location), keys, Cipher(keys.secret, "storage")
        self._identity = {
            "owner": keys.name,
            "incident": keys.incident.id,
            "key": derive(keys.secret, "check", 8).hex(),
        }
        try:
            with self.reading() as ledger:
                if known := any(map(ledger.setting, self._identity)):
                    self.check_owner(ledger.db, self.database.name)
        except StorageError:
            self.close()
            raise
        if not known:
            with self.writing() as ledger:
                insert_new(ledger.db, settings, [{"name": n, "value": value} for n, value in self._identity.items()])

    def check_owner(self, db: sa.Connection, name: str) -> None:
        """Refuse a database that was made with other keys."""
        if (found := {setting: read_setting(db, setting) for setting in self._identity}) != self._identity:
            raise StorageError(
                f"{name} belongs to {found['owner']} of incident {found['incident']}, not to "
                f"{self.keys.name} of incident {self.keys.incident.id}; use its own keys, or another folder"
            )

    @contextmanager
    def writing(self) -> Iterator[Ledger]:
        """All or nothing, and on the disk when the block ends."""
        with self.database.writing() as db:
            yield Ledger(db, self.keys, self._cipher)

    @contextmanager
    def reading(self) -> Iterator[Ledger]:
        """A snapshot."""
        with self.database.reading() as db:
            yield Ledger(db, self.keys, self._cipher)

    def close(self) -> None:
        """Let go of the database."""
        self.database.close()
