"""Searching, which follows behind the receipts. One process at a time does it, so no two captures miss each other."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from edgeiris.errors import FormatError
from edgeiris.files import sole_holder
from edgeiris.gallery.casework import deriving
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.tables import candidates, eyes
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.iris.index import Candidate, Index
from edgeiris.iris.template import Origin, Template
from edgeiris.records.database import count, insert_new
from edgeiris.records.events import Capture, Correction
from edgeiris.records.store import Ledger, Store

log = logging.getLogger(__name__)
KEPT_CANDIDATES = 5  # For each template and collection, beyond those that are `consistent`.
MAX_CANDIDATES = 50
BATCH = 64  # Records to enter at once. A person's correction waits for at most the searches of one batch.
STEP_SECONDS, SAVE_SECONDS = 0.05, 30
ORIGINS: tuple[Origin, Origin] = ("postmortem", "living")
_NEXT = eyes.select().where(eyes.c.serial > sa.bindparam("after")).order_by(eyes.c.serial).limit(BATCH)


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
    """Keeps the indexes, which are only a cache of the table of eyes."""

    def __init__(self, gallery: GalleryFolder, store: Store) -> None:
        self._gallery, self._store, self._saved = gallery, store, time.monotonic()
        self._serial = 0  # Of the last row that the indexes cover.
        try:
            self._open_indexes()
        except FormatError as error:
            log.info("building the indexes again: %s", error)
            for origin in ORIGINS:
                shutil.rmtree(gallery.index_folder(origin), ignore_errors=True)
            self._open_indexes()

    def step(self) -> int:
        """Work for a moment, and return how many records and captures were dealt with."""
        with self._store.reading() as ledger:
            if not (self._next_eyes(ledger) or ledger.deferred(1)):
                return 0
        with self._store.writing() as ledger:
            deriving.take_turn(ledger)
            cases, waiting = Cases(ledger, self._gallery.calibration), []
            if not (rows := self._next_eyes(ledger)):
                deriving.enter(cases, ledger.many(waiting := list(ledger.deferred(BATCH))))
                ledger.finish(waiting)
                rows = self._next_eyes(ledger)
            done = self._search(cases, rows)
        self._serial = done[-1].serial if done else self._serial
        if time.monotonic() > self._saved + SAVE_SECONDS or any(not row.key for row in done):  # Erased.
            self.save()
        return len(waiting) or len(done)

    def save(self) -> None:
        """Note in each index the last row that it covers."""
        for index in self._indexes.values():
            index.save(str(self._serial))
        self._saved = time.monotonic()

    def _next_eyes(self, ledger: Ledger) -> Sequence[sa.Row[Any]]:
        return ledger.db.execute(_NEXT, {"after": self._serial}).all()

    def _open_indexes(self) -> None:
        calibration = self._gallery.calibration
        self._indexes = {o: Index(self._gallery.index_folder(o), calibration=calibration) for o in ORIGINS}
        mark, *others = {index.mark or "0" for index in self._indexes.values()}
        with self._store.reading() as ledger:
            if others or not mark.isdecimal() or int(mark) > deriving.last_eye(ledger):
                raise FormatError("they were saved for another database")
            self._serial = int(mark)
            for capture in ledger.db.scalars(sa.select(eyes.c.capture).where(eyes.c.serial > self._serial)):
                self._forget(capture)
            covered = count(ledger.db, eyes, eyes.c.serial <= self._serial, eyes.c.source.is_not(None))
            if sum(map(len, self._indexes.values())) != covered:
                raise FormatError("they do not agree with the database")

    def _forget(self, capture: str) -> None:
        for index in self._indexes.values():
            index.forget(capture)

    def _search(self, cases: Cases, rows: Sequence[sa.Row[Any]]) -> list[sa.Row[Any]]:
        """Returns the rows that there was time for."""
        templates, stop = templates_of(cases.ledger, rows), time.monotonic() + STEP_SECONDS
        done, hits = [], {}
        for row in rows:
            self._forget(row.capture)
            if template := templates.get(row.capture):
                if row.unsearched:
                    hits[row.capture] = self._closest(template, row.origin)
                self._indexes[row.origin].add(row.capture, template)
            done.append(row)
            if time.monotonic() > stop:
                break
        if searched := [row.serial for row in done if row.unsearched]:
            cases.ledger.db.execute(eyes.update().where(eyes.c.serial.in_(searched)).values(unsearched=False))
            keep_hits(cases, hits)
        return done

    def _closest(self, template: Template, origin: Origin) -> list[Candidate]:
        closest: list[Candidate] = []
        if template.encoder == self._gallery.calibration.encoder:
            # The living are never searched against each other.
            for among in ORIGINS if origin == "postmortem" else ORIGINS[:1]:
                found = self._indexes[among].search(template, KEPT_CANDIDATES)
                if len(found) == KEPT_CANDIDATES and found[-1].verdict == "consistent":
                    found = self._indexes[among].search(template, MAX_CANDIDATES)
                closest += found
        return closest


def templates_of(ledger: Ledger, rows: Sequence[sa.Row[Any]]) -> dict[str, Template]:
    """By capture, for rows of the table of eyes."""
    wanted = {row.source: row for row in rows if row.source}
    return {
        row.capture: replace(Template.from_bytes(record.event.template), hours_since_death=row.hours)
        for record in ledger.many(wanted)
        if isinstance(record.event, Capture | Correction) and record.event.template and (row := wanted[record.id])
    }


def keep_hits(cases: Cases, hits: Mapping[str, Sequence[Candidate]]) -> int:
    """Keep what searches found as candidates, and sign the matches that are news. Returns how many those are."""
    ledger = cases.ledger
    keys = cases.keys_of({*hits, *(hit.key for found in hits.values() for hit in found)})
    # A missing person may bear the number of a body, so the keys alone cannot tell which are of one case.
    pairs = [(probe, hit) for probe, found in hits.items() for hit in found if keys.get(probe) and keys.get(hit.key)]
    rows = [
        {"probe": probe, "candidate": c.key, "verdict": c.verdict, "distance": c.distance, "comparisons": c.comparisons}
        for probe, c in pairs
    ]
    insert_new(ledger.db, candidates, rows)
    deriving.note_change(ledger)
    matching = {keys[capture] for probe, hit in pairs if hit.verdict == "consistent" for capture in (probe, hit.key)}
    if news := cases.book(matching).unrecorded(hits):
        deriving.enter(cases, [ledger.write(match) for match in news])
    return len(news)
