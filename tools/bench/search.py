"""One against many, and all against all."""

import os
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np

from edgeiris import Index, Template
from edgeiris.arrays import Array
from edgeiris.iris.template import COLUMNS, pack_planes
from tools.bench.measuring import milliseconds, report, resident_megabytes
from tools.bench.setup import Setup
from tools.strangers import strangers, unrelated

OPEN_IRIS = """
import time, numpy as np, iris
rng, matcher = np.random.default_rng(0), iris.HammingDistanceMatcher()
def made():
    planes = lambda share: [rng.random((16, 256, 2)) < share for _ in range(2)]
    return iris.IrisTemplate(iris_codes=planes(0.5), mask_codes=planes(0.8), iris_code_version="v0.1")
probe, gallery, start = made(), [made() for _ in range(500)], time.perf_counter()
for other in gallery:
    matcher.run(probe, other)
print(len(gallery) / (time.perf_counter() - start))
"""


def numpy_scan(probe: Template, codes: Array, masks: Array) -> Array:
    """The plain way to do the same exhaustive search."""
    best = np.full(len(codes), -np.inf)
    for turn in range(COLUMNS):
        code, mask = np.frombuffer(pack_planes(np.roll(probe.planes, turn, axis=2)), np.uint64).reshape(2, -1)
        both = masks & mask
        shared, differing = (
            np.bitwise_count(words).sum(axis=1, dtype=np.int32) for words in (both, (codes ^ code) & both)
        )
        best = np.maximum(best, (shared - 2 * differing) / np.sqrt(shared + 30))
    return best


def rate(index: Index, probes: list[Template], *, exhaustive: bool = False) -> float:
    """Templates a second."""
    return 1000 * len(index) / milliseconds(lambda probe: index.search(probe, exhaustive=exhaustive), probes)


def run(setup: Setup) -> None:
    """Strangers are made from other frames than the probes."""
    probes, donors, million = setup.templates[:7], setup.templates[7:], setup.sized(1_000_000)
    words = np.array([template.words for template in strangers(donors, 2000)])
    planes = words[:, 0].copy(), words[:, 1].copy()
    plain = 1000 * len(words) / milliseconds(lambda probe: numpy_scan(probe, *planes), probes)
    report("numpy.bitwise_count, exhaustive, on a gallery that fits the cache", plain, "templates/s")
    if setup.open_iris:
        report(
            "open-iris, 31 rotations", float(subprocess.check_output([setup.open_iris, "-c", OPEN_IRIS])), "templates/s"
        )

    index, supply = Index(), enumerate(strangers(donors, 5 * million))
    for size in (million // 100, million // 10, million, 5 * million):
        added, before = size - len(index), resident_megabytes()
        for n, template in islice(supply, added):
            index.add(f"PM-{n}", template)
        grown = resident_megabytes() - before
        report(f"search of {size:,}", speed := rate(index, probes), "templates/s")
        if size >= million // 10:
            report("  memory for each added template", 1e6 * grown / added, "bytes")
        if size == million:
            report("  times numpy's rate", speed / plain, "")
            report("  exhaustive", rate(index, probes[:3], exhaustive=True), "templates/s")
    del index

    index = Index()
    for n, template in enumerate(unrelated(donors, size := million // 100)):
        index.add(f"PM-{n}", template)
    start = time.perf_counter()
    list(index.consistent_pairs())
    report(f"all against all of {size:,}", size * (size - 1) / 2 / (time.perf_counter() - start), "pairs/s")

    mapped = Index(setup.folder)
    for n, template in enumerate(strangers(donors, million)):
        mapped.add(f"PM-{n}", template)
    mapped.save()
    report(f"opening a mapped index of {million:,}", milliseconds(Index, [setup.folder] * 3), "ms")
    (setup.folder / "probe").write_bytes(probes[0].to_bytes())
    for threads in (1, 2):
        environment = os.environ | {"EDGEIRIS_THREADS": str(threads)}
        speed = float(subprocess.check_output([sys.executable, "-m", __name__, setup.folder], env=environment))
        report(f"  searched on {threads} thread{'s' * (threads > 1)}", speed, "templates/s")


if __name__ == "__main__":
    print(rate(Index(sys.argv[1]), [Template.from_bytes(Path(sys.argv[1], "probe").read_bytes())] * 15))
