"""Backups: SQLite files that are whole or absent, and show no more than a kit's card does."""

import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from edgeiris.errors import FormatError, StorageError
from edgeiris.files import durable_path
from edgeiris.records.database import Database, copy_tables, count, scratch_copy
from edgeiris.records.keys import ERASURES, Cipher
from edgeiris.records.schema import records
from edgeiris.records.store import Store, read_setting

log = logging.getLogger(__name__)
# These are sealed already, or say nothing of anybody. The rows of every other table are sealed on the way.
_AS_THEY_ARE = {"alembic_version", "settings", "records", "attachments", "erased", "backlog"}
_SEALED = sa.Table("sealed_rows", sa.MetaData(), sa.Column("name", sa.String), sa.Column("content", sa.LargeBinary))


def back_up(store: Store, path: Path) -> int:
    """Copy a store that may be in use, and read the copy back. Returns the record count."""
    cipher = Cipher(store.keys.secret, "backup")
    with durable_path(path) as draft:
        with closing(Database(draft, name=str(path))) as backup, store.reading() as source, backup.writing() as copy:

            def put(table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
                if table.name in _AS_THEY_ARE:
                    copy.execute(table.insert(), rows)
                else:
                    content = cipher.seal(msgspec.msgpack.encode(rows), f"the table {table.name}")
                    _SEALED.create(copy, checkfirst=True)
                    copy.execute(_SEALED.insert(), {"name": table.name, "content": content})

            copied = copy_tables(source.db, copy, put)
        # Closing moves SQLite's log into the file, and says nothing if a full disk prevents that.
        with closing(sqlite3.connect(f"{draft.absolute().as_uri()}?immutable=1", uri=True)) as written:
            if not _holds(written, copied):
                raise StorageError(f"{path} could not be read back, so it was not kept; is its disk full?")
    return copied


def restore(store: Store, path: Path) -> int:
    """Fill an empty store from a backup, which is only read. Returns the record count."""
    if not path.is_file():
        raise StorageError(f"there is no backup at {path}")
    with scratch_copy(path) as copy:
        try:
            with closing(sqlite3.connect(copy)) as db, db:  # Before any migration, since the rows are of their day.
                damaged = _unseal(db, Cipher(store.keys.secret, "backup"))
        except sqlite3.Error as error:
            raise StorageError(f"{path} is damaged, or is not a backup ({error})") from error
        with closing(Database(copy, name=str(path))) as backup, backup.reading() as source, store.writing() as ledger:
            if not read_setting(source, "owner"):
                raise StorageError(f"{path} is empty, or was never finished, so nothing was restored")
            store.check_owner(source, str(path))
            # Erasures come back by themselves, from the gallery's files or its feed.
            if count(ledger.db, records, records.c.author != ERASURES):
                raise StorageError(f"{store.database.name} holds records already; nothing was copied over them")
            restored = copy_tables(source, ledger.db)
            if damaged:
                log.warning("in %s, rows of %s are damaged and were left out", path, ", ".join(sorted(damaged)))
                ledger.set("rebuild", "yes")
    return restored


def _holds(db: sqlite3.Connection, record_count: int) -> bool:
    try:
        checked = db.execute("SELECT *, (SELECT count(*) FROM records) FROM pragma_quick_check").fetchall()
    except sqlite3.Error:
        return False
    return checked == [("ok", record_count)]


def _unseal(db: sqlite3.Connection, cipher: Cipher) -> set[str]:
    """Returns the tables that lost rows. A backup of format 1 has nothing to unseal."""
    damaged = set[str]()
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'sealed_rows'").fetchone():
        for name, content in db.execute("SELECT name, content FROM sealed_rows ORDER BY rowid"):
            try:
                rows = msgspec.msgpack.decode(cipher.open(content, f"the table {name}"))
            except FormatError:
                damaged.add(name)
            else:  # The seal vouches for these names.
                columns, values = (", ".join(form.format(column) for column in rows[0]) for form in ('"{}"', ":{}"))
                db.executemany(f'INSERT INTO "{name}" ({columns}) VALUES ({values})', rows)
    return damaged
