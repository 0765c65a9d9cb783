"""A gallery worker: takes in what kits publish, answers them, and matches behind."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable

from edgeiris.errors import StorageError
from edgeiris.gallery.casework.matcher import sole_matcher
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.ingest import feed
from edgeiris.gallery.ingest.receiver import Receiver
from edgeiris.records.store import Store
from edgeiris.sync.link import Link, topic
from edgeiris.sync.messages import Announce, Down, Pull

log = logging.getLogger(__name__)
POLL_SECONDS = 0.25  # Other processes change the database without saying so.


class Service:
    """Runs until `stop` is called."""

    def __init__(self, gallery: GalleryFolder, store: Store, *, shared: bool = False) -> None:
        self._gallery, self._store, self._receiver = gallery, store, Receiver(gallery, store)
        self._stopping, self._mail, self._to_match = threading.Event(), threading.Event(), threading.Event()
        self._pulls: dict[str, tuple[Pull, int]] = {}  # With the feed's length when the pull last found nothing.
        subscription = ("$share/gallery/" if shared else "") + topic(gallery.keys.incident.id, "+", "up")
        self.link = Link(gallery.keys, gallery.keys_file, gallery.settings.broker, subscription, self._mail)

    def run(self, on_progress: Callable[[], object] = lambda: None) -> None:
        """`on_progress` is called each time round, as long as both threads are alive."""
        matching = threading.Thread(target=self._keep_matching, name="matcher")
        matching.start()
        session = 0
        try:
            while not self._stopping.is_set():
                if not matching.is_alive():
                    raise RuntimeError("the matcher has stopped")
                self._mail.wait(POLL_SECONDS)
                self._mail.clear()
                if session != (session := self.link.session):
                    for kit in self._gallery.kits():
                        self._send(kit, Announce())
                try:
                    self._take_in()
                    self._answer_pulls()
                except StorageError as error:
                    log.error("%s; no receipts were given, so the kits will send it all again", error)
                    self._stopping.wait(1)
                on_progress()
        finally:
            self.stop()
            matching.join()
            self.link.close()

    def stop(self) -> None:
        """Safe to call from a signal handler or another thread."""
        for event in (self._stopping, self._mail, self._to_match):
            event.set()

    def wake_matcher(self) -> None:
        """There is something new in the backlog."""
        self._to_match.set()

    def _take_in(self) -> None:
        by_kit = defaultdict(list)
        for message in self.link.receive(1024):
            by_kit[message.kit].append(message.payload)
        for kit, payloads in by_kit.items():
            answer = self._receiver.take(kit, payloads)
            for reply in answer.replies:
                self._send(kit, reply)
            if answer.pull:
                self._pulls[kit] = answer.pull, -1
            if answer.records:
                self.wake_matcher()
        if by_kit:
            self._mail.set()  # There may be more.

    def _answer_pulls(self) -> None:
        """A kit gets one page for each pull, so a receipt never waits behind more than one."""
        if not self._pulls:
            return
        with self._store.reading() as ledger:
            newest = feed.newest(ledger)
            for name, (pull, _) in [(name, held) for name, held in self._pulls.items() if held[1] != newest]:
                kit = self._gallery.kit(name)
                if kit and not kit.revoked and (page := feed.page(ledger, pull, name)):
                    self._send(name, page)
                    del self._pulls[name]
                else:
                    self._pulls[name] = pull, newest

    def _send(self, kit: str, message: Down) -> None:
        self.link.send(
            topic(self._gallery.keys.incident.id, kit, "down"), self._receiver.channel(kit).seal_down(message)
        )

    def _keep_matching(self) -> None:
        while not self._stopping.is_set():
            try:
                with sole_matcher(self._gallery, self._store) as matcher:
                    while matcher and not self._stopping.is_set():
                        if matcher.step():
                            self._mail.set()
                            self._stopping.wait(0.005)  # Lets the receiver have the database.
                        else:
                            self._to_match.wait(POLL_SECONDS)
                            self._to_match.clear()
            except StorageError as error:
                log.error("matching must wait: %s", error)
            self._stopping.wait(1)
