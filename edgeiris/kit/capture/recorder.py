"""What a kit does with a body: enrol, search, and put each step on the disk before saying so."""

import secrets
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from edgeiris.errors import InvalidValueError, StorageError
from edgeiris.images import encode_png
from edgeiris.iris.bodies import Side, compare_bodies
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.index import Candidate
from edgeiris.iris.template import Template
from edgeiris.iris.verdicts import Verdict
from edgeiris.kit.capture.known_cases import KnownCases
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.uplink import feed, outbox
from edgeiris.records.events import Alert, CameraTemplate, Capture, Custody, KitEvent, MissingEye, Purpose, Void
from edgeiris.records.record import Context, Record
from edgeiris.records.schema import records
from edgeiris.records.store import Ledger, Store
from edgeiris.sync.messages import Share

Outcome = Verdict | Literal["unknown"]


@dataclass
class Visit:
    """One look at one body."""

    body: str
    purpose: Purpose = "intake"
    hours_since_death: float | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    eyes: list[tuple[Side | None, Template]] = field(default_factory=list)
    records: list[str] = field(default_factory=list)
    also_on_file_as: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Saved:
    """A capture that is on the disk."""

    record: str
    template: Template | None
    seen_as: list[tuple[str, Candidate]]  # The bodies on file with this iris.


class Recorder:
    """Safe to call from several threads."""

    def __init__(
        self, store: Store, calibration: Calibration, reserve_bytes: int, on_saved: Callable[[], object] = lambda: None
    ) -> None:
        self.store, self._reserve_bytes, self._on_saved = store, reserve_bytes, on_saved
        self._lock, self.known = threading.RLock(), KnownCases(calibration)
        self.reload()

    def reload(self) -> None:
        """Build the roster from the disk, as after a bundle has been imported."""
        with self._lock, self.store.reading() as ledger:
            own = ledger.select(records.c.kind.in_(["capture", "void", "alert"]))
            shares = chain((Share.of(record, record.event) for record in own if record.event), feed.kept(ledger))
            self.known = KnownCases(self.known.calibration, shares)

    def learn(self, shares: Iterable[Share]) -> None:
        """Take in news from the gallery."""
        with self._lock:
            for share in shares:
                self.known.apply(share)

    def capture(self, visit: Visit, side: Side | None, view: View, context: Context) -> Saved:
        """Keep a frame, with or without an iris in it, and search for that iris."""
        frame, template = view.frame, view.template(visit.hours_since_death)
        if frame.simulated and not self.store.keys.incident.exercise:
            raise InvalidValueError("a simulated capture cannot enter a real incident; use an exercise's token")
        event = Capture(
            visit.body,
            side,
            visit.id,
            visit.purpose,
            template.to_bytes() if template else None,
            "postmortem",
            frame.spectrum,
            visit.hours_since_death,
            frame.source,
            frame.lossy,
            frame.simulated,
        )
        original = frame.file or encode_png(frame.pixels)
        self._check_room(len(original))
        with self._entering(visit, context) as entry:
            seen_as = self.known.search(template) if template else []
            others = [body for body, _ in seen_as if body != visit.body and body not in visit.also_on_file_as]
            record = entry.write(event, attachment=original)
            entry.ledger.defer(record)
            if frame.camera_template:
                entry.write(CameraTemplate(), about=record.id, attachment=frame.camera_template)
            for other in others:
                entry.write(Alert(visit.body, other))
        visit.also_on_file_as += others
        visit.eyes += [(side, template)] if template else []
        return Saved(record.id, template, seen_as)

    def note_missing(self, visit: Visit, side: Side, reason: str, context: Context) -> None:
        """Record why an eye has no capture."""
        with self._entering(visit, context) as entry:
            entry.write(MissingEye(visit.body, side, visit.id, reason))

    def finish(self, visit: Visit, context: Context) -> tuple[Outcome, str]:
        """Compare the body with its intake, record the result, and return it with its reason."""
        with self._entering(visit, context) as entry:
            outcome, reason = self._check(visit)
            entry.write(Custody(visit.body, visit.id, visit.purpose, outcome))
            if outcome == "conflict":
                entry.write(Alert(visit.body, None))
        return outcome, reason

    def void(self, visit: Visit, context: Context) -> None:
        """Take a visit's captures out of the search. They stay on record."""
        if visit.records:
            with self._entering(visit, context) as entry:
                entry.write(Void(visit.body, list(visit.records)))

    def alerts(self, body: str) -> list[Alert]:
        """What has been found about a number."""
        with self._lock:
            return self.known.alerts(body)

    def camera_templates(self, body: str) -> tuple[bytes, ...]:
        """The camera's own templates from a body's intake, if that was on this kit."""
        with self._lock, self.store.reading() as ledger:
            about = records.c.about.in_(self.known.intake_records(body))
            found = list(ledger.select(about, records.c.kind == "cameratemplate"))
            return tuple(filter(None, (ledger.attachment(record.id) for record in found)))

    def _check(self, visit: Visit) -> tuple[Outcome, str]:
        earlier = [eyes for visit_id, eyes in self.known.intakes(visit.body).items() if visit_id != visit.id]
        results = [compare_bodies(visit.eyes, eyes, calibration=self.known.calibration) for eyes in earlier]
        if not results:
            return "unknown", "no intake under this number is on this kit"
        worst_first = ("conflict", "consistent", "inconclusive")
        result = min(results, key=lambda result: worst_first.index(result.verdict))
        return result.verdict, result.reason

    def _check_room(self, size: int) -> None:
        """The reserve leaves room for receipts and compressed copies, without which the kit could not drain."""
        assert self.store.database.file
        if (free := shutil.disk_usage(self.store.database.file).free) < self._reserve_bytes + 2 * size:
            raise StorageError(
                f"NOT SAVED: the disk is full ({free // 2**20} MB free); export a bundle and change the card"
            )

    @contextmanager
    def _entering(self, visit: Visit, context: Context) -> Iterator["_Entry"]:
        """Memory changes only once the disk has."""
        with self._lock:
            with self.store.writing() as ledger:
                yield (entry := _Entry(ledger, context))
            self.learn(entry.written)
            visit.records += [share.record for share in entry.written]
        self._on_saved()


@dataclass
class _Entry:
    ledger: Ledger
    context: Context
    written: list[Share] = field(default_factory=list)

    def write(self, event: KitEvent, about: str | None = None, attachment: bytes | None = None) -> Record:
        record = self.ledger.write(event, self.context, about=about, attachment=attachment)
        outbox.enqueue(self.ledger, record)
        self.written.append(Share.of(record, event))
        return record
