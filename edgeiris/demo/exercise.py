"""Setting up an exercise on this machine, with the same parts that a real incident uses."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from edgeiris.demo.broker import embedded_broker, free_port
from edgeiris.errors import EdgeIrisError
from edgeiris.gallery.admin.erasure import open_store
from edgeiris.gallery.casework.deriving import awaiting_matching
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.service import Service
from edgeiris.kit.config import Config, SensorConfig
from edgeiris.kit.daemon import Daemon
from edgeiris.records.store import Store

PATIENCE_SECONDS = 300  # Without any progress. The first run also compiles the hot loops.


@dataclass(frozen=True)
class Exercise:
    """All that is running."""

    gallery: GalleryFolder
    store: Store
    service: Service
    site: Daemon
    mortuary: Daemon

    def settle(self) -> None:
        """Wait until the kits owe nothing, and the gallery has matched it all."""

        def outstanding() -> object:
            owed = [unsent for kit in (self.site, self.mortuary) if kit.healthy() and (unsent := kit.unsent()).any]
            with self.store.reading() as ledger:
                return owed or awaiting_matching(ledger)

        wait_for_none(outstanding, "the kits to deliver")


def wait_for_none(outstanding: Callable[[], object], what: str) -> None:
    """Wait for as long as the work left keeps changing."""
    last, changed = None, time.monotonic()
    while left := outstanding():
        if left != last:
            last, changed = left, time.monotonic()
        elif time.monotonic() - changed > PATIENCE_SECONDS:
            raise EdgeIrisError(f"gave up waiting for {what}")
        time.sleep(0.05)


@contextmanager
def running_gallery(gallery: GalleryFolder, store: Store, *, shared: bool = False) -> Iterator[Service]:
    """A gallery worker in a thread."""
    service = Service(gallery, store, shared=shared)
    thread = threading.Thread(target=service.run, name="gallery")
    thread.start()
    try:
        wait_for_none(lambda: not service.link.connected, "the gallery to connect")
        yield service
    finally:
        service.stop()
        thread.join()


@contextmanager
def exercise(folder: Path) -> Iterator[Exercise]:
    """A broker, a gallery and two kits, with their files in a folder."""
    port = free_port()
    gallery = GalleryFolder.create(folder / "gallery", "Demo", exercise=True, hosts=["127.0.0.1"], port=port, tls=False)
    with ExitStack() as stack:
        stack.enter_context(embedded_broker(port))
        store = stack.enter_context(closing(open_store(gallery)))
        service = stack.enter_context(running_gallery(gallery, store))
        kits = []
        for name in ("site", "mortuary"):
            gallery.add_kit(name, token := folder / f"{name}.token")
            config = Config(str(token), str(folder / name), operator=f"{name} team", sensor=SensorConfig("mock"))
            kits.append(stack.enter_context(Daemon(config)))
            kits[-1].clock.set_from_phone(time.time())  # As when an operator opens the page.
        yield Exercise(gallery, store, service, *kits)
