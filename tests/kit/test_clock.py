import os
import pty
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pynmea2
import pytest

from edgeiris.kit.clock import Clock
from edgeiris.kit.config import ReaderConfig, SensorConfig
from edgeiris.kit.console.control import Command
from edgeiris.kit.daemon import Daemon
from edgeiris.kit.devices.mock import MockSensor
from edgeiris.kit.devices.readers import Gps
from edgeiris.kit.doctor import examine
from edgeiris.kit.rehearsal import drawn, rehearse
from edgeiris.records import times
from tests.incident import Incident, Kit
from tests.support import eventually, run, running

NOON = datetime(2027, 1, 9, 12, tzinfo=UTC).timestamp()
HOUR, ROLLOVER = 3600, 1024 * 7 * 86400


class Pi:
    """Its own clock is the one that it saved some days ago."""

    def __init__(self, monkeypatch):
        self.uptime, self.synchronised = 100.0, False
        monkeypatch.setattr(times, "uptime", lambda: self.uptime)
        monkeypatch.setattr(times, "is_synchronised", lambda: self.synchronised)


@pytest.fixture
def pi(monkeypatch):
    return Pi(monkeypatch)


@pytest.fixture
def drill(tmp_path):
    with Incident(tmp_path, exercise=True) as drill:
        drill.kit_config = drill.config("a", sensor=SensorConfig("mock"))
        yield drill


@contextmanager
def switched_on(drill):
    with Daemon(drill.kit_config) as daemon, running(daemon):
        yield daemon


def take_in(daemon, body):
    rehearse(daemon, [drawn(body, MockSensor(0))])


def dated(sheet):
    return [(visit.when and visit.when.timestamp(), visit.clock) for visit in sheet.visits]


def on_the_phone(daemon, body):
    return dated(daemon.execute(Command(case=body)).case)


def fix_at(unix_seconds):
    moment = datetime.fromtimestamp(unix_seconds, UTC)
    fields = f"{moment:%H%M%S}", "A", "4807.038", "N", "01131.000", "E", "0", "0", f"{moment:%d%m%y}", "", ""
    return str(pynmea2.RMC("GP", "RMC", fields))


def test_work_done_before_the_time_was_known_is_dated_afterwards_everywhere(drill, pi, tmp_path):
    with switched_on(drill) as daemon:
        take_in(daemon, "PM-1")
        assert on_the_phone(daemon, "PM-1") == [(None, "no clock")]
        pi.uptime += 20 * HOUR
        daemon.execute(Command(time=NOON))
        right = [(NOON - 20 * HOUR, "a phone's clock")]
        eventually(lambda: on_the_phone(daemon, "PM-1") == right)
    kit, other = Kit(drill.kit_config), drill.kit("b")
    drill.sync(kit, other), kit.close()
    assert dated(drill.sheet("PM-1")) == dated(other.sheet("PM-1")) == right
    assert (
        "2027-01-08 16:00 UTC by a phone's clock" in run("gallery", "case", "PM-1", "--dir", drill.gallery.path).stdout
    )
    run("gallery", "export", tmp_path / "out", "--dir", drill.gallery.path)
    assert "2027-01-08" in next((tmp_path / "out").glob("*.csv")).read_text()


def test_a_wrong_phone_is_put_right_by_the_network_and_agreement_signs_nothing(drill, pi):
    with switched_on(drill) as daemon:
        daemon.execute(Command(time=NOON + 500 * HOUR))
        take_in(daemon, "PM-1")
        pi.synchronised = True
        eventually(lambda: on_the_phone(daemon, "PM-1")[0][1] == "network time")
        assert on_the_phone(daemon, "PM-1")[0][0] == pytest.approx(time.time(), abs=60)
        take_in(daemon, "PM-2")
    with switched_on(drill) as daemon:
        take_in(daemon, "PM-3")
        with daemon.store.reading() as ledger:
            assert [r.event.body for r in ledger.select() if r.header.kind == "timecorrection"] == ["PM-1"]


