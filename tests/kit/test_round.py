import io
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edgeiris.errors import EdgeIrisError
from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.capture.viewfinder import Burst, View
from edgeiris.kit.config import SensorConfig, load_config
from edgeiris.kit.console.terminal import Terminal
from edgeiris.kit.daemon import Daemon
from edgeiris.records.events import MissingEye
from tests.incident import Incident
from tests.support import ROOT, eventually, eye, refusal, run, run_json, running, view


@pytest.fixture
def kit(incident):
    made = incident.kit("a")
    made.visit("PM-1", 1, 2)
    return made


def events(kit, kind):
    return [record.event for record in kit.records() if record.header.kind == kind]


@pytest.mark.parametrize(
    ("body", "eyes", "hours", "signal"),
    [
        ("PM-1", (1, 2), 10, Signal.PASS),
        ("PM-1", (2, 1), None, Signal.PASS),
        ("PM-1", (None, 2), 10, Signal.PASS),
        ("PM-1", (5, 6), 10, Signal.ALARM),
        ("PM-1", (5, 6), None, Signal.INCONCLUSIVE),
        ("PM-1", (3, None), 10, Signal.INCONCLUSIVE),
        ("PM-1", (None, None), 10, Signal.INCONCLUSIVE),
        ("PM-01", (3, 4), 10, Signal.UNKNOWN),
        ("pm-1", (5, 6), 10, Signal.ALARM),
        ("PM-2", (1, None), 10, Signal.ALARM),
    ],
)
def test_a_check_passes_only_when_it_should(kit, body, eyes, hours, signal):
    assert kit.visit(body, *eyes, seed=1, purpose="release", hours=hours).signal is signal


def test_repeating_a_failed_check_does_not_pass_it(kit):
    for seed in (0, 1):
        assert kit.visit("PM-1", 3, 4, seed=seed, purpose="release", hours=None).signal is Signal.INCONCLUSIVE
        assert kit.visit("PM-9", 5, 6, seed=seed, purpose="release").signal is Signal.UNKNOWN


def test_nothing_else_looks_or_sounds_like_a_pass():
    cues = [signal.value for signal in Signal]
    assert len({cue.tune for cue in cues}) == len(cues)
    assert [cue for cue in cues if cue.lights == ("green",)] == [Signal.PASS.value]
    assert [cue for cue in cues if cue.tune[-1][0] > cue.tune[0][0]] == [Signal.PASS.value]


def test_one_iris_under_two_numbers_is_told_at_the_first_eye(kit):
    kit.round.scan("PM-2")
    report = kit.show(1, 1).report
    assert (report.signal, report.lines[0]) == (Signal.ALARM, "this iris is on file as 'PM-1'")


def test_the_number_and_hours_clear_after_each_body(kit):
    for text in (" Ünter/#+ 7 ", "EI:HOURS:12.5", "EI:OPERATOR:team b"):
        kit.round.scan(text)
    kit.show(3)
    assert kit.show(4).body is None
    kit.round.act("capture")
    assert kit.round.progress().report.lines == ("scan a tag first",)
    kit.round.scan("PM-3"), kit.show(5)
    assert [(e.body, e.hours_since_death) for e in events(kit, "capture")[2:]] == [(" Ünter/#+ 7 ", 12.5)] * 2 + [
        ("PM-3", None)
    ]
    assert kit.records()[-1].details.operator == "team b"


def test_a_frame_of_the_last_eye_is_not_taken_for_the_next(kit):
    kit.round.scan("PM-2")
    stale = kit.round.aim
    kit.show(3)
    kit.round.offer(stale, replace(view(4), frame=replace(view(4).frame, still=True)))
    assert len(events(kit, "capture")) == 3
    progress = kit.show(3, 1)
    assert (progress.side, "same eye again" in progress.report.lines[0]) == ("left", True)


def test_a_misscanned_tag_is_voided_everywhere(incident, kit):
    other = incident.kit("b")
    kit.visit("PM-WRONG", 3, 4)
    incident.exchange(kit), incident.exchange(other)
    kit.round.scan("EI:VOID")
    assert kit.visit("PM-2", 3, 4, seed=1).signal is Signal.TAKEN_IN
    incident.exchange(kit), incident.exchange(other)
    kit.close(), kit.start()
    assert (len(kit.recorder.known), len(other.recorder.known)) == (4, 4)
    assert (incident.status().captures, incident.status().alerts) == (6, [])


def test_missing_eyes_are_recorded_with_their_reasons(kit):
    for text in ("PM-2", "EI:MISSING:destroyed", "EI:NEXT"):
        kit.round.scan(text)
    visit = events(kit, "custody")[-1].visit
    assert events(kit, "missingeye") == [
        MissingEye("PM-2", "right", visit, "destroyed"),
        MissingEye("PM-2", "left", visit, "not captured"),
    ]
    assert kit.round.progress().report.signal is Signal.NO_IRIS


@pytest.mark.parametrize("text", [" ", "x" * 101, "a\0b", "PM-\udcff", "EI:DANCE", "EI:HOURS:3", "EI:FINISH"])
def test_a_bad_scan_is_refused_and_starts_nothing(kit, text):
    kit.round.scan(text)
    assert (kit.round.progress().report.signal, kit.round.aim) == (Signal.FAULT, None)


