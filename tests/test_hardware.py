"""The real daemon and ctypes binding, against a compiled stand-in, pseudo-terminals and mock pins.

With `--irishield LIBRARY` the same tests use a real camera. A person then shows it eyes and pulls its cable as
asked, and the tests that need the library itself to misbehave are skipped.
"""

import os
import pty
import subprocess
import threading
import tty
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import Mock

import cv2
import msgspec
import numpy as np
import pytest
from gpiozero.pins.mock import MockFactory, MockPWMPin

from edgeiris.errors import SensorError
from edgeiris.images import decode_image
from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.config import PanelConfig, ReaderConfig, SensorConfig
from edgeiris.kit.daemon import Daemon
from edgeiris.kit.devices.irishield.sensor import IriShield
from edgeiris.kit.devices.sensor import Aim
from edgeiris.kit.devices.v4l2 import VideoCamera
from edgeiris.kit.doctor import examine
from tests.support import eventually, eye, program, running

PANEL = PanelConfig(fitted=True)
FIX = b"$GPRMC,120000.00,A,4807.038,N,01131.000,W,0.0,0.0,030127,,,A*4A\r\n"


class MockCamera:
    def __init__(self, folder, library):
        self.folder, self.library, self.resets = folder, str(library), 0
        self.fault("")
        self.show(1)

    def put(self, name, content=b""):
        (self.folder / "draft").write_bytes(content)
        (self.folder / "draft").replace(self.folder / name)

    def show(self, identity, seed=0, side="right"):
        pixels = eye(identity, seed) if identity else np.full((480, 640), 90, np.uint8)
        self.put(side, pixels.tobytes())
        self.put("stream.jpg", cv2.imencode(".jpg", pixels)[1].tobytes())
        return pixels

    def fault(self, word):
        self.put("fault", word.encode())

    def calls(self, name):
        lines = (line.split() for line in (self.folder / "calls").read_text().splitlines())
        return [int(value) for call, value in lines if call == name]

    def occupied(self):
        return (self.folder / "fault").read_text() != "unplugged"

    def reset(self):
        self.resets += 1


class RealCamera:
    def __init__(self, library, ask):
        self.library, self._ask = library, ask

    def show(self, identity, seed=0, side="right"):
        self._ask(f"Hold the camera to eye {identity}" if identity else "Point the camera at a wall")

    def fault(self, word):
        if word not in {"", "unplugged"}:
            pytest.skip("a real library cannot be made to do this")
        self._ask("Unplug the camera" if word else "Plug the camera in")

    def __getattr__(self, name):
        pytest.skip("this needs the stand-in")


@pytest.fixture(scope="module", params=["old", "new"])
def library(request, tmp_path_factory):
    if real := request.config.getoption("--irishield"):
        return real if request.param == "old" else pytest.skip("there is one real library")
    built, source = (
        tmp_path_factory.mktemp("library") / f"{request.param}.so",
        Path(__file__).parent / "irishield/mock_library.c",
    )
    subprocess.run(
        [program("cc"), "-shared", "-fPIC", f"-D{request.param.upper()}_ABI", "-o", built, source], check=True
    )
    return built


@pytest.fixture
def camera(library, tmp_path, monkeypatch, request, capsys):
    def ask(what):
        with capsys.disabled(), open("/dev/tty") as person:
            print(f"\n{what}, then press Enter", flush=True)
            person.readline()

    if request.config.getoption("--irishield"):
        return RealCamera(library, ask)
    monkeypatch.setenv("MOCK_IRISHIELD", str(tmp_path))
    return MockCamera(tmp_path, library)


