"""Putting each step on the disk, before the operator is told of it."""

import shutil
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import get_args

import msgspec
import sqlalchemy as sa

from edgeiris.cases.casebook import Casebook
from edgeiris.cases.facts import Fact, with_true_times
from edgeiris.cases.mends import Mend, event_for
from edgeiris.cases.numbers import key_of
from edgeiris.cases.searches import Hit, unrecorded
from edgeiris.cases.visits import Eye, side_seen_before
from edgeiris.errors import InvalidValueError, StorageError
from edgeiris.images import encode_png
from edgeiris.iris.bodies import Side, other_side
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.template import Template
from edgeiris.iris.verdicts import compare
from edgeiris.kit.capture.in_hand import InHand
from edgeiris.kit.capture.known_cases import KnownCases
from edgeiris.kit.capture.results import Result, result_of
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.clock import AGREEMENT_SECONDS
from edgeiris.kit.uplink import outbox
from edgeiris.records import times
from edgeiris.records.events import (
    CameraTemplate,
    Capture,
    Custody,
    Erasure,
    KitEvent,
    MissingEye,
    TimeCorrection,
    kind_of,
)
from edgeiris.records.record import Context, Record
from edgeiris.records.schema import records
from edgeiris.records.store import Ledger, Store

_UNWRITTEN = 2**40  # The place in the chain of a record that is still to be signed.


@dataclass(frozen=True)
class Saved:
    """A capture that is on the disk."""

    record: str
    side: Side  # That it was filed as, which may not be the one that was asked for.
    has_iris: bool
    book: Casebook


