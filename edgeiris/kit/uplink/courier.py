"""The kit's side of the exchange: what to send next, and what the gallery's answers change."""

import logging
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from edgeiris.cases.facts import Fact
from edgeiris.kit.uplink import feed, outbox
from edgeiris.kit.uplink.outbox import Priority
from edgeiris.records.store import Ledger, Store
from edgeiris.sync.messages import Announce, Chunk, Down, Hello, Missing, Page, Receipt, Up, Welcome
from edgeiris.sync.parts import Part, messages_of
from edgeiris.sync.profiles import LinkProfile

log = logging.getLogger(__name__)
# How many parts of each priority may await a receipt.
WINDOWS = {
    Priority.ALERT: 32,
    Priority.TEMPLATE: 32,
    Priority.COMPRESSED: 16,
    Priority.REQUESTED: 2,
    Priority.ORIGINAL: 4,
}


@dataclass
class Transfer:
    """A part on its way."""

    priority: Priority
    unsent: Iterator[Up]
    deadline: float = math.inf  # Set once all is sent.


class Courier:
    """Holds no connection and reads no clock, so that MQTT, bundles and tests can all drive it."""

    def __init__(self, store: Store, profile: LinkProfile) -> None:
        self._store, self._profile = store, profile
        self._transfers: dict[Part, Transfer] = {}
        self._questions: deque[Up] = deque()
        self.start_over()

    def start_over(self) -> None:
        """Forget what was under way, as after a reconnection."""
        self._transfers.clear()
        self.answered = False  # A silent gallery is sent nothing but greetings.
        self._next_greeting, self._silences = -math.inf, 0

    def next_deadline(self) -> float:
        """When there will be something to send, if nothing else happens."""
        return min([self._next_greeting, *(transfer.deadline for transfer in self._transfers.values())])

    def messages(self, now: float) -> Iterator[Up]:
        """The most urgent first. Stop taking them when the link is full, and call again when it has room."""
        self._give_up_on_late_parts(now)
        if now >= self._next_greeting:
            self._questions = deque(self.greeting())
            pause = self._profile.patience_seconds * 2 ** min(self._silences, 10)
            self._next_greeting, self._silences = now + min(pause, self._profile.heartbeat_seconds), self._silences + 1
        while self._questions:
            yield self._questions.popleft()
        if not self.answered:
            return
        self._start_transfers()
        for transfer in sorted(self._transfers.values(), key=lambda transfer: transfer.priority):
            while message := next(transfer.unsent, None):
                if not isinstance(message, Chunk) or message.last:
                    transfer.deadline = now + self._profile.patience_seconds
                yield message
            transfer.deadline = min(transfer.deadline, now + self._profile.patience_seconds)

    def greeting(self) -> list[Up]:
        """Asks whether the gallery still holds what it had, and for the feed."""
        with self._store.reading() as ledger:
            hello = Hello(outbox.marks(ledger), outbox.unsent_count(ledger))
            return [hello, feed.pull(ledger, self._profile.chunk_bytes)]

    def receive(self, messages: list[Down], now: float) -> list[Fact]:
        """Act on the gallery's messages, and return the facts that are new in them."""
        facts: list[Fact] = []
        with self._store.writing() as ledger:
            for message in messages:
                match message:
                    case Receipt():
                        for part in outbox.settle(ledger, message):
                            self._transfers.pop(part, None)
                    case Missing():
                        self._resume(ledger, message)
                    case Welcome():
                        self._welcomed(ledger, message, now)
                    case Page():
                        facts += self._turn_page(ledger, message)
                    case Announce():
                        self.start_over()
        if any(isinstance(message, Page) and message.erasures for message in messages):
            self._transfers.clear()  # They may hold what was erased.
            self._store.database.scrub()
        return facts

    def _give_up_on_late_parts(self, now: float) -> None:
        if late := [part for part, transfer in self._transfers.items() if transfer.deadline <= now]:
            with self._store.writing() as ledger:
                outbox.put_last(ledger, late)
            for part in late:
                del self._transfers[part]
            if self.answered:
                self.answered, self._next_greeting = False, now

    def _start_transfers(self) -> None:
        with self._store.reading() as ledger:
            for priority, window in WINDOWS.items():
                room = window - sum(transfer.priority == priority for transfer in self._transfers.values())
                if not room or (priority == Priority.ORIGINAL and self._profile.originals_wait):
                    continue
                ready = outbox.ready(ledger, priority, window)
                for part in [part for part in ready if part not in self._transfers][:room]:
                    ask = Chunk(bytes.fromhex(part.record), 0, b"", last=True)
                    self._transfers[part] = Transfer(priority, iter([ask]) if ready[part] else self._read(part))

    def _read(self, part: Part, ranges: list[tuple[int, int]] | None = None) -> Iterator[Up]:
        """Nothing is read until its turn comes."""
        with self._store.reading() as ledger:
            messages = messages_of(ledger, part, self._profile.chunk_bytes, ranges)
        if len(messages) > 1 and ranges is None:
            with self._store.writing() as ledger:
                outbox.note_start(ledger, part)
        yield from messages

    def _resume(self, ledger: Ledger, missing: Missing) -> None:
        part = Part(missing.record.hex(), "attachment")
        transfer = self._transfers.get(part)
        if transfer is None or transfer.deadline == math.inf:
            return  # An answer to an earlier question.
        if missing.ranges is None:
            outbox.reopen(ledger, part.record)
            del self._transfers[part]
        else:
            self._transfers[part] = Transfer(transfer.priority, self._read(part, missing.ranges))

    def _welcomed(self, ledger: Ledger, welcome: Welcome, now: float) -> None:
        self.answered, self._silences = True, 0
        self._next_greeting = now + self._profile.heartbeat_seconds
        if welcome.latest and not ledger.header_only(welcome.latest.hex()) and feed.ask_for_own_records(ledger):
            log.warning("this card lacks records that this kit once sent; fetching them from the gallery")
            self._next_greeting = now
        if forgotten := outbox.reopen_past(ledger, welcome.marks):
            log.warning("the gallery has been restored from a backup; sending %d parts again", forgotten)
            self._next_greeting = now  # Earlier runs may be lost too.

    def _turn_page(self, ledger: Ledger, page: Page) -> list[Fact]:
        # A page of format 1 leaves out what this kit needs, so it must be fetched again.
        in_turn = page.after == feed.cursor(ledger) and page.later_facts is not None
        new = feed.take_in(ledger, page, advance=in_turn)
        if in_turn:  # A repeated page must not start a second stream of pulls.
            self._questions.append(feed.pull(ledger, self._profile.chunk_bytes))
        return new
