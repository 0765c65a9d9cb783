"""The incident at a glance, and its list of cases."""

from dataclasses import dataclass

import sqlalchemy as sa

from edgeiris.cases.numbers import key_of
from edgeiris.gallery.casework.deriving import awaiting_matching
from edgeiris.gallery.casework.tables import numbers
from edgeiris.gallery.casework.tasks import Task, queue
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.ingest.contacts import KitStatus, kit_statuses
from edgeiris.gallery.ingest.tables import rejects
from edgeiris.iris.template import Origin
from edgeiris.records.database import count
from edgeiris.records.schema import records
from edgeiris.records.store import Ledger

PAGE = 50


@dataclass(frozen=True)
class Overview:
    """The first page."""

    bodies: int
    missing_people: int
    awaiting_matching: int
    in_quarantine: int
    rejected_messages: int
    kits: list[KitStatus]
    queue: list[Task]
    more: bool  # The queue goes on past this page.


@dataclass(frozen=True)
class CaseRow:
    """A line of the list of cases."""

    origin: Origin
    body: str
    captures: int
    searchable: int  # Fewer than the captures where one has no iris or has been voided.
    unplaced: int  # Visits.
    voided: bool  # All of its visits are, so it is not counted.


def _listed(origin: Origin) -> sa.ColumnElement[bool]:
    return sa.and_(numbers.c.origin == origin, numbers.c.listed == sa.true())


def count_cases(ledger: Ledger, origin: Origin) -> int:
    """Those with a visit that is not void."""
    return count(ledger.db, numbers, _listed(origin), numbers.c.live)


def all_cases(ledger: Ledger, origin: Origin) -> list[str]:
    """What the cases that `count_cases` counts go by."""
    return sorted(ledger.db.scalars(sa.select(numbers.c.body).where(_listed(origin), numbers.c.live)))


def overview(gallery: GalleryFolder, ledger: Ledger, page: int) -> Overview:
    """With one page of the queue."""
    tasks = queue(ledger, start=page * PAGE, limit=PAGE + 1)
    return Overview(
        count_cases(ledger, "postmortem"),
        count_cases(ledger, "living"),
        awaiting_matching=awaiting_matching(ledger),
        in_quarantine=count(ledger.db, records, records.c.quarantine.is_not(None)),
        rejected_messages=count(ledger.db, rejects),
        kits=kit_statuses(gallery, ledger),
        queue=tasks[:PAGE],
        more=len(tasks) > PAGE,
    )


def list_cases(ledger: Ledger, origin: Origin, find: str, after: str) -> list[CaseRow]:
    """A page of cases whose number, or an alias of it, holds some text."""
    query = numbers.select().where(_listed(origin), numbers.c.body > after).order_by(numbers.c.body).limit(PAGE)
    if find:
        every = numbers.alias()
        holding = every.c.origin == origin, every.c.key.contains(key_of(find), autoescape=True)
        query = query.where(numbers.c.body.in_(sa.select(every.c.body).where(*holding)))
    return [
        CaseRow(origin, row.body, row.captures, row.searchable, row.unplaced, not row.live)
        for row in ledger.db.execute(query)
    ]
