"""A kit on a 2.4 kbit/s link: real TLS, Mosquitto and gallery, through a throttle on loopback."""

import random
import time
from contextlib import closing

from edgeiris.demo.exercise import running_gallery
from edgeiris.kit.capture.hands import operate
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.config import Config
from edgeiris.kit.daemon import Daemon
from edgeiris.kit.devices.sensor import Frame
from edgeiris.records.database import count
from edgeiris.records.schema import records
from tools.bench.measuring import report
from tools.bench.setup import Setup
from tools.processes import started_broker, wait_for
from tools.throttle import Throttle

TRIALS = 8


def run(setup: Setup) -> None:
    """Each capture leaves another image in the backlog, and comes at a random moment in the chunk under way."""
    gallery, rng, waits = setup.incident(), random.Random(0), list[float]()
    gallery.add_kit("site-1", token := setup.folder / "token")
    with (
        closing(started_broker(gallery, setup.folder / "log")),
        closing(gallery.open_store()) as store,
        running_gallery(gallery, store),
        closing(Throttle(gallery.settings.broker.port)) as link,
        Daemon(Config(str(token), str(setup.folder / "kit"), link="satellite", broker_port=link.port)) as kit,
    ):

        def captures() -> int:
            with store.reading() as ledger:
                return count(ledger.db, records, records.c.kind == "capture")

        wait_for(lambda: kit.uplink.in_touch)
        link.bits_per_second = 2400
        for n, pixels in enumerate(setup.frames[: TRIALS + 1]):
            start = time.monotonic()
            view = View.of(Frame(pixels, "benchmark", "nir", simulated=True))
            operate(kit.round, f"PM-33-{n:06}", {"right": view}, hours=12)
            wait_for(lambda: captures() > len(waits))
            waits.append(time.monotonic() - start)
            time.sleep(4 + rng.uniform(0, 4.6))
            assert kit.unsent().compressed_images
    report("template to the gallery, idle link", waits[0], "s")
    report(f"template to the gallery behind a backlog of images, slowest of {TRIALS}", max(waits[1:]), "s")