class Bench(ExitStack):
    """A running kit, with a person's hands on it."""

    def __init__(self, incident, camera, **settings):
        super().__init__()
        mock = isinstance(camera, MockCamera)
        quick = {"burst_seconds": 0.4, "hang_seconds": 2, "settle_seconds": 0.2} if mock else {}
        sensor = SensorConfig(**{"library": camera.library, **quick, **settings})
        (self.barcode, barcode), (self.gps, gps) = self._terminal(), self._terminal()
        disaster = datetime(2027, 1, 3, tzinfo=UTC)
        self.config = incident.config("a", sensor=sensor, barcode=barcode, gps=gps, panel=PANEL, disaster_time=disaster)
        self.pins, self.reports = MockFactory(pin_class=MockPWMPin), []
        self.daemon = self.enter_context(Daemon(self.config, IriShield(sensor, camera if mock else None), self.pins))
        self.daemon.round.listeners.append(self.reports.append)
        self.enter_context(running(self.daemon))

    def _terminal(self):
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        for end in (ours, theirs):
            self.callback(os.close, end)
        return ours, ReaderConfig(os.ttyname(theirs))

    @property
    def now(self):
        return self.daemon.round.progress()

    def scan(self, text, until):
        """The port may not be open yet, and opening it drops what was waiting."""
        eventually(lambda: until() or (os.write(self.barcode, text.encode() + b"\r\n") and threading.Event().wait(0.3)))

    def start(self, body):
        self.scan(body, lambda: self.now.body == body)

    def press(self):
        button = self.pins.pin(PANEL.button)
        button.drive_low(), button.drive_high()

    def capture(self):
        self.press()
        eventually(lambda: not self.now.capturing)

    def body(self, camera, number, right, left, seed=0):
        camera.show(right, seed), self.start(number), self.capture()
        camera.show(left, seed)
        self.fresh_view(), self.capture()
        return self.now.report.signal

    def fresh_view(self):
        for _ in range(2):
            eventually(lambda old=self.now.view: self.now.view not in (None, old))

    def lights(self):
        return {name for name in ("green", "amber", "red") if self.pins.pin(getattr(PANEL, name)).state}

    def captures(self):
        with self.daemon.store.reading() as ledger:
            found = [record for record in ledger.select() if record.header.kind == "capture"]
            return [(record.details, decode_image(ledger.attachment(record.id))) for record in found]

    def faults(self):
        return " ".join(report.lines[0] for report in self.reports if report.signal is Signal.FAULT)


def test_an_intake_and_its_checks_need_no_screen(incident, camera):
    with Bench(incident, camera) as bench:
        eventually(lambda: os.write(bench.gps, FIX) and bench.daemon.round._whereabouts().place)
        assert bench.body(camera, "PM-33-000123", 1, 2) is Signal.TAKEN_IN
        assert (bench.now.body, bench.lights()) == (None, {"green", "amber"})
        bench.scan("EI:RELEASE", lambda: bench.now.purpose == "release")
        assert (bench.body(camera, "PM-33-000123", 1, 2, seed=1), bench.lights()) == (Signal.PASS, {"green"})
        eventually(lambda: bench.pins.pin(PANEL.buzzer).frequency == Signal.PASS.value.tune[-1][0])
        assert (bench.body(camera, "PM-33-000123", 3, 4), bench.lights()) == (Signal.ALARM, {"red"})
        details, _ = bench.captures()[0]
    assert details.place == pytest.approx((48.1173, -11.5167), abs=1e-4)
    assert (details.stamp.source, details.event.hours_since_death, details.event.spectrum) == ("gps", 13, "nir")
    assert (details.event.side, details.event.lossy, details.event.simulated) == ("right", False, False)


@pytest.mark.parametrize(
    ("fault", "told"),
    [("unplugged", "plug the camera in"), ("hang", "hung"), ("crash", "crashed"), ("short", "IMAGE_CORRUPTED")],
)
def test_the_daemon_recovers_by_itself_and_loses_nothing(incident, camera, fault, told):
    with Bench(incident, camera) as bench:
        camera.show(1), bench.start("PM-1"), bench.capture()
        camera.fault(fault)
        eventually(lambda: told in bench.faults())
        bench.press()  # The left eye is asked for while the camera is out.
        shown = camera.show(2)
        camera.fault("")
        eventually(lambda: bench.now.body is None)
        assert bench.now.report.signal is Signal.TAKEN_IN
        captures = bench.captures()
    assert [details.event.side for details, _ in captures] == ["right", "left"]
    assert shown is None or np.array_equal(captures[1][1], shown)


def test_frames_from_before_an_unplugging_are_kept(incident, camera):
    with Bench(incident, camera, burst_seconds=5) as bench:
        camera.show(1), bench.start("PM-1"), bench.press(), bench.fresh_view()
        camera.fault("unplugged")
        assert eventually(bench.captures)[0][0].event.template
        camera.fault("")


def test_the_recovery_ladder_is_climbed_in_order(incident, camera):
    with Bench(incident, camera) as bench:
        bench.start("PM-1"), bench.fresh_view()
        camera.fault("io")
        eventually(lambda: camera.resets)
        assert camera.calls("Recovery")[:3] == [1, 3, 4]
        camera.fault("")
        bench.fresh_view()


