"""`edgeiris gallery import`, from start to exit, matching included."""

import subprocess
import time

from edgeiris.images import encode_png
from tools.bench.measuring import report
from tools.bench.setup import Setup
from tools.processes import EDGEIRIS


def run(setup: Setup) -> None:
    """Of 640x480 PNG files."""
    files = list(map(encode_png, setup.frames))
    for number in (setup.sized(500), setup.sized(5000)):
        gallery, source = setup.incident(f"gallery-{number}"), setup.folder / f"images-{number}"
        source.mkdir()
        for n in range(number):
            (source / f"AM-{n}.png").write_bytes(files[n % len(files)])
        start = time.perf_counter()
        subprocess.run([*EDGEIRIS, "gallery", "import", source, "--dir", gallery.path], capture_output=True, check=True)
        report(f"{number:,} images", number / (time.perf_counter() - start), "images/s")
