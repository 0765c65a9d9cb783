"""A sensor that draws its eyes. Its frames are marked, so they cannot enter a real incident."""

import secrets
import zlib

from edgeiris.kit.devices.sensor import Aim, Frame
from edgeiris.synthetic import Conditions, capture


def identity_of(body: str, side: str) -> int:
    """Which drawn eye a body has."""
    return zlib.crc32(f"{body} {side}".encode())


class MockSensor:
    """Each body number has its own two eyes, the same on every kit."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed = secrets.randbits(32) if seed is None else seed

    def read(self, aim: Aim) -> Frame:
        """A new capture each time."""
        self._seed += 1
        identity = identity_of(aim.body, aim.side)
        return Frame(capture(identity, Conditions.postmortem(self._seed)), "mock sensor", "nir", simulated=True)

    def rest(self) -> None:
        """Nothing is held."""

    def close(self) -> None:
        """Nothing is held."""
