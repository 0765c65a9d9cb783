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
from edgeiris.gallery.casework.hits import Found, keep, weigh
from edgeiris.gallery.casework.tables import eyes
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.iris.index import Candidate, Index
from edgeiris.iris.template import Origin, Template
from edgeiris.records.database import count
from edgeiris.records.events import Capture, Correction
from edgeiris.records.store import Ledger, Store

log = logging.getLogger(__name__)
BATCH = 64  # Records to enter at once. A person's correction waits for at most the searches of one batch.
STEP_SECONDS, SAVE_SECONDS = 0.05, 30
ORIGINS: tuple[Origin, Origin] = ("postmortem", "living")
Row = sa.Row[Any]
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
        """Work for a moment, and return how many records or captures were dealt with."""
        with self._store.reading() as ledger:
            rows = ledger.db.execute(_NEXT, {"after": self._serial}).all()
            templates, waiting = templates_of(ledger, rows), [] if rows else ledger.deferred(BATCH)
        if waiting:
            with self._writing() as cases:
                deriving.enter(cases, cases.ledger.many(waiting))
                cases.ledger.finish(waiting)
        elif rows:
            rows, hits = self._search(rows, templates)  # Outside any transaction, so that receipts need not wait.
            if searched := [row.serial for row in rows if row.unsearched]:
                with self._store.reading() as ledger:
                    weighed = weigh(Cases(ledger, self._gallery.calibration), hits)
                with self._writing() as cases:
                    cases.ledger.db.execute(eyes.update().where(eyes.c.serial.in_(searched)).values(unsearched=False))
                    keep(cases, weighed)
            self._serial = rows[-1].serial
            if time.monotonic() > self._saved + SAVE_SECONDS or any(not row.key for row in rows):  # Erased.
                self.save()
        return len(waiting or rows)

    def save(self) -> None:
        """Note in each index the last row that it covers."""
        for index in self._indexes.values():
            index.save(str(self._serial))
        self._saved = time.monotonic()

    @contextmanager
    def _writing(self) -> Iterator[Cases]:
        with self._store.writing() as ledger:
            deriving.take_turn(ledger)
            yield Cases(ledger, self._gallery.calibration)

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

    def _search(self, rows: Sequence[Row], templates: Mapping[str, Template]) -> tuple[list[Row], Found]:
        """Returns the rows that there was time for, and what they hit."""
        done, hits, stop = [], {}, time.monotonic() + STEP_SECONDS
        for row in rows:
            self._forget(row.capture)
            if template := templates.get(row.capture):
                if row.unsearched:
                    hits[row.capture] = self._closest(template, row.origin)
                self._indexes[row.origin].add(row.capture, template)
            done.append(row)
            if time.monotonic() > stop:
                break
        return done, hits

    def _closest(self, template: Template, origin: Origin) -> list[Candidate]:
        if template.encoder != self._gallery.calibration.encoder:
            return []
        among = ORIGINS if origin == "postmortem" else ORIGINS[:1]  # The living are never searched against each other.
        return [found for collection in among for found in self._indexes[collection].closest(template)]


def templates_of(ledger: Ledger, rows: Sequence[Row]) -> dict[str, Template]:
    """By capture, for rows of the table of eyes."""
    wanted = {row.source: row for row in rows if row.source}
    return {
        row.capture: replace(Template.from_bytes(record.event.template), hours_since_death=row.hours)
        for record in ledger.many(wanted)
        if isinstance(record.event, Capture | Correction) and record.event.template and (row := wanted[record.id])
    }
