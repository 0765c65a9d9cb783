import os
import pty
import struct
import subprocess
import sys
import types
from unittest.mock import Mock

import pytest
from gpiozero.pins.mock import MockFactory, MockPWMPin

from edgeiris.demo.broker import free_port
from edgeiris.errors import SensorError
from edgeiris.kit import doctor
from edgeiris.kit.config import ConsoleConfig, PanelConfig, ReaderConfig, SensorConfig
from edgeiris.kit.console.control import Command
from edgeiris.kit.daemon import Daemon
from edgeiris.kit.devices.irishield import interpreter
from edgeiris.kit.devices.irishield.sensor import IriShield
from edgeiris.kit.devices.panel import header_pins
from tests.incident import Incident
from tests.support import eventually, run, running


@pytest.fixture
def drill(tmp_path):
    with Incident(tmp_path, exercise=True) as drill:
        yield drill


def problems(config):
    return {f.check: f.message for f in doctor.examine(config, 0.1) if not f.ok and f.check not in {"clock", "swap"}}


def test_every_optional_part_fails_and_a_body_is_still_taken_in(drill, tmp_path):
    config = drill.config(
        "a",
        sensor=SensorConfig("mock", burst_seconds=0.1),
        panel=PanelConfig(fitted=True),
        barcode=ReaderConfig(str(tmp_path / "reader")),
        gps=ReaderConfig(str(tmp_path)),
        console=ConsoleConfig("no such host", free_port()),
    )
    parts = {"panel", "barcode reader", "GPS", "phone page"}
    assert set(problems(config)) == parts | {"broker"}
    with Daemon(config) as daemon, running(daemon):
        eventually(lambda: set(daemon.execute(Command()).failures) == parts)
        told = run("kit", "capture", "PM-1", "--data", config.data, input="\n\n").stdout
        assert ("Taken in" in told, "the barcode reader does not work: cannot read" in told) == (True, True)
        assert set(problems(config)) == parts | {"broker"}
        ours, theirs = pty.openpty()
        (tmp_path / "reader").symlink_to(os.ttyname(theirs))
        eventually(lambda: "barcode reader" not in daemon.execute(Command()).failures)
        os.close(ours), os.close(theirs)
        eventually(lambda: "barcode reader" in daemon.execute(Command()).failures)


def test_a_panel_that_fails_at_work_costs_no_capture(drill, monkeypatch):
    config = drill.config("a", sensor=SensorConfig("mock", burst_seconds=0.1), panel=PanelConfig(fitted=True))
    with Daemon(config, pins=MockFactory(pin_class=MockPWMPin)) as daemon, running(daemon):
        monkeypatch.setattr(MockPWMPin, "_set_state", Mock(side_effect=Exception("GPIO busy")))
        assert "Taken in" in run("kit", "capture", "PM-1", "--data", config.data, input="\n\n").stdout
        assert daemon.execute(Command()).failures == {"panel": "the panel does not work: GPIO busy"}


@pytest.mark.parametrize(
    ("labels", "chip"),
    [
        ({0: "pinctrl-bcm2711", 1: "raspberrypi-exp-gpio"}, 0),
        ({0: "gpio-brcmstb@107d508500", 4: "pinctrl-rp1"}, 4),
        ({2: None, 11: "gpio-brcmstb@107d508500", 15: "pinctrl-rp1"}, 15),
    ],
)
def test_the_headers_chip_is_found_by_its_label(tmp_path, monkeypatch, labels, chip):
    def open_chip(number):
        if not labels[number]:
            raise PermissionError
        return number

    lgpio = Mock(error=PermissionError, gpiochip_open=open_chip, gpio_get_chip_info=lambda n: [0, 54, "", labels[n]])
    monkeypatch.setitem(sys.modules, "lgpio", lgpio)
    monkeypatch.setitem(sys.modules, "gpiozero.pins.lgpio", types.SimpleNamespace(LGPIOFactory=lambda number: number))
    for number in labels:
        (tmp_path / f"gpiochip{number}").touch()
    assert header_pins(tmp_path) == chip
    (tmp_path / f"gpiochip{chip}").unlink()
    with pytest.raises(SensorError, match="labelled pinctrl-rp1"):
        header_pins(tmp_path)


def test_the_doctor_finds_swap(drill, tmp_path, monkeypatch):
    (swaps := tmp_path / "swaps").write_text("Filename Type Size Used Priority\n/var/swap file 102396 0 -2\n")
    monkeypatch.setattr(doctor, "SWAPS", swaps)
    finding = next(finding for finding in doctor.examine(drill.config("a"), 0.1) if finding.check == "swap")
    assert (finding.ok, "/var/swap" in finding.message) == (False, True)


@pytest.mark.parametrize(("flags", "name"), [(0x05000002, "armel"), (0x05000200, "armel"), (0x05000400, "armhf")])
def test_a_32_bit_library_gets_its_own_python_or_a_remedy(tmp_path, monkeypatch, flags, name):
    (library := tmp_path / "libEIddk2000.so").write_bytes(struct.pack("<4s14xH16xI", b"\x7fELF", 40, flags))
    monkeypatch.setattr(interpreter, "HOME", tmp_path)
    with pytest.raises(SensorError, match=f"built for {name}"):
        IriShield(SensorConfig(library=str(library))).describe()
    (loader := tmp_path / f"python-{name}/lib/arm/ld-linux.so.3").parent.mkdir(parents=True)
    loader.touch()
    with pytest.raises(SensorError, match=f"cannot start {loader}"):
        IriShield(SensorConfig(library=str(library))).describe()
    monkeypatch.setattr(os, "sysconf", lambda _: 16384)
    with pytest.raises(SensorError, match=r"kernel8\.img"):
        IriShield(SensorConfig(library=str(library))).describe()


def test_loops_that_a_power_cut_has_torn_are_compiled_again(tmp_path):
    (tmp_path / "loop.py").write_text("from edgeiris.compiled import compiled\nprint(compiled(lambda n: n + 1)(1))")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for torn in ("none", "*.nbc", "*.nbi"):
        for file in tmp_path.rglob(torn):
            file.write_bytes(b"")
        assert subprocess.check_output([sys.executable, tmp_path / "loop.py"], env=environment) == b"2\n"
        assert [bool(file.read_bytes()) for file in tmp_path.rglob("*.nb?")] == [True, True]
