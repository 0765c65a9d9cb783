"""One kit of the soak: the real daemon, with a pair of hands that feed it frames and a clock that can jump."""

import hashlib
import json
import os
import sys
import time
from pathlib import Path

import numpy as np

from edgeiris.kit.capture.hands import operate
from edgeiris.kit.capture.signals import Report, Signal
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.config import load_config
from edgeiris.kit.daemon import Daemon
from edgeiris.kit.devices.sensor import Frame
from edgeiris.synthetic import Conditions, capture


def main(folder: Path, captures: int, seconds_between: float) -> None:
    """Note each frame before it is offered, and again once the kit has said that it is saved."""
    rng, real_time, told = np.random.default_rng(), time.time, list[Report]()
    time.time = lambda: real_time() + float((folder / "clock").read_text() or 0)
    journal = os.open(folder / "journal", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    done = (folder / "journal").read_text().count('"saved"')
    with Daemon(load_config(folder / "kit.toml")) as daemon:
        daemon.round.listeners.append(told.append)
        for _ in range(captures - done):
            identity = int(rng.integers(2**40))
            pixels = capture(identity, Conditions(identity, iris_radius=60, shape=(192, 256)))
            entry = {"body": f"PM-{identity}", "pixels": hashlib.sha256(pixels.tobytes()).hexdigest()}
            os.write(journal, f"{json.dumps(entry)}\n".encode())
            told.clear()
            operate(daemon.round, entry["body"], {"right": View.of(Frame(pixels, "soak", "nir", simulated=True))})
            if any(report.signal is Signal.FAULT for report in told):
                sys.exit(str(told[-1]))
            os.write(journal, f"{json.dumps(entry | {'saved': True})}\n".encode())
            time.sleep(seconds_between)
        daemon.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
