"""The kit's background work: compressing what was saved, and keeping up the exchange with the gallery."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from edgeiris.cases.facts import Fact
from edgeiris.errors import FormatError, StorageError
from edgeiris.kit.uplink.compression import compress_next
from edgeiris.kit.uplink.courier import Courier
from edgeiris.records.store import Store
from edgeiris.sync.link import Link, topic
from edgeiris.sync.messages import Channel, Down
from edgeiris.sync.profiles import LinkProfile

log = logging.getLogger(__name__)
LONGEST_NAP_SECONDS = 5


class Uplink:
    """One thread. Set `wake` when there is something new to send."""

    def __init__(
        self,
        store: Store,
        token: Path,
        profile: LinkProfile,
        wake: threading.Event,
        learn: Callable[[list[Fact]], None],
    ) -> None:
        keys = store.keys
        self._store, self._profile, self._wake, self._learn = store, profile, wake, learn
        self._channel, self._courier = Channel.of_kit(keys), Courier(store, profile)
        self._topic, self._session = topic(keys.incident.id, keys.name, "up"), 0
        subscription = topic(keys.incident.id, keys.name, "down")
        self.link = Link(keys, token, keys.broker, subscription, wake, profile.keepalive_seconds)
        self.last_turn = time.monotonic()

    @property
    def in_touch(self) -> bool:
        """Whether the gallery itself is answering, and not only the broker."""
        return self.link.connected and self._courier.answered

    def run(self, stopping: threading.Event) -> None:
        """Until `stopping` and then `wake` are set."""
        while not stopping.is_set():
            self._wake.clear()
            try:
                self._receive()
                nap = self._send()
                if not compress_next(self._store, self._profile.bpp):
                    self._wake.wait(min(nap, LONGEST_NAP_SECONDS))
            except StorageError as error:
                log.error("%s", error)
                self._courier.start_over()
                stopping.wait(LONGEST_NAP_SECONDS)
            self.last_turn = time.monotonic()
        self.link.close()

    def _receive(self) -> None:
        if self._session != self.link.session:
            self._session = self.link.session
            self._courier.start_over()
        messages: list[Down] = []
        for incoming in self.link.receive(limit=10_000):
            try:
                messages.append(self._channel.open_down(incoming.payload))
            except FormatError as error:
                log.warning("ignored a message that claims to be the gallery's: %s", error)
        if messages:
            self._learn(self._courier.receive(messages, time.monotonic()))

    def _send(self) -> float:
        """Fill the window, and return how long there is nothing more to do."""
        messages = self._courier.messages(time.monotonic())
        while self.link.connected and self.link.bytes_in_flight < self._profile.window_bytes:
            if (message := next(messages, None)) is None:
                return self._courier.next_deadline() - time.monotonic()
            self.link.send(self._topic, self._channel.seal_up(message), confirm=True)
        return LONGEST_NAP_SECONDS