def test_the_time_outlasts_the_daemon_but_not_the_boot(drill, pi, monkeypatch):
    with switched_on(drill) as daemon:
        daemon.execute(Command(time=NOON))
        eventually(lambda: daemon.recorder.recall("clock"))
    with switched_on(drill) as daemon:
        assert daemon.execute(Command()).unix_seconds == NOON
    monkeypatch.setattr(times, "boot", lambda: "0000beef")
    with switched_on(drill) as daemon:
        take_in(daemon, "PM-1")
        finding = next(finding for finding in examine(drill.kit_config, 0.1) if finding.check == "clock")
        assert (finding.ok, "phone page" in finding.message) == (False, True)
    monkeypatch.setattr(times, "boot", lambda: "0001beef")
    with switched_on(drill) as daemon:
        daemon.execute(Command(time=NOON))
        take_in(daemon, "PM-2")
        assert on_the_phone(daemon, "PM-1") + on_the_phone(daemon, "PM-2") == [
            (None, "no clock"),
            (NOON, "a phone's clock"),
        ]


@pytest.mark.parametrize("absurd", [0, 1.5e9, -1, 1e300])
def test_a_phone_with_an_absurd_date_is_refused(drill, pi, absurd):
    with Daemon(drill.kit_config) as daemon:
        state = daemon.execute(Command(time=absurd))
    assert (state.clock, "set the phone's clock" in state.refusal) == ("unset", True)


@pytest.mark.parametrize(("error", "source"), [(0, "gps"), (-ROLLOVER, "phone"), (ROLLOVER, "phone")])
def test_a_gps_that_has_lost_count_of_its_weeks_gives_only_the_place(pi, error, source):
    gps = Gps(clock := Clock())
    clock.set_from_phone(NOON)
    gps.read(fix_at(NOON + error))
    assert (gps.whereabouts().time, gps.whereabouts().place[0]) == ((NOON, source), pytest.approx(48.1173))
    pi.synchronised = True
    assert clock.now().source == "network"


def test_one_wild_fix_moves_no_time(pi):
    gps = Gps(clock := Clock())
    for seconds in (NOON, NOON + 9000 * HOUR, NOON):
        gps.read(fix_at(seconds))
        assert clock.now() == (NOON, "gps")
    for _ in range(5):
        gps.read(fix_at(NOON + HOUR))
    assert clock.now() == (NOON + HOUR, "gps")


def test_a_slow_phone_cannot_make_a_body_seem_fresh(drill, pi):
    disaster = datetime.fromtimestamp(NOON - 5 * HOUR, UTC)
    with Daemon(drill.config("b", disaster_time=disaster)) as daemon:
        daemon.execute(Command(time=NOON))
        assert daemon.execute(Command("tag", "PM-1")).hours_since_death is None


def test_a_gps_that_gives_no_time_says_why_and_is_never_taken_for_a_reader(drill, pi):
    (gps, gps_port), (reader, reader_port) = pty.openpty(), pty.openpty()
    ports = {"gps": ReaderConfig(os.ttyname(gps_port)), "barcode": ReaderConfig(os.ttyname(reader_port))}
    with Daemon(drill.config("b", **ports)) as daemon:

        def after(end, line):
            os.write(end, f"{line}\r\n".encode())
            return " ".join(daemon.execute(Command()).failures.values()) or "all is well"

        for line, told in (
            ("~x~", "check its `baud`"),
            ("$GPRMC,,V,,,,,,,,,,N*53", "no fix yet"),
            (fix_at(NOON - ROLLOVER), "lost count"),
            (fix_at(NOON), "all is well"),
        ):
            eventually(lambda line=line, told=told: told in after(gps, line))
        eventually(lambda: "a GPS is on its port" in after(reader, fix_at(NOON)))
        assert daemon.execute(Command()).body is None
    for end in (gps, gps_port, reader, reader_port):
        os.close(end)