class Recorder:
    """Safe to call from several threads."""

    def __init__(
        self, store: Store, calibration: Calibration, reserve_bytes: int, on_saved: Callable[[], object] = lambda: None
    ) -> None:
        self.store, self._reserve_bytes, self._on_saved = store, reserve_bytes, on_saved
        self._lock, self.known = threading.RLock(), KnownCases(store, calibration)

    def reload(self) -> None:
        """Read the disk afresh, as after a bundle has been imported."""
        with self._lock:
            self.known = KnownCases(self.store, self.known.calibration)

    def learn(self, facts: Sequence[Fact]) -> None:
        """Take account of what the gallery has sent."""
        with self._lock:
            if any(isinstance(fact.event, Erasure) for fact in facts):
                self.reload()
            else:
                self.known.learn(facts)

    def book(self, *numbers: str) -> Casebook:
        """With all that this kit knows of some numbers."""
        with self._lock:
            return self.known.book(*numbers)

    def capture(self, hand: InHand, asked: Side, view: View, context: Context) -> Saved:
        """Keep a frame, with or without an iris in it, and search for that iris."""
        frame, template = view.frame, view.template(hand.hours_since_death)
        if frame.simulated and not self.store.keys.incident.exercise:
            raise InvalidValueError("a simulated capture cannot enter a real incident; use an exercise's token")
        original = frame.file or encode_png(frame.pixels)
        self._check_room(len(original))
        with self._writing(context) as writer:
            found = self.known.search("", template) if template else []
            book = self.known.book(hand.body, *self.known.numbers_of([hit.other for hit in hand.hits + found]))
            visit, on_file = hand.visit_in(book), hand.on_file_in(book)
            side = self._side_of(template, asked, visit.eyes if visit else [], retake=asked in hand.retaken)
            event = Capture(
                hand.body,
                side,
                hand.label,
                hand.purpose,
                template.to_bytes() if template else None,
                "postmortem",
                frame.spectrum,
                hand.hours_since_death,
                frame.source,
                frame.lossy,
                frame.simulated,
                on_file=on_file,
                sitting=hand.sitting,
            )
            record = writer.write(event, attachment=original)
            writer.ledger.defer(record)
            if frame.camera_template:
                writer.write(CameraTemplate(), about=record.id, attachment=frame.camera_template)
            hits = hand.hits + [hit._replace(probe=record.id) for hit in found]
            fresh = hand.fresh | ({record.id: template} if template else {})
            book = writer.note_news(book, [record.id], hits, fresh)
        hand.on_file, hand.hits, hand.fresh = on_file, hits, fresh
        return Saved(record.id, side, template is not None, book)

    def note_missing(self, hand: InHand, side: Side, reason: str, context: Context) -> None:
        """Record why an eye has no capture."""
        with self._writing(context) as writer:
            writer.write(MissingEye(hand.body, side, hand.label, reason, hand.hours_since_death))

    def finish(self, hand: InHand, context: Context) -> Result:
        """Judge the visit, and record what the operator is about to hear."""
        with self._writing(context) as writer:
            book = self.known.book(hand.body)
            ending = Custody(
                hand.body, hand.label, hand.purpose, "unknown", hand.hours_since_death, hand.on_file_in(book)
            )
            result = result_of(book.including([Fact("", hand.kit, None, ending, _UNWRITTEN)]), hand)
            writer.write(msgspec.structs.replace(ending, verdict=result.outcome))
        return result

    def mend(self, mend: Mend, context: Context) -> tuple[Fact, Casebook]:
        """Sign a mend, and search again for the captures that it brings back, moves or cuts loose."""
        with self._writing(context) as writer:
            before = self.known.book(*mend.numbers)
            event = event_for(mend, before, self.known.case_in(before, mend.body), context.operator)
            writer.write(event)
            book = before.including(writer.written)
            changed = {eye.capture: eye.searched for eye in book.changed_since(before.marks) if eye.searched}
            hits = [hit for capture, template in changed.items() for hit in self.known.search(capture, template)]
            book = self.known.book(*mend.numbers, *self.known.numbers_of([hit.other for hit in hits]))
            return writer.written[0], writer.note_news(book, changed, hits, {})

    def put_times_right(self, context: Context) -> None:
        """Sign a correction for each number that has a record of this boot with another time than `context` implies."""
        assert context.time
        now, bodies = times.Stamp.at(context.time), dict[str, str]()
        with self._writing(context) as writer:
            for fact in with_true_times(_of_this_boot(writer.ledger)):
                assert fact.stamp
                error = abs(fact.stamp.counted_from(now).unix_seconds - fact.stamp.unix_seconds)
                if (body := getattr(fact.event, "body", None)) and (error > AGREEMENT_SECONDS or not fact.when):
                    bodies[key_of(body)] = body
            for body in bodies.values():
                writer.write(TimeCorrection(body))

    def latest(self, events: object) -> Fact | None:
        """This kit's last record of a union of kinds."""
        kinds = records.c.kind.in_([kind_of(event) for event in get_args(events)])
        with self.store.reading() as ledger:
            last = sa.select(records.c.id).where(kinds).order_by(records.c.position.desc()).limit(1)
            return next(map(Fact.of, ledger.many(ledger.db.scalars(last).all())), None)

    def remember(self, name: str, value: str) -> None:
        """Keep a choice of the operator's over restarts. It is sealed, since it may be a name."""
        with self.store.writing() as ledger:
            ledger.set(name, ledger.cipher.seal(f"={value}".encode(), name).hex())

    def recall(self, name: str) -> str | None:
        """What `remember` kept, unless it has rotted."""
        with self.store.reading() as ledger:
            try:
                return ledger.cipher.open(bytes.fromhex(ledger.setting(name) or ""), name).decode()[1:]
            except ValueError:
                return None

    def camera_templates(self, captures: Collection[str]) -> tuple[bytes, ...]:
        """The camera's own templates of those of these captures that were made on this kit."""
        if not captures:
            return ()
        with self.store.reading() as ledger:
            found = list(ledger.select(records.c.about.in_(captures), records.c.kind == "cameratemplate"))
            return tuple(filter(None, (ledger.attachment(record.id) for record in found)))

    def _side_of(self, template: Template | None, asked: Side, earlier: list[Eye], *, retake: bool) -> Side:
        """The operator may show the last eye again, or go on to the next although a retake was asked for."""
        calibration = self.known.calibration
        if side := side_seen_before(template, earlier, calibration):
            return side
        if retake and template and earlier and all(eye.side == asked for eye in earlier):
            # Minutes apart, so decay cannot explain a difference.
            fresh, others = replace(template, hours_since_death=0), [eye.at(0).template for eye in earlier]
            if all(t and compare(fresh, t, calibration=calibration).verdict == "conflict" for t in others):
                return other_side(asked)
        return asked

    def _check_room(self, size: int) -> None:
        """The reserve leaves room for receipts and compressed copies, without which the kit could not drain."""
        assert self.store.database.file
        if (free := shutil.disk_usage(self.store.database.file).free) < self._reserve_bytes + 2 * size:
            raise StorageError(
                f"NOT SAVED: the disk is full ({free // 2**20} MB free); export a bundle and change the card"
            )

    @contextmanager
    def _writing(self, context: Context) -> Iterator["_Writer"]:
        """Memory changes only once the disk has."""
        with self._lock:
            with self.store.writing() as ledger:
                yield (writer := _Writer(ledger, context))
            self.known.learn(writer.written)
        self._on_saved()


def _of_this_boot(ledger: Ledger) -> Iterator[Fact]:
    """The kit's own records, from the newest back."""
    own = sa.select(records.c.id).where(records.c.author == ledger.keys.name).order_by(records.c.position.desc())
    for record_id in ledger.db.scalars(own).all():
        for fact in map(Fact.of, ledger.many([record_id])):
            if not (fact.stamp and fact.stamp.boot == times.boot() != ""):
                return
            yield fact


@dataclass
class _Writer:
    ledger: Ledger
    context: Context
    written: list[Fact] = field(default_factory=list)

    def write(self, event: KitEvent, about: str | None = None, attachment: bytes | None = None) -> Record:
        record = self.ledger.write(event, self.context, about=about, attachment=attachment)
        outbox.enqueue(self.ledger, record)
        self.written.append(Fact.of(record))
        return record

    def note_news(
        self, book: Casebook, searched: Iterable[str], hits: list[Hit], fresh: Mapping[str, Template]
    ) -> Casebook:
        """Returns the book with all that has been written."""
        book = book.including(self.written)
        news = unrecorded(book, searched, hits, lambda eye: fresh.get(eye.capture))
        for event in news:
            self.write(event)
        return book.including(self.written) if news else book
