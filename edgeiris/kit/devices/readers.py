"""Barcode readers and GPS receivers: devices that give lines of text, and come and go."""

import fcntl
import logging
import select
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import pynmea2
import serial

from edgeiris.kit.config import ReaderConfig
from edgeiris.records.record import Context

log = logging.getLogger(__name__)
MAX_LINE = 1000
FIX_LASTS_SECONDS = 120
ECHO_SECONDS = 0.7
_INPUT_EVENT = struct.Struct("llHHi")
_KEY_EVENT, _ENTER, _SHIFTS, _CAPS_LOCK, _GRAB = 1, {28, 96, 15}, {42, 54}, 58, 0x40044590
_OVERRUN = 0, 3  # SYN_DROPPED: the kernel has thrown keys away.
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


def follow(config: ReaderConfig, on_line: Callable[[str], object], stopping: threading.Event) -> None:
    """Pass on each line, opening the device again whenever it has been unplugged."""
    complained = False
    while not stopping.is_set():
        keyboard = Path(config.path).resolve().name.startswith("event")
        try:
            for line in _lines((_typed if keyboard else _received)(config, stopping)):
                complained = False
                on_line(line)
        except OSError as error:
            if not complained:
                log.warning("cannot read %s (%s); waiting for it", config.path, error)
            complained = True
        stopping.wait(1)


def once_each(on_scan: Callable[[str], object]) -> Callable[[str], None]:
    """Readers often fire twice, and a second EI:VOID or EI:NEXT would do something that the first did not."""
    last, heard = "", 0.0

    def scan(text: str) -> None:
        nonlocal last, heard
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


def _received(config: ReaderConfig, stopping: threading.Event) -> Iterator[bytes]:
    with serial.Serial(config.path, config.baud, timeout=0.5) as port:
        while not stopping.is_set():
            yield port.read(port.in_waiting or 1)


def _typed(config: ReaderConfig, stopping: threading.Event) -> Iterator[bytes]:
    with open(config.path, "rb", buffering=0) as device:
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
    """The last fix, while it is fresh."""

    def __init__(self) -> None:
        self._fix: tuple[tuple[float, float], float, float] | None = None

    def read(self, sentence: str) -> None:
        """Take an NMEA sentence. All but a valid RMC one with a sound checksum is ignored."""
        with suppress(ValueError, TypeError, LookupError):
            fix = pynmea2.parse(sentence, check=True)
            if isinstance(fix, pynmea2.RMC) and fix.status == "A" and fix.lat and fix.lon:
                self._fix = (fix.latitude, fix.longitude), fix.datetime.timestamp(), time.monotonic()

    def whereabouts(self) -> Context:
        """Indoors the place goes stale, but the time can still be counted on from the last fix."""
        if self._fix is None:
            return Context()
        place, seconds, heard = self._fix
        age = time.monotonic() - heard
        return Context(place=place if age < FIX_LASTS_SECONDS else None, gps_seconds=seconds + age)
