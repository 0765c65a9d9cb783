"""One gallery worker taking in from 50 kits through Mosquitto, with matching following behind."""

import threading
import time
from contextlib import ExitStack, closing

from edgeiris import compress
from edgeiris.gallery.casework.deriving import awaiting_matching
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.records.events import Capture, Compressed
from edgeiris.records.record import Context, Record
from edgeiris.sync.link import Link, topic
from edgeiris.sync.messages import Channel, Chunk, Delivery, Receipt, Up
from tools.bench.measuring import report
from tools.bench.setup import Setup
from tools.processes import EDGEIRIS, Process, started_broker, wait_for
from tools.simulated_kits import capture_event
from tools.strangers import unrelated

KITS, WINDOW = 50, 15  # Messages that each kit has in flight; together, fewer than Mosquitto would drop.


class Sender:
    """A kit reduced to its wire traffic, sealed beforehand, so that the gallery has the processor."""

    def __init__(self, gallery: GalleryFolder, name: str, wake: threading.Event) -> None:
        token = gallery.path.parent / f"{name}.token"
        self._keys = gallery.add_kit(name, token)
        self._last: Record | None = None
        self._channel, self._waiting, self._in_flight = Channel.of_kit(self._keys), list[bytes](), 0
        self.link = Link(self._keys, token, self._keys.broker, topic(self._keys.incident.id, name, "down"), wake)

    def prepare(self, event: Capture, image: bytes | None) -> None:
        """A capture's record and, with an image, its compressed copy."""
        self._last = record = Record.make(
            self._keys, self._keys.name, self._last, event, Context(), attachment=b"original"
        )
        messages: list[Up] = [Delivery(record.signed, record.content)]
        if image:
            self._last = copy = Record.make(
                self._keys, self._keys.name, record, Compressed(0.3), Context(), record.id, image
            )
            messages += [Delivery(copy.signed, copy.content), Chunk(bytes.fromhex(copy.id), 0, image, last=True)]
        self._waiting += map(self._channel.seal_up, messages)

    def pump(self) -> bool:
        """Count receipts and refill the window. Returns whether any work is left."""
        for reply in (self._channel.open_down(incoming.payload) for incoming in self.link.receive()):
            self._in_flight -= len(reply.records) + len(reply.attachments) if isinstance(reply, Receipt) else 0
        while self._waiting and self._in_flight < WINDOW:
            self.link.send(topic(self._keys.incident.id, self._keys.name, "up"), self._waiting.pop(0))
            self._in_flight += 1
        return self._in_flight > 0


def run(setup: Setup) -> None:
    """Rates are of captures verified, stored and receipted."""
    gallery, wake = setup.incident(), threading.Event()
    gallery.change_settings(database=setup.postgresql)
    with ExitStack() as stack:
        store = stack.enter_context(closing(GalleryFolder(gallery.path).open_store()))
        stack.enter_context(closing(started_broker(gallery, setup.folder / "broker.log")))
        worker = stack.enter_context(
            closing(Process([*EDGEIRIS, "gallery", "run", "--dir", gallery.path], setup.folder / "log"))
        )
        worker.start()
        senders = [Sender(gallery, f"kit-{n}", wake) for n in range(KITS)]
        for sender in senders:
            stack.callback(sender.link.close)
        wait_for(lambda: "connected" in worker.log.read_text() and all(sender.link.connected for sender in senders))

        def matched() -> bool:
            with store.reading() as ledger:
                return not awaiting_matching(ledger)

        for seed, (number, image) in enumerate([(500, None), (5000, None), (5000, compress(setup.frames[0]))]):
            for n, template in enumerate(unrelated(setup.templates, total := setup.sized(number), seed)):
                senders[n % KITS].prepare(capture_event(f"PM-{seed}-{n}", template), image)
            start = time.perf_counter()
            wait_for(lambda: not any([sender.pump() for sender in senders]), pause=0.01)  # noqa: C419
            report(
                f"{total:,} captures{', with compressed images' * bool(image)}",
                total / (time.perf_counter() - start),
                "captures/s",
            )
            wait_for(matched, 1800, pause=0.2)
            report("  and matched too", total / (time.perf_counter() - start), "captures/s")
