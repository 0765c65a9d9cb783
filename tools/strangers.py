"""Any number of templates that belong to nobody, with the local statistics of real ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from edgeiris import Template
from edgeiris.iris.looks import mirrored
from edgeiris.iris.template import COLUMNS, ROWS, pack_planes

SECTORS = 4


def strangers(donors: Sequence[Template], number: int, seed: int = 0) -> Iterator[Template]:
    """Each is four quarter-circles, code and mask, from four donors at random angles, some of them mirrored."""
    rng = np.random.default_rng(seed)
    turned = [
        pack_planes(np.roll(t.planes, turn, axis=2))
        for d in donors
        for t in (d, mirrored(d))
        for turn in range(0, COLUMNS // SECTORS, 2)
    ]
    quarters = (
        np.frombuffer(b"".join(turned), np.uint32).reshape(-1, 2 * ROWS, SECTORS).swapaxes(1, 2).reshape(-1, 2 * ROWS)
    )
    for start in range(0, number, 10_000):
        for stranger in quarters[rng.integers(len(quarters), size=(min(10_000, number - start), SECTORS))].swapaxes(
            1, 2
        ):
            yield replace(donors[0], bits=stranger.tobytes())


def unrelated(donors: Sequence[Template], number: int, seed: int = 0) -> Iterator[Template]:
    """For load tests, where strangers that share a quarter would match each other: real masks over random codes."""
    rng = np.random.default_rng(seed)
    for n in range(number):
        donor = donors[n % len(donors)]
        yield replace(donor, bits=rng.bytes(len(donor.bits) // 2) + donor.words[1].tobytes())
