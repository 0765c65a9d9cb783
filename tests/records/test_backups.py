import resource
import sqlite3
from contextlib import closing
from unittest.mock import Mock

import msgspec
import pytest

from edgeiris.files import sole_holder
from edgeiris.gallery.admin.erasure import erase_case
from edgeiris.kit.daemon import Daemon
from edgeiris.records import backups
from tests.support import refusal, run, run_json


@pytest.fixture
def kit(incident):
    kit = incident.kit("a")
    kit.visit("PM-731901", 1, 2), kit.visit("PM-731902", 1, seed=1), incident.exchange(kit)
    return kit


def test_a_backup_shows_no_number_and_restores_every_table(incident, kit, tmp_path):
    before = incident.derived(), incident.queue()
    run("gallery", "backup", tmp_path / "backup", "--dir", incident.gallery.path)
    written = (tmp_path / "backup").read_bytes()
    assert (b"73190" in written, kit.records()[0].event.template[100:130] in written) == (False, False)
    incident.restore(tmp_path / "backup")
    assert (incident.derived(), incident.queue()) == before
    assert (len(before[1]), (tmp_path / "backup").read_bytes()) == (1, written)


def test_damaged_derived_rows_in_a_backup_are_made_again(incident, kit, tmp_path, caplog):
    before = incident.queue()
    backups.back_up(incident.store, tmp_path / "backup")
    with closing(sqlite3.connect(tmp_path / "backup")) as db, db:
        db.execute("UPDATE sealed_rows SET content = zeroblob(99) WHERE name = 'findings'")
    incident.restore(tmp_path / "backup")
    assert (incident.queue(), "rows of findings are damaged" in caplog.text) == (before, True)


def test_a_backup_that_meets_a_full_disk_or_ctrl_c_leaves_nothing(incident, kit, tmp_path, monkeypatch):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    (stick := tmp_path / "stick").mkdir()
    assert "stick/b" in refusal("gallery", "backup", stick / "b", "--dir", incident.gallery.path, preexec_fn=small_disk)
    monkeypatch.setattr(backups, "copy_tables", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        backups.back_up(incident.store, stick / "b")
    assert list(stick.iterdir()) == []


@pytest.mark.parametrize(("kept", "told"), [(0, "is empty"), (50, "damaged"), (300_000, "damaged")])
def test_an_empty_or_cut_backup_is_refused_and_left_as_it_is(incident, kit, tmp_path, kept, told):
    backups.back_up(incident.store, backup := tmp_path / "backup")
    backup.write_bytes(cut := backup.read_bytes()[:kept])
    incident.lose_database()
    assert told in refusal("gallery", "restore", backup, "--dir", incident.gallery.path)
    assert backup.read_bytes() == cut


def test_a_look_at_an_empty_gallery_with_an_erasure_on_file_does_not_bar_its_restore(incident, kit, tmp_path):
    backups.back_up(incident.store, tmp_path / "backup")
    erase_case(incident.gallery, incident.store, "PM-731902", "postmortem", "lead")
    incident.lose_database()
    where = "--dir", incident.gallery.path
    assert run_json("gallery", "status", *where)["bodies"] == 0
    run("gallery", "restore", tmp_path / "backup", *where)
    assert (run_json("gallery", "status", *where)["bodies"], run_json("gallery", "verify", *where)["sound"]) == (
        1,
        True,
    )


def test_nothing_is_restored_under_a_running_daemon(incident, kit, tmp_path):
    backups.back_up(kit.store, tmp_path / "backup")
    spare = msgspec.structs.replace(kit.config, data=str(tmp_path / "spare"))
    with Daemon(spare):
        told = refusal("kit", "restore", tmp_path / "backup", "-c", kit.settings_file(), "--data", spare.data)
    assert "the kit is running" in told
    with sole_holder(incident.gallery.matcher_lock):
        assert "is running" in refusal("gallery", "restore", tmp_path / "backup", "--dir", incident.gallery.path)
