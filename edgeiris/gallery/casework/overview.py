"""The incident at a glance, and its list of cases."""

from dataclasses import dataclass

import sqlalchemy as sa

from edgeiris.gallery.admin.status import KitStatus, kit_statuses
from edgeiris.gallery.casework.cases import CaseId
from edgeiris.gallery.casework.examining import STAGE_KINDS
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.iris.template import Origin
from edgeiris.records import schema
from edgeiris.records.database import count
from edgeiris.records.schema import entries, matches, records
from edgeiris.records.store import Ledger

PAGE = 50
_CAPTURE = entries.c.kind == "capture"


@dataclass(frozen=True)
class Task:
    """Something that needs a person, until the board has decided it."""

    finding: str
    body: str
    other: str | None
    other_origin: Origin
    records: tuple[str, str] | None  # The closest pair, to open side by side.
    distance: float | None
    stage: str | None  # The last word on it so far.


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


def overview(gallery: GalleryFolder, ledger: Ledger, page: int) -> Overview:
    """Conflicts come first, then candidates with the closest first."""

    def cases(origin: Origin) -> int:
        return count(
            ledger.db,
            sa.select(entries.c.body)
            .where(_CAPTURE, entries.c.origin == origin, entries.c.body.is_not(None))
            .distinct()
            .subquery(),
        )

    queue = _queue(ledger, (page + 1) * PAGE + 1)
    return Overview(
        cases("postmortem"),
        cases("living"),
        awaiting_matching=count(ledger.db, schema.backlog),
        in_quarantine=count(ledger.db, records, records.c.quarantine.is_not(None)),
        rejected_messages=count(ledger.db, schema.rejects),
        kits=kit_statuses(gallery, ledger),
        queue=queue[page * PAGE : (page + 1) * PAGE],
        more=len(queue) > (page + 1) * PAGE,
    )


def _queue(ledger: Ledger, wanted: int) -> list[Task]:
    said = (
        sa.select(entries)
        .where(entries.c.kind.in_(STAGE_KINDS), entries.c.body.is_not(None))
        .order_by(entries.c.serial)
    )
    stages: dict[frozenset[CaseId], str] = {}
    for row in ledger.db.execute(said):
        stages[frozenset({CaseId(row.origin, row.body), CaseId(row.other_origin, row.other)})] = row.kind
    tasks: dict[frozenset[CaseId], Task] = {}
    conflicts = sa.select(entries.c.body).where(
        entries.c.kind == "alert", entries.c.body.is_not(None), entries.c.other.is_(None)
    )
    for body in ledger.db.scalars(conflicts.order_by(entries.c.serial)):
        if (stage := stages.get(key := frozenset({CaseId("postmortem", body)}))) != "decision":
            tasks.setdefault(key, Task("Two people under one number", body, None, "postmortem", None, None, stage))

    one, other = entries.alias(), entries.alias()
    pairs = (
        sa.select(
            matches.c.distance, one.c.record, one.c.origin, one.c.body, other.c.record, other.c.origin, other.c.body
        )
        .join(one, one.c.record == matches.c.probe)
        .join(other, other.c.record == matches.c.candidate)
        .where(matches.c.verdict == "consistent", one.c.searched, other.c.searched)
        .order_by(matches.c.distance)
    )
    with ledger.db.execute(pairs.execution_options(yield_per=200)) as rows:
        for distance, *both in rows:
            (record, origin, body), (other_record, other_origin, other_body) = sorted(
                (both[:3], both[3:]), key=lambda side: side[1] == "living"
            )
            if (
                stage := stages.get(key := frozenset({CaseId(origin, body), CaseId(other_origin, other_body)}))
            ) != "decision":
                finding = "Candidate among the missing" if other_origin == "living" else "One iris under two numbers"
                tasks.setdefault(
                    key, Task(finding, body, other_body, other_origin, (record, other_record), distance, stage)
                )
            if len(tasks) >= wanted:
                break
    return list(tasks.values())


def list_cases(ledger: Ledger, origin: Origin, find: str, after: str) -> list[CaseRow]:
    """A page of cases whose number, or an alias of it, holds some text."""
    wanted = sa.and_(_CAPTURE, entries.c.origin == origin, entries.c.body > after)
    if find:
        alias = entries.alias()
        aliased = sa.select(alias.c.body).where(alias.c.kind == "alias", alias.c.other.icontains(find, autoescape=True))
        wanted &= sa.or_(entries.c.body.icontains(find, autoescape=True), entries.c.body.in_(aliased))
    bodies = ledger.db.scalars(
        sa.select(entries.c.body).where(wanted).distinct().order_by(entries.c.body).limit(PAGE)
    ).all()
    counts = sa.func.count().filter(_CAPTURE), sa.func.count().filter(entries.c.searched)
    rows = sa.select(entries.c.body, *counts).where(entries.c.body.in_(bodies), entries.c.origin == origin)
    return [CaseRow(origin, *row) for row in ledger.db.execute(rows.group_by(entries.c.body).order_by(entries.c.body))]
