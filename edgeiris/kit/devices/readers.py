"""Barcode readers and GPS receivers: devices that give lines of text, and come and go."""

import fcntl
import os
import re
import select
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import pynmea2
import serial

from edgeiris.errors import SensorError
from edgeiris.kit.clock import Clock
from edgeiris.kit.config import ReaderConfig
from edgeiris.kit.parts import Parts
from edgeiris.records.record import Context
from edgeiris.records.times import Time

MAX_LINE = 1000
FIX_LASTS_SECONDS = 120
ECHO_SECONDS = 0.7
_INPUT_EVENT = struct.Struct("llHHi")
_KEY_EVENT, _ENTER, _SHIFTS, _CAPS_LOCK, _GRAB = 1, {28, 96, 15}, {42, 54}, 58, 0x40044590
_OVERRUN = 0, 3  # SYN_DROPPED: the kernel has thrown keys away.
_NMEA = re.compile(r"^\$[A-Z]{4,5},|,.*\*[0-9A-F]{2}$")  # Either end, since a port may be opened in mid-sentence.
_GARBLED = b"\xff"  # It is not text, so its line is refused.
# Linux's key codes for a US keyboard, which is what readers imitate as they leave the factory.
_ROWS = {
    2: ("1234567890-=", "!@#$%^&*()_+"),
    16: ("qwertyuiop[]", "QWERTYUIOP{}"),
    30: ("asdfghjkl;'`", 'ASDFGHJKL:"~'),
    43: ("\\zxcvbnm,./", "|ZXCVBNM<>?"),
    57: (" ", " "),
    71: ("789-456+1230.", "789-456+1230."),
}
_KEYS = {first + n: pair for first, row in _ROWS.items() for n, pair in enumerate(zip(*row, strict=True))}


def follow(
    name: str, config: ReaderConfig, on_line: Callable[[str], object], parts: Parts, stopping: threading.Event
) -> None:
    """Pass on each line, opening the device again whenever it has been unplugged."""
    while not stopping.is_set():
        with parts.trying(name), opened(config, stopping) as lines:
            parts.works(name)
            for line in lines:
                with parts.trying(name):
                    on_line(line)
                    parts.works(name)
        stopping.wait(1)


@contextmanager
def opened(config: ReaderConfig, stopping: threading.Event) -> Iterator[Iterator[str]]:
    """A device's lines, until `stopping`."""
    try:
        if Path(config.path).resolve().name.startswith("event"):
            with open(config.path, "rb", buffering=0) as keyboard:
                yield _lines(_typed(keyboard, stopping))
        else:
            with serial.Serial(config.path, config.baud, timeout=0.5) as port:
                yield _lines(_received(port, stopping))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise SensorError(f"cannot read {config.path} ({cause}); plug it in, or correct its path") from error


def once_each(on_scan: Callable[[str], object]) -> Callable[[str], None]:
    """Readers often fire twice, and a second EI:VOID or EI:NEXT would do something that the first did not."""
    last, heard = "", 0.0

    def scan(text: str) -> None:
        nonlocal last, heard
        if _NMEA.search(text):
            raise SensorError("a GPS is on its port; change the plugs or the paths over")
        if text != last or time.monotonic() - heard > ECHO_SECONDS:
            on_scan(text)
            last, heard = text, time.monotonic()

    return scan


def _lines(chunks: Iterator[bytes]) -> Iterator[str]:
    pending = b""
    for chunk in chunks:
        *lines, pending = (pending + chunk).replace(b"\r", b"\n").split(b"\n")
        pending = pending[:MAX_LINE]
        # Bytes that are not text stay recognisable, so a garbled tag is refused and not guessed at.
        yield from (line.decode(errors="surrogateescape") for line in lines if line)


def _received(port: serial.Serial, stopping: threading.Event) -> Iterator[bytes]:
    while not stopping.is_set():
        yield port.read(port.in_waiting or 1)


def _typed(device: IO[bytes], stopping: threading.Event) -> Iterator[bytes]:
    with suppress(OSError):
        fcntl.ioctl(device, _GRAB, 1)  # Or each tag would also be typed at the login prompt.
    shifted = locked = False
    while not stopping.is_set():
        if not select.select([device], [], [], 0.5)[0]:
            continue
        if len(event := device.read(_INPUT_EVENT.size)) < _INPUT_EVENT.size:
            return
        *_, kind, key, pressed = _INPUT_EVENT.unpack(event)
        if (kind, key) == _OVERRUN:
            shifted = False
            yield _GARBLED
        elif kind == _KEY_EVENT and key in _SHIFTS:
            shifted = bool(pressed)
        elif (kind, key, pressed) == (_KEY_EVENT, _CAPS_LOCK, 1):
            locked = not locked
        elif kind == _KEY_EVENT and pressed == 1:
            typed = b"\n" if key in _ENTER else _KEYS[key][shifted].encode() if key in _KEYS else _GARBLED
            yield typed.swapcase() if locked else typed


class Gps:
    """Tells the clock the time, and keeps the place while it is fresh."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.trouble: str | None = "nothing readable has come from the GPS; check its `baud`"
        self._fix: tuple[tuple[float, float], float] | None = None

    def read(self, sentence: str) -> None:
        """Take an NMEA sentence. All but a valid RMC one with a sound checksum is ignored."""
        with suppress(ValueError, TypeError, LookupError):
            fix = pynmea2.parse(sentence, check=True)
            if isinstance(fix, pynmea2.RMC) and fix.status == "A" and fix.lat and fix.lon:
                self._clock.hear(now := Time(fix.datetime.timestamp(), "gps"))
                self.trouble = None if now.known else "the GPS has lost count of its weeks, so only its place is used"
                self._fix = (fix.latitude, fix.longitude), time.monotonic()
            elif not self._fix:
                self.trouble = "the GPS has no fix yet; it needs to see the sky"

    def whereabouts(self) -> Context:
        """Indoors the place goes stale, but the clock counts on."""
        place, heard = self._fix or (None, 0.0)
        return Context(place=place if time.monotonic() - heard < FIX_LASTS_SECONDS else None, time=self._clock.now())