def test_an_eye_that_never_qualifies_is_still_saved(incident, camera):
    with Bench(incident, camera, burst_seconds=600) as bench:
        camera.show(None), bench.start("PM-1"), bench.press(), bench.fresh_view()
        bench.capture()  # The second press forces it.
        assert (bench.now.report.signal, bench.now.side, bench.lights()) == (Signal.RETAKE, "right", {"amber"})
        assert [details.event.template for details, _ in bench.captures()] == [None]
        bench.pins.pin(PANEL.button).drive_low()  # Held down, to move on.
        eventually(lambda: bench.now.side == "left")


def test_a_missing_library_is_named_and_picked_up_when_it_comes(incident, camera, tmp_path):
    with Bench(incident, camera, library=str(tmp_path / "late.so")) as bench:
        bench.start("PM-1")
        eventually(lambda: "cannot load the camera's library" in bench.faults())
        (tmp_path / "late.so").symlink_to(camera.library)
        bench.fresh_view()


def test_a_binocular_camera_gives_the_eye_that_is_asked_for(incident, camera):
    camera.put("binocular"), camera.show(1), camera.show(2, side="left")
    with Bench(incident, camera) as bench:
        bench.start("PM-1"), bench.capture(), bench.capture()
        assert np.array_equal([pixels for _, pixels in bench.captures()], [eye(1), eye(2)])
    assert (set(camera.calls("Start")), camera.calls("Scale"), camera.calls("Close")) == ({1, 2}, [1], [0])


def test_uart_stream_frames_are_lossy_and_the_cameras_raw_result_is_preferred(incident, camera):
    with Bench(incident, camera, path="/dev/ttyMOCK", baud=460800, burst_seconds=1.5) as bench:
        bench.start("PM-1"), bench.capture()
        camera.put("accepts"), camera.show(2), bench.fresh_view(), bench.capture()
        (stream, _), (result, pixels) = bench.captures()
    assert (stream.event.lossy, result.event.lossy, result.event.source) == (True, False, "IriShield SN0042 result")
    assert np.array_equal(pixels, eye(2))
    assert (camera.calls("Open"), camera.calls("Baud")) == ([2], [460800])


@pytest.mark.parametrize("switch", ["accepts", "one-eye"])
def test_the_camera_gives_a_second_opinion(incident, camera, switch):
    camera.put("accepts"), camera.put(switch)
    with Bench(incident, camera, burst_seconds=30) as bench:
        bench.body(camera, "PM-1", 1, 2)
        bench.scan("ei:transfer", lambda: bench.now.purpose == "transfer")
        bench.body(camera, "PM-1", 1, 2)
        assert "the camera's own matcher says: match (0.50)" in bench.now.report.lines


def test_the_doctor_reports_first_contact(incident, camera):
    config = incident.config("a", sensor=SensorConfig(library=camera.library))
    findings = {finding.check: finding for finding in examine(config, 1)}
    assert {name for name, finding in findings.items() if not finding.ok} - {"swap"} == {"broker", "clock"}
    assert "carry bundles" in findings["broker"].message
    assert findings["camera"].facts["shapes"] == [(480, 640)]
    camera.put("locked")
    *_, finding = examine(config, 0.5)
    assert (finding.ok, finding.facts["abi"], finding.facts["serial"]) == (False, Path(camera.library).stem, "SN0042")
    assert msgspec.json.encode(finding)


@pytest.mark.parametrize("error", [ImportError("no lgpio"), type("error", (Exception,), {})("can not open gpiochip")])
def test_a_panel_that_fails_is_reported_and_captures_go_on(incident, camera, monkeypatch, caplog, error):
    monkeypatch.setattr(MockFactory, "pin", Mock(side_effect=error))
    with Bench(incident, camera) as bench:
        assert bench.now.report.signal is Signal.FAULT
        assert f"cannot use the GPIO pins ({error})" in caplog.text
        bench.start("PM-1"), bench.daemon.round.act("capture")
        assert eventually(bench.captures)[0][0].event.template


def test_a_video_camera_gives_its_red_channel_and_says_when_it_is_gone(tmp_path):
    writer = cv2.VideoWriter(
        str(tmp_path / "clip.avi"), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), 30, (640, 480)
    )
    writer.write(np.dstack([eye(1) // 2, eye(1) // 2, eye(1)])), writer.release()
    video = VideoCamera(str(tmp_path / "clip.avi"), "visible", cv2.CAP_OPENCV_MJPEG)
    frame = video.read(Aim("PM-1", "right"))
    assert (frame.lossy, frame.spectrum, np.abs(frame.pixels - eye(1).astype(int)).mean() < 3) == (
        True,
        "visible",
        True,
    )
    with pytest.raises(SensorError, match="no picture"):
        video.read(Aim("PM-1", "right"))
