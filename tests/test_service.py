import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
from contextlib import closing

import pytest

from edgeiris.kit.status import status
from tests.incident import Incident
from tests.support import EDGEIRIS, ROOT, process, program, refusal, run, run_json

UNITS = sorted((ROOT / "systemd").glob("*.service"))


def test_there_is_a_unit_for_each_daemon():
    assert [unit.stem for unit in UNITS] == ["edgeiris-broker", "edgeiris-gallery", "edgeiris-kit", "edgeiris-upgrade"]


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.stem)
def test_a_unit_is_valid_and_hardened(unit, tmp_path):
    analyze, copy = program("systemd-analyze"), tmp_path / unit.name
    copy.write_text(re.sub(r"(?<=ExecStart=)\S+", "/bin/true", unit.read_text()))  # It checks that the program exists.
    checked = subprocess.run([analyze, "verify", copy], capture_output=True, text=True, check=True)
    assert unit.name not in checked.stderr
    told = subprocess.check_output([analyze, "security", "--offline=true", "--threshold=25", copy], text=True)
    assert float(re.search(rf"exposure level for {unit.name}: (\S+)", told)[1]) <= 2.5


@pytest.mark.parametrize("side", ["kit", "gallery"])
def test_a_daemon_reports_ready_feeds_the_watchdog_and_stops_cleanly(tmp_path, side):
    with Incident(tmp_path, exercise=True) as drill, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path}"[:100])
        systemd.settimeout(120)
        config = drill.config("a")
        where = ["--token", config.token, "--data", config.data] if side == "kit" else ["--dir", drill.gallery.path]
        environment = os.environ | {"NOTIFY_SOCKET": f"@{tmp_path}"[:100], "WATCHDOG_USEC": "400000"}
        with process(*EDGEIRIS, side, "run", *where, env=environment) as daemon:
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            daemon.terminate()
            assert daemon.wait(60) == 0


def test_the_journal_gets_no_body_number_even_with_the_phone_pages_port_taken(tmp_path):
    with Incident(tmp_path, exercise=True) as drill, socket.create_server(("127.0.0.1", 0)) as taken:
        config = drill.config("a")
        (settings := tmp_path / "kit.toml").write_text(f"[console]\nport = {taken.getsockname()[1]}")
        command = "kit", "run", "--config", settings, "--token", config.token, "--data", config.data, "--mock", 0
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with process(*EDGEIRIS, *command, env=os.environ | {"NOTIFY_SOCKET": "@nobody"}, **options) as daemon:
            journal = daemon.stdout.readline() + daemon.stdout.readline()
            run("kit", "capture", "PM-0042", "--data", config.data, input="\n\n")
            daemon.terminate()
            journal += daemon.stdout.read()
    assert ("cannot listen" in journal, "Taken in" in journal, "PM-0042" in journal) == (True, True, False)


def test_a_token_whose_path_cannot_be_reached_is_asked_for(tmp_path):
    assert "plug it in" in refusal("kit", "status", "--token", "x" * 300, "--data", tmp_path)


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_nothing_that_was_called_saved_is_lost_when_the_daemon_is_stopped(tmp_path, how):
    with Incident(tmp_path, exercise=True) as drill:
        config = drill.config("a")
        where = ["--token", config.token, "--data", config.data]
        with process(*EDGEIRIS, "kit", "run", *where, "--mock", 1000, stdout=subprocess.PIPE, text=True) as daemon:
            said = [daemon.stdout.readline() for _ in range(10)]
            getattr(daemon, how)()
            said += daemon.stdout
        saved = set(re.findall(r"record ([0-9a-f]{24})", "".join(said)))
        with closing(config.open_store()) as store, store.reading() as ledger:
            assert saved and all(ledger.attachment(record) for record in saved)  # noqa: PT018
            assert status(store).unsent.templates >= len(saved)
        verified = run_json("kit", "verify", *where)
        assert (verified["sound"], verified["images"] >= len(saved)) == (True, True)


@pytest.mark.slow
def test_the_installer_lays_out_a_kit_from_wheels_and_keeps_its_settings_on_upgrade(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "dist", "tools")
    )
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source], check=True)
    root, install = tmp_path / "root", [source / "systemd/install.sh", "kit", "--wheels", tmp_path]
    environment = os.environ | {"DESTDIR": str(root), "PIP_NO_DEPS": "1", "PYTHONPATH": ""}
    (root / "etc").mkdir(parents=True)
    (tmp_path / "other-disk").mkdir(), (root / "opt").symlink_to(tmp_path / "other-disk")
    (root / "etc/fstab").write_text("/dev/root / ext4 defaults 0 1")
    for old in ("opt/edgeiris/bin/edgeiris", "etc/systemd/system/edgeiris-kit.service"):  # As 0.1.0 laid them out.
        (root / old).parent.mkdir(parents=True), (root / old).write_text("0.1.0")
    told = subprocess.check_output(install, env=environment, text=True)
    assert [file.read_text() for file in root.glob("opt/edgeiris/releases/first/*/*")] == ["0.1.0"] * 2
    (settings := root / "etc/edgeiris/kit.toml").write_text('link = "satellite"')
    subprocess.run(install, env=environment, check=True)

    access_point = root / "etc/NetworkManager/system-connections/edgeiris.nmconnection"
    assert re.search("psk=(.{16})\n", access_point.read_text())[1] in told
    assert len(list((root / "opt/edgeiris/releases").iterdir())) == 2
    assert access_point.stat().st_mode & 0o777 == 0o600
    assert settings.read_text() == 'link = "satellite"'
    assert [line.split()[0] for line in (root / "etc/fstab").read_text().splitlines()] == [
        "/dev/root",
        "LABEL=EI-TOKEN",
    ]
    for slip, cause in (([install[0], "gallery"], "is a kit"), ([*install[:3], root], "not a folder that")):
        assert cause in subprocess.run(slip, env=environment, capture_output=True, text=True, check=False).stderr
    access_point.unlink()
    for options in (["--no-access-point"], []):
        subprocess.run([*install, *options], env=environment, check=True)
    assert not access_point.exists()
    units = {unit.name: unit.read_text() for unit in (root / "etc/systemd/system").glob("edgeiris*")}
    assert units == {"edgeiris-kit.service": (source / "systemd/edgeiris-kit.service").read_text()}
    borrowing = os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")}  # It was installed without dependencies.
    shown = subprocess.check_output([root / "opt/edgeiris/bin/edgeiris", "kit", "--help"], env=borrowing, text=True)
    assert "Run and operate a field kit" in shown
