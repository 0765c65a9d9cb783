"""The kit's time: from the network, a GPS or the operator's phone, and counted on from there until the power goes."""

from collections import deque
from contextlib import suppress
from typing import NamedTuple

import msgspec

from edgeiris.errors import InvalidValueError
from edgeiris.records import times
from edgeiris.records.times import Source, Time

_BEST_FIRST: tuple[Source, ...] = ("network", "gps", "phone")
AGREEMENT_SECONDS = 60
# A receiver that has lost count of its 1,024 weeks is 19.6 years out.
_ROLLOVER_SECONDS = 10 * 365 * 86400


class Setting(NamedTuple):
    """When a boot began, by one source."""

    boot: str
    source: Source
    began: float

    def agrees_with(self, other: "Setting | None") -> bool:
        """Whether stamps by the one are right by the other."""
        return other is not None and self[:2] == other[:2] and abs(self.began - other.began) < AGREEMENT_SECONDS


class Clock:
    """Safe to call from several threads."""

    def __init__(self, kept: str | None = None) -> None:
        """`kept` is a `Setting` as JSON, which outlasts a restart of the daemon, though not of the machine."""
        self._began: dict[Source, float] = {}
        self._by_gps: deque[float] = deque(maxlen=5)
        with suppress(msgspec.DecodeError):
            if (setting := msgspec.json.decode(kept or "", type=Setting)).boot == times.boot() != "":
                self._began[setting.source] = setting.began

    def hear(self, now: Time) -> None:
        """An absurd time is ignored, and so is a jump of the GPS's until it has been repeated."""
        if not now.known:
            return
        began = now.unix_seconds - times.uptime()
        if now.source == "gps":
            self._by_gps.append(began)
            if max(self._by_gps) - min(self._by_gps) > AGREEMENT_SECONDS:
                return
        self._began[now.source] = began

    def set_from_phone(self, unix_seconds: float) -> None:
        """It counts only until a better source is heard."""
        if not (now := Time(unix_seconds, "phone")).known:
            raise InvalidValueError("the phone's date is wrong, so the kit has not taken it; set the phone's clock")
        self.hear(now)

    @property
    def setting(self) -> Setting | None:
        """By the best source that has been heard."""
        self.hear(times.system_time())
        began = self._began.copy()
        if "phone" in began and abs(began.get("gps", began["phone"]) - began["phone"]) > _ROLLOVER_SECONDS:
            del began["gps"]
        return next((Setting(times.boot(), source, began[source]) for source in _BEST_FIRST if source in began), None)

    def now(self) -> Time:
        """`unset` until some source has been heard."""
        return (
            Time(setting.began + times.uptime(), setting.source) if (setting := self.setting) else times.system_time()
        )
