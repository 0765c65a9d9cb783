"""The kit's daemon, with thousands of templates on it."""

import os
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import tomli_w

from edgeiris.demo.broker import free_port
from edgeiris.kit.config import Config
from tools.bench.measuring import milliseconds, report
from tools.bench.setup import Setup
from tools.processes import EDGEIRIS, Process
from tools.simulated_kits import fill
from tools.strangers import unrelated


def cpu_seconds(pid: int) -> float:
    """User and system time so far."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) / os.sysconf(
        "SC_CLK_TCK"
    )


def run(setup: Setup) -> None:
    """With the phone page on and no link, so that everything stays in the outbox."""
    gallery = setup.incident()
    (frames := setup.folder / "frames").mkdir()
    for n, pixels in enumerate(setup.frames[:20]):
        np.save(frames / f"{n}.npy", pixels)
    for size in (setup.sized(1000), setup.sized(10_000)):
        gallery.add_kit(name := f"kit-{size}", token := setup.folder / f"{name}.token")
        settings = {"token": str(token), "data": str(setup.folder / name), "console": {"port": free_port()}}
        (file := setup.folder / f"{name}.toml").write_text(tomli_w.dumps(settings))
        with closing(Config(str(token), str(setup.folder / name)).open_store()) as store:
            fill(
                store, ((f"PM-{n}", template) for n, template in enumerate(unrelated(setup.templates[20:], size))), b"x"
            )
        print(f"  with {size:,} templates:")
        restart_and_rest(file)
        captures = setup.sized(5000) if size > setup.sized(1000) else 50
        subprocess.run(
            [sys.executable, "-m", "tools.bench.kit_at_work", file, frames, str(captures)],
            check=True,
            stderr=subprocess.DEVNULL,
        )


def restart_and_rest(config: Path) -> None:
    """Through `edgeiris kit run`."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(config.with_suffix(".notify")))
        systemd.settimeout(300)
        with closing(
            Process(
                [*EDGEIRIS, "kit", "run", "--config", config], config.with_suffix(".log"), {"NOTIFY_SOCKET": address}
            )
        ) as kit:

            def restart(_: int) -> None:
                kit.close()
                kit.start()
                systemd.recv(99)

            report("ready after a restart", milliseconds(restart, range(3)) / 1000, "s")
            time.sleep(2)
            before = cpu_seconds(kit.pid)
            time.sleep(20)
            report("processor use when idle", 100 * (cpu_seconds(kit.pid) - before) / 20, "%")
