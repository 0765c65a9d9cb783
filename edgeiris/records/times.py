"""When a record was made, and by which clock."""

import ctypes
import sys
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

# `system` is a clock that nothing vouches for: a gallery's own, or a kit's in format 1. A kit's is now `unset`.
Source = Literal["network", "gps", "phone", "system", "unset"]
SOURCES: dict[Source, str] = {
    "network": "network time",
    "gps": "GPS",
    "phone": "a phone's clock",
    "system": "an unchecked clock",
    "unset": "no clock",
}
_PLAUSIBLE = range(1_790_000_001, 2**37)  # This product did not exist before.
_TIMEX_BYTES, _TIME_ERROR = 512, 5


class Time(NamedTuple):
    """What a clock says."""

    unix_seconds: float
    source: Source

    @property
    def known(self) -> bool:
        """False where the clock was not set, or is absurd."""
        return self.source != "unset" and _PLAUSIBLE.start <= self.unix_seconds < _PLAUSIBLE.stop


class Stamp(msgspec.Struct, frozen=True, array_like=True):
    """When a record was made. Order comes from the chain, never from this."""

    unix_seconds: int
    source: Source
    boot: str  # With the uptime, lets a wrong clock be put right afterwards.
    uptime_seconds: int

    @classmethod
    def at(cls, now: Time) -> "Stamp":
        """This moment."""
        return cls(int(now.unix_seconds), now.source if now.known else "unset", boot(), int(uptime()))

    @property
    def known(self) -> bool:
        """Whether it gives a time."""
        return Time(self.unix_seconds, self.source).known

    @property
    def when(self) -> datetime | None:
        """None where it gives none."""
        return datetime.fromtimestamp(self.unix_seconds, UTC) if self.known else None

    def counted_from(self, later: "Stamp") -> "Stamp":
        """This moment by the clock of another stamp of the same boot."""
        seconds = later.unix_seconds - later.uptime_seconds + self.uptime_seconds
        return Stamp(seconds, later.source, self.boot, self.uptime_seconds)


def system_time(otherwise: Source = "unset") -> Time:
    """A Pi has no clock of its own and wakes at the time that it last saved, so only the kernel's word counts."""
    return Time(time.time(), "network" if is_synchronised() else otherwise)


def is_synchronised() -> bool:
    """Whether a time service has set the system's clock, and still keeps it. See adjtimex(2)."""
    return sys.platform == "linux" and 0 <= _libc().adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) < _TIME_ERROR


def uptime() -> float:
    """Seconds since the boot, with any that were spent asleep."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()


@cache
def boot() -> str:
    """Names this boot, where the system does."""
    linux = Path("/proc/sys/kernel/random/boot_id")
    return linux.read_text()[:8] if linux.exists() else ""


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
