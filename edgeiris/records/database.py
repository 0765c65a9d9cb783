"""Opening, migrating and copying databases. All that differs between SQLite and PostgreSQL is here."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from edgeiris.errors import StorageError
from edgeiris.records import schema

_BUSY_SECONDS = 60


class Database:
    """A SQLite file or a PostgreSQL URL, at the current schema."""

    def __init__(self, location: Path | str, name: str = "") -> None:
        self.file = location if isinstance(location, Path) else None
        self.name = name or str(self.file or "the PostgreSQL database")  # A URL may hold a password.
        with self._refusals():
            self._engine = _sqlite_engine(location) if isinstance(location, Path) else _postgresql_engine(location)
        self._migrate()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is on the disk when the block ends."""
        with self._refusals(), self._engine.begin() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A snapshot, which blocks no writer."""
        with self._refusals(), self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN" if self.file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    def scrub(self) -> None:
        """Push erased content out of SQLite's log too. PostgreSQL's own vacuum and log recycling do it there."""
        if self.file:
            with self._refusals(), self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        """Let go of every connection."""
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.reading() as connection:
            if _revision(connection) == schema.REVISION:
                return
        # Imported here because it is slow to load and seldom needed.
        from alembic import command, config, util

        setup = config.Config()
        setup.set_main_option("script_location", "edgeiris:migrations")
        with self.writing() as connection:
            setup.attributes["connection"] = connection
            lock(connection, "migration")
            try:
                command.upgrade(setup, "head")
            except util.CommandError as error:
                raise StorageError(f"{self.name} was written by a later release; upgrade edgeiris") from error

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error, OSError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StorageError(f"cannot use {self.name}: {cause}") from error


@contextmanager
def scratch_copy(path: Path) -> Iterator[Path]:
    """Opening a database migrates it, which must not happen to a backup or to somebody's card."""
    # Not in /tmp, which on a Pi may be memory.
    with tempfile.TemporaryDirectory(prefix="edgeiris-", dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        try:
            for file in filter(Path.exists, (path, path.with_name(f"{path.name}-wal"))):
                shutil.copyfile(file, Path(folder, file.name))
        except OSError as error:
            raise StorageError(
                f"cannot copy {path} to {folder}: {error.strerror}; TMPDIR names another place"
            ) from error
        yield Path(folder, path.name)


def copy_tables(
    source: sa.Connection, target: sa.Connection, put: Callable[[sa.Table, list[dict[str, Any]]], object] | None = None
) -> int:
    """Replace all that `target` holds, or hand each batch of rows to `put`. Returns the record count."""
    theirs = _tables(source)
    for name, table in _tables(target).items():
        target.execute(table.delete())
        for batch in source.execute(theirs[name].select().execution_options(yield_per=64)).mappings().partitions():
            rows = [{str(column): value for column, value in row.items()} for row in batch]
            if put:
                put(table, rows)
            else:
                target.execute(table.insert(), rows)
        if target.dialect.name == "postgresql" and (column := table.autoincrement_column) is not None:
            counter = sa.func.pg_get_serial_sequence(table.name, column.name)
            target.execute(sa.select(sa.func.setval(counter, sa.func.max(column))))
    return count(target, schema.records)


def _tables(connection: sa.Connection) -> Mapping[str, sa.Table]:
    found = sa.MetaData()
    found.reflect(connection)
    return found.tables


def _sqlite_engine(path: Path) -> sa.Engine:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(0o600)

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        # Anything less than FULL can lose a commit in a power cut.
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON")
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool, max_overflow=50, hide_parameters=True)


def _postgresql_engine(url: str) -> sa.Engine:
    try:
        address = sa.make_url(url).set(drivername="postgresql+psycopg")
        return sa.create_engine(address, max_overflow=50, hide_parameters=True)
    except (sa.exc.ArgumentError, ValueError) as error:
        raise StorageError("the database's URL should look like postgresql://user@host/name") from error


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


def lock(connection: sa.Connection, name: str) -> None:
    """Wait for other writers that took this name. SQLite has only one writer at a time anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(name))))


def insert_new(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert the rows whose keys are not there yet."""
    if rows:
        connection.execute(_insert(connection, table).on_conflict_do_nothing(), rows)


def upsert(connection: sa.Connection, table: sa.Table, **row: Any) -> None:
    """Insert a row, or replace the one with its primary key."""
    clash = {"index_elements": list(table.primary_key), "set_": row}
    connection.execute(_insert(connection, table).values(row).on_conflict_do_update(**clash))


def _insert(connection: sa.Connection, table: sa.Table) -> Any:
    """Each dialect has its own upsert, and a kit has no need to load PostgreSQL's."""
    return import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)


def count(connection: sa.Connection, table: sa.FromClause, *conditions: sa.ColumnElement[bool]) -> int:
    """How many rows meet the conditions."""
    return connection.execute(sa.select(sa.func.count()).select_from(table).where(*conditions)).scalar_one()
