import struct
import threading

import pytest

from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.clock import Clock
from edgeiris.kit.config import ReaderConfig
from edgeiris.kit.devices import readers

SHIFT, CAPS_LOCK, ENTER = 42, 58, 28
OVERRUN = struct.pack("llHHi", 0, 0, 0, 3, 0)


def key(code, pressed):
    return struct.pack("llHHi", 0, 0, 4, 4, 7) + struct.pack("llHHi", 0, 0, 1, code, pressed)


def typed(*codes):
    return b"".join(key(code, 1) + key(code, 0) for code in codes)


def first_line(folder, events):
    (folder / "event3").write_bytes(events)
    with readers.opened(ReaderConfig(str(folder / "event3")), threading.Event()) as lines:
        return next(lines)


@pytest.mark.parametrize(
    "capitals", [key(SHIFT, 1) + typed(25, 50) + key(SHIFT, 0), typed(CAPS_LOCK, 25, 50, CAPS_LOCK)]
)
def test_a_reader_that_types_is_understood(tmp_path, capitals):
    assert first_line(tmp_path, capitals + typed(12, 4, 30, 53, 11, ENTER)) == "PM-3a/0"


def test_a_tag_that_lost_keys_is_refused(incident, tmp_path):
    kit = incident.kit("a")
    report = kit.scan(first_line(tmp_path, typed(25, 50, 12, 2) + OVERRUN + typed(4, ENTER)))
    assert (report.signal, kit.round.progress().body) == (Signal.FAULT, None)


@pytest.mark.parametrize(
    "sentence",
    [
        "$GPRMC,120000.00,A,4808.038,N,01131.000,W,0.0,0.0,030127,,,A*4A",
        "$GPRMC,,V,,,,,,,,,,N*53",
        "$GPRMC,1,A,x,N,y,W,,,z*08",
        "$GPRMC",
        "$PUBX",
        "$PUBX*1F",
        "\udcff",
    ],
)
def test_a_bad_gps_sentence_gives_no_fix(sentence):
    gps = readers.Gps(Clock())
    gps.read(sentence)
    assert gps.whereabouts().place is None
