"""Captures through the kit's daemon, in a process that holds nothing else, so that its memory is a kit's."""

import itertools
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgeiris.kit.capture.hands import operate
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.config import load_config
from edgeiris.kit.console.phone import live_jpeg
from edgeiris.kit.daemon import Daemon
from edgeiris.kit.devices.sensor import Frame
from tools.bench.measuring import milliseconds, report, resident_megabytes


def work(config: Path, frames: Path, captures: int) -> None:
    """Each capture is compressed before the next, as between bodies."""

    def stream(count: int) -> Iterator[Frame]:
        for path in itertools.islice(itertools.cycle(frames.iterdir()), count):
            yield Frame(np.load(path), "benchmark", "nir", simulated=True)

    with Daemon(load_config(config)) as kit:
        report(
            "live view: segment, assess, outline and JPEG",
            1000 / milliseconds(lambda f: live_jpeg(View.of(f)), stream(60)),
            "frames/s",
        )

        def compressed() -> bool:
            with kit.store.reading() as ledger:
                return not ledger.deferred(1)

        times, memory = [], []
        for n, frame in enumerate(stream(captures)):
            start = time.perf_counter()
            operate(kit.round, f"NEW-{n}", {"right": View.of(frame)})
            times.append(time.perf_counter() - start)
            kit.round.act("void")  # The frames come round again, and must not be found on file.
            while not compressed():
                time.sleep(0.005)
            memory.append(resident_megabytes())
    report("chosen frame to durable save and verdict, median", 1000 * float(np.median(times)), "ms")
    report("  95th percentile", 1000 * float(np.percentile(times, 95)), "ms")
    for n in (captures // 10, captures // 2, captures):
        report(f"resident after {n:,} captures", memory[n - 1], "MB")


if __name__ == "__main__":
    work(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
