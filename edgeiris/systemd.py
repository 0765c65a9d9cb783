"""Running as a service: telling systemd that we are ready and alive, and stopping in good order."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress


class Notifier:
    """Does nothing outside systemd."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval = int(os.environ.get("WATCHDOG_USEC", "0")) / 4e6
        self._fed = -self._interval

    @property
    def in_service(self) -> bool:
        """Whether systemd runs this, and so keeps all that it prints."""
        return bool(self._address)

    def send(self, state: str) -> None:
        """Such as READY=1."""
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
                systemd.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)

    def feed_watchdog(self) -> None:
        """Call whenever real work has moved on."""
        if self._interval and time.monotonic() - self._fed >= self._interval:
            self._fed = time.monotonic()
            self.send("WATCHDOG=1")


def stop_on_signals(stop: Callable[[], object]) -> None:
    """SIGTERM and Ctrl-C both let the work in hand finish."""
    for number in (signal.SIGTERM, signal.SIGINT):
        # In a thread, since the interrupted code may hold the very lock that `stop` needs.
        signal.signal(number, lambda *_: threading.Thread(target=stop).start())
