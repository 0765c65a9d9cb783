import shutil
import sqlite3

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from edgeiris.errors import StorageError
from edgeiris.gallery.admin.audit import audit
from edgeiris.kit.capture.signals import Signal
from edgeiris.records import backups, schema
from edgeiris.records.database import Database
from edgeiris.records.verification import verify


def test_verify_names_gaps_and_damage(incident):
    kit = incident.kit("a")
    kit.visit("PM-1", 1), kit.visit("PM-2", 2)
    lost = kit.records()[1]
    incident.exchange(kit, lambda message: getattr(message, "signed", None) != lost.signed)
    assert incident.verify().gaps == ["a: record 2 is missing"]
    with kit.store.writing() as ledger:
        ledger.db.execute(
            schema.attachments.update()
            .where(schema.attachments.c.record == kit.records()[0].id)
            .values(content=b"rot" * 9)
        )
        ledger.db.execute(schema.records.update().where(schema.records.c.sequence == 5).values(content=None))
        faults = verify(ledger, {"a": kit.store.keys.public_key}).faults
    assert [fault[:10] for fault in faults] == ["a record 1", "a record 5"]


def test_a_full_disk_refuses_loudly_and_deletes_nothing(incident, monkeypatch):
    kit = incident.kit("a")
    kit.visit("PM-1", 1)
    before = kit.records()
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(10**9, 10**9, 1000))
        report = kit.visit("PM-2", 2)
    assert (report.signal, "disk is full" in report.lines[0]) == (Signal.FAULT, True)

    # And when SQLite itself runs out of room in the middle of the write.
    sa.event.listen(kit.store.database._engine, "checkout", lambda raw, *_: raw.execute("PRAGMA max_page_count=1"))
    report = kit.visit("PM-2", 2)
    assert (report.signal, "disk is full" in report.lines[0]) == (Signal.FAULT, True)
    assert (kit.records(), len(kit.recorder.known)) == (before, 1)


def test_the_migrations_build_the_schema_that_the_code_expects(either_database):
    assert audit.name in schema.metadata.tables
    with either_database.store.reading() as ledger:
        assert compare_metadata(MigrationContext.configure(ledger.db), schema.metadata) == []


def test_a_store_from_a_later_release_is_refused(tmp_path):
    Database(tmp_path / "later.db").close()
    with sqlite3.connect(tmp_path / "later.db") as later:
        later.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(StorageError, match="later release"):
        Database(tmp_path / "later.db")


def test_a_restore_never_overwrites_records(incident, tmp_path):
    kit = incident.kit("a")
    kit.visit("PM-1", 1)
    backups.back_up(kit.store, tmp_path / "backup")
    with pytest.raises(StorageError, match="holds records already"):
        backups.restore(kit.store, tmp_path / "backup")
    with pytest.raises(StorageError, match="belongs to a"):
        backups.restore(incident.store, tmp_path / "backup")
