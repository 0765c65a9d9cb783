"""Matching, which follows behind intake. One process at a time does it, so no two captures can miss each other."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from edgeiris.errors import FormatError
from edgeiris.files import sole_holder
from edgeiris.gallery.casework.cases import CaseId, Eye, cases_named, eyes_by_visit, is_void, records_where
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.iris.bodies import compare_bodies
from edgeiris.iris.index import Candidate, Index
from edgeiris.iris.template import Origin
from edgeiris.records.database import count, insert_new, lock
from edgeiris.records.events import Alert, Capture, Correction, Erasure, Opinion, Request, Void
from edgeiris.records.record import Record
from edgeiris.records.schema import entries, matches, records, voided
from edgeiris.records.store import Ledger, Store

log = logging.getLogger(__name__)
KEPT_CANDIDATES = 5  # For each template and collection, beyond those that are `consistent`.
MAX_CANDIDATES = 50
STEP_SECONDS, SAVE_SECONDS = 0.05, 30
ORIGINS: tuple[Origin, Origin] = ("postmortem", "living")
SHARED_WITH_KITS = (Capture, Correction, Void, Alert, Request, Erasure)
_ENTERED = sa.select(entries.c.record).where(entries.c.record == sa.bindparam("id"))
_MARK_SEARCHED = entries.update().where(entries.c.record == sa.bindparam("id")).values(searched=True)
_CASES = entries.select().where(entries.c.record.in_(sa.bindparam("ids", expanding=True)), entries.c.searched)


@contextmanager
def sole_matcher(gallery: GalleryFolder, store: Store) -> Iterator["Matcher | None"]:
    """The matcher, or None while another process has it."""
    with sole_holder(gallery.matcher_lock) as ours:
        yield (matcher := Matcher(gallery, store) if ours else None)
        if matcher:
            matcher.save()


def match_backlog(gallery: GalleryFolder, store: Store, progress: Callable[[int], object] = lambda _: None) -> None:
    """Clear the backlog, unless a running gallery is there to do it."""
    with sole_matcher(gallery, store) as matcher:
        while matcher and (done := matcher.step()):
            progress(done)


class Matcher:
    """Keeps the entries, the matches and the indexes. The indexes are only a cache of the entries."""

    def __init__(self, gallery: GalleryFolder, store: Store) -> None:
        self._gallery, self._store, self._saved = gallery, store, time.monotonic()
        self._indexes = {origin: self._open_index(origin) for origin in ORIGINS}

    def step(self) -> int:
        """Work on the backlog for a moment, and return how many records were done."""
        with self._store.reading() as ledger:
            waiting = ledger.deferred(200)
        if not waiting:
            return 0
        done, erased, stop = [], False, time.monotonic() + STEP_SECONDS
        with self._store.writing() as ledger:
            lock(ledger.db, "entries")
            for record_id in waiting:
                try:
                    erased |= self._enter(ledger, ledger.get(record_id))
                except FormatError as error:
                    log.error("record %s is stored but cannot be searched: %s", record_id, error)
                done.append(record_id)
                if time.monotonic() > stop:
                    break
            ledger.finish(done)
        if erased or time.monotonic() > self._saved + SAVE_SECONDS:
            self.save()
        return len(done)

    def save(self) -> None:
        """Note in each index the last entry that it covers."""
        with self._store.reading() as ledger:
            last = ledger.db.execute(entries.select().order_by(entries.c.serial.desc()).limit(1)).first()
        for index in self._indexes.values():
            index.save(f"{last.serial} {last.record}" if last else "")
        self._saved = time.monotonic()

    def _open_index(self, origin: Origin) -> Index:
        folder, calibration = self._gallery.index_folder(origin), self._gallery.calibration
        with self._store.reading() as ledger:
            try:
                index = Index(folder, calibration=calibration)
                serial, _, record = (index.mark or "0").partition(" ")
                if record and not count(
                    ledger.db, entries, entries.c.serial == int(serial), entries.c.record == record
                ):
                    raise FormatError("the database has been restored")
                _replay(ledger, index, origin, int(serial))
                # A crash can fall between a change to the index and the commit that explains it.
                if len(index) != count(ledger.db, entries, entries.c.searched, entries.c.origin == origin):
                    raise FormatError("it does not agree with the database")
            except FormatError as error:
                log.info("building the %s index again: %s", origin, error)
                shutil.rmtree(folder, ignore_errors=True)
                index = Index(folder, calibration=calibration)
                _replay(ledger, index, origin, 0)
        return index

    def _enter(self, ledger: Ledger, record: Record) -> bool:
        """Returns whether this was an erasure."""
        event, named = record.event, cases_named(ledger, record)
        if event is None or ledger.db.scalar(_ENTERED, {"id": record.id}):
            return False
        case = named[0] if named else None
        entry = {
            "record": record.id,
            "author": record.header.author,
            "kind": _kind(record),
            "origin": case and case.origin,
            "body": case and case.body,
            "other": named[1].body if len(named) > 1 else None,
            "other_origin": named[1].origin if len(named) > 1 else None,
            "searched": False,
            "shared": isinstance(event, SHARED_WITH_KITS) and not (case and case.origin == "living"),
        }
        ledger.db.execute(entries.insert(), entry)
        if isinstance(event, Void):
            insert_new(
                ledger.db, voided, [{"record": named, "author": record.header.author} for named in event.records]
            )
        self._withdraw(ledger, _withdrawn_by(ledger, record))
        if case and isinstance(event, Capture | Correction) and event.template:
            eye = Eye.of(record)
            if not is_void(ledger, eye.capture):
                self._search(ledger, case, eye)
        return isinstance(event, Erasure)

    def _withdraw(self, ledger: Ledger, ids: list[str]) -> None:
        if ids:
            ledger.db.execute(entries.update().where(entries.c.record.in_(ids)).values(searched=False))
            ledger.db.execute(matches.delete().where(sa.or_(matches.c.probe.in_(ids), matches.c.candidate.in_(ids))))
            for record_id in ids:
                for index in self._indexes.values():
                    index.forget(record_id)

    def _search(self, ledger: Ledger, case: CaseId, eye: Eye) -> None:
        ledger.db.execute(_MARK_SEARCHED, {"id": eye.record})
        if eye.template.encoder == self._gallery.calibration.encoder:
            # The living are never searched against each other.
            for origin in ORIGINS if case.origin == "postmortem" else ORIGINS[:1]:
                found = self._indexes[origin].search(eye.template, KEPT_CANDIDATES)
                if len(found) == KEPT_CANDIDATES and found[-1].verdict == "consistent":
                    found = self._indexes[origin].search(eye.template, MAX_CANDIDATES)
                keep_matches(ledger, eye.record, found)
            if case.origin == "postmortem":
                self._check_one_person(ledger, case, eye)
        self._indexes[case.origin].add(eye.record, eye.template)

    def _check_one_person(self, ledger: Ledger, case: CaseId, eye: Eye) -> None:
        visits, calibration = eyes_by_visit(ledger, case), self._gallery.calibration
        pairs = {
            visit: [(one.side, one.template) for one in eyes if one.template.encoder == calibration.encoder]
            for visit, eyes in visits.items()
        }
        latest = pairs.pop(eye.visit)
        if any(
            compare_bodies(latest, earlier, calibration=calibration).verdict == "conflict" for earlier in pairs.values()
        ):
            _raise_alert(ledger, case.body, None)


def keep_matches(ledger: Ledger, probe: str, found: list[Candidate]) -> None:
    """Store the candidates from other cases, and raise an alert where one iris is under two numbers."""
    if not found:
        return
    named = ledger.db.execute(_CASES, {"ids": [probe, *(candidate.key for candidate in found)]})
    cases = {row.record: CaseId(row.origin, row.body) for row in named}
    own = cases.get(probe)
    others = [candidate for candidate in found if own and cases.get(candidate.key, own) != own]
    rows = [
        {"probe": probe, "candidate": c.key, "verdict": c.verdict, "distance": c.distance, "comparisons": c.comparisons}
        for c in others
    ]
    insert_new(ledger.db, matches, rows)
    for other in sorted({cases[candidate.key] for candidate in others if candidate.verdict == "consistent"}):
        if own and own.origin == other.origin == "postmortem":
            _raise_alert(ledger, own.body, other.body)


def _raise_alert(ledger: Ledger, body: str, other: str | None) -> None:
    """Once for each finding, whether a kit or the gallery makes it first."""
    ways = [(body, other), (other, body)] if other else [(body, None)]
    same = sa.or_(*(sa.and_(entries.c.body == a, entries.c.other == b) for a, b in ways))
    if not count(ledger.db, entries, entries.c.kind == "alert", same):
        record = ledger.write(Alert(body, other))
        entry = {"record": record.id, "author": record.header.author, "kind": "alert", "origin": "postmortem"}
        ledger.db.execute(
            entries.insert(),
            entry
            | {"body": body, "other": other, "other_origin": other and "postmortem", "searched": False, "shared": True},
        )


def _kind(record: Record) -> str:
    """An opinion goes by its stage, so that the queue can be read without opening any."""
    if isinstance(event := record.event, Opinion):
        return "deferral" if event.outcome == "deferred" else event.stage
    return record.header.kind


def _withdrawn_by(ledger: Ledger, record: Record) -> list[str]:
    """The records whose templates this one takes out of the search."""
    if isinstance(record.event, Erasure):
        captures = record.event.records
    elif isinstance(record.event, Void):
        captures = [named for named in record.event.records if is_void(ledger, named)]
    elif isinstance(record.event, Correction) and record.header.about:
        captures = [record.header.about]
    else:
        return []
    corrections = (
        sa.select(entries.c.record).join(records, records.c.id == entries.c.record).where(records.c.about.in_(captures))
    )
    later = sa.select(entries.c.serial).where(entries.c.record == record.id).scalar_subquery()
    return [*captures, *ledger.db.scalars(corrections.where(entries.c.serial < later))]


def _replay(ledger: Ledger, index: Index, origin: Origin, after: int) -> None:
    """Bring an index up to date with the entries."""
    new = entries.c.serial > after
    if after:
        for record in records_where(ledger, new, entries.c.kind.in_(["void", "erasure", "correction"])):
            for record_id in _withdrawn_by(ledger, record):
                index.forget(record_id)
    searched = sa.select(entries.c.record).where(new, entries.c.searched, entries.c.origin == origin)
    for record in ledger.select(records.c.id.in_(searched)):
        index.add(record.id, Eye.of(record).template)