@pytest.mark.parametrize(
    "text", ["PM-3", "EI:HOURS:soon", "EI:HOURS:-1", "EI:HOURS:1,200", "EI:REFILE:PM-3", "EI:TRANSFER"]
)
def test_a_body_in_hand_is_not_disturbed(kit, text):
    kit.round.scan("PM-2"), kit.show(3), kit.round.scan(text)
    progress = kit.round.progress()
    assert (progress.report.signal, progress.body, progress.side, progress.purpose) == (
        Signal.FAULT,
        "PM-2",
        "left",
        "intake",
    )


def test_a_burst_keeps_its_sharpest_frame():
    frames = [replace(view(1).frame, pixels=cv2.GaussianBlur(eye(1), (0, 0), blur)) for blur in (4, 3, 5, 40)]
    burst = Burst(4)
    for now, frame in enumerate(frames):
        burst.offer(View.of(frame), now)
    assert (burst.choice(3.9), burst.choice(4).frame) == (None, frames[1])


def test_a_watched_folder_takes_only_new_photographs_and_keeps_them_whole(incident, tmp_path):
    (folder := tmp_path / "photographs").mkdir()
    photograph = cv2.imencode(".jpg", np.dstack([eye(1) // 3, eye(1) // 2, eye(1)]))[1].tobytes()
    (folder / "last body.jpg").write_bytes(photograph + b"\0")
    with (
        Daemon(incident.config("a", sensor=SensorConfig("folder", str(folder), spectrum="visible"))) as kit,
        running(kit),
    ):
        kit.round.scan("PM-1")
        eventually(lambda: kit._sensor._taken)
        (folder / "empty.jpg").touch()
        eventually(lambda: "empty.jpg is empty" in kit.round.progress().report.lines[0])
        (folder / "Jane Doe.jpg").write_bytes(photograph)
        eventually(lambda: kit.round.progress().side == "left")
        with kit.store.reading() as ledger:
            (record,) = (record for record in ledger.select() if record.header.kind == "capture")
            assert (ledger.attachment(record.id), record.event.spectrum, record.event.lossy) == (
                photograph,
                "visible",
                True,
            )
        assert b"Jane" not in record.content


def test_the_terminal_does_an_intake_and_a_check(tmp_path):
    with (
        Incident(tmp_path, exercise=True) as drill,
        Daemon(config := drill.config("a", sensor=SensorConfig("mock", burst_seconds=0.2))) as kit,
        running(kit),
    ):
        assert "Taken in" in run("kit", "capture", "PM-1", "--hours", "6", "--data", config.data, input="\n\n").stdout
        said = []
        assert Terminal(config.control_socket, said.append).work(io.StringIO("\n\n"), "PM-1", "release", None)
        assert said[-1].startswith("Consistent")
        assert not Terminal(config.control_socket, said.append).work(
            io.StringIO("\nEI:NEXT\n"), "PM-2", "release", None
        )
        assert not Terminal(config.control_socket, said.append).work(io.StringIO("PM-1\n\n\n"), "PM-3", "release", None)
        assert (said[-1][:10], said[-1][-6:]) == ("Consistent", "[PM-1]")
        with pytest.raises(EdgeIrisError, match="running on"), Daemon(config):
            pass


def test_the_terminal_shows_and_mends_a_case_with_no_link(tmp_path):
    with (
        Incident(tmp_path, exercise=True) as drill,
        Daemon(config := drill.config("a", sensor=SensorConfig("mock", burst_seconds=0.2), operator="lead")) as kit,
        running(kit),
    ):
        where = "--data", config.data
        run("kit", "capture", "PM-1", *where, input="\n\n")
        assert "intake: taken in" in run("kit", "case", "pm-1", *where).stdout
        assert run_json("kit", "mend", "hours", "PM-1", "30", *where)["hours_since_death"] == 30
        assert "give the reason" in refusal("kit", "mend", "release", "PM-1", "the family", *where)
        assert "not on this kit" in refusal("kit", "mend", "void", "PM-2", *where)
        told = run("kit", "capture", "PM-1", *where, input="EI:RELEASE-ON:teeth\nthe family\n", status=1).stdout
        assert told.splitlines()[-1].startswith("Released on other evidence: Released to the family")


def test_the_shipped_configuration_loads():
    assert load_config(ROOT / "systemd/kit.toml").console.port == 8443


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('tokn = "x"', "did you mean token"),
        ('[sensor]\nLibary = "x"', "did you mean sensor.library"),
        ("[wifi]", "the settings here are"),
        ('link = "lora"', "link"),
        ("link = ", "line 1|end of doc"),
        ("disaster_time = 2027-01-02T04:30:00", "timezone"),
    ],
)
def test_a_wrong_setting_is_an_error_with_a_suggestion(tmp_path, text, message):
    (tmp_path / "kit.toml").write_text(text)
    with pytest.raises(EdgeIrisError, match=message):
        load_config(tmp_path / "kit.toml")
