"""Real processes for the soak and the benchmarks, all on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from edgeiris.gallery.folder import GalleryFolder

EDGEIRIS = (sys.executable, "-m", "edgeiris")
Found = TypeVar("Found")


class Process:
    """A program that can be killed and started again. What it prints is appended to a file."""

    def __init__(self, command: Sequence[object], log: Path, environment: Mapping[str, str] | None = None) -> None:
        self.command, self.log, self.environment = command, log, dict(environment or {})
        self._running: subprocess.Popen[bytes] | None = None

    @property
    def alive(self) -> bool:
        """Started, and not yet ended."""
        return self._running is not None and self._running.poll() is None

    @property
    def pid(self) -> int:
        """Of the latest start."""
        assert self._running
        return self._running.pid

    def start(self) -> None:
        """Unless it is running."""
        if not self.alive:
            with self.log.open("ab") as log:
                command, environment = list(map(str, self.command)), os.environ | self.environment
                self._running = subprocess.Popen(command, stdout=log, stderr=log, env=environment)

    def close(self) -> None:
        """SIGKILL."""
        if self._running:
            self._running.kill()
            self._running.wait()


def mosquitto(configuration: Path, log: Path) -> Process:
    """The broker, not yet started."""
    if not (program := shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")):
        sys.exit("this needs Mosquitto; install it")
    return Process([program, "-c", configuration], log)


def started_broker(gallery: GalleryFolder, log: Path) -> Process:
    """An incident's broker, once it is listening."""
    broker = mosquitto(gallery.broker_folder / "mosquitto.conf", log)
    broker.start()
    wait_for(lambda: is_listening(gallery.settings.broker.port))
    return broker


def is_listening(port: int) -> bool:
    """On loopback."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition: Callable[[], Found], seconds: float = 300, pause: float = 0.02) -> Found:
    """Until something is true."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up after {seconds:g} s")
        time.sleep(pause)
    return found
