"""Writing what the case model says into the derived tables. Any process may, since it needs no index."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from edgeiris.cases.case import Case
from edgeiris.cases.casebook import Casebook
from edgeiris.cases.facts import Fact
from edgeiris.cases.numbers import key_of, likeness_of
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.tables import candidates, eyes, feed, findings, imported, mentions, numbers
from edgeiris.gallery.casework.tasks import URGENCY, Task
from edgeiris.records import events
from edgeiris.records.database import count, insert_new, lock
from edgeiris.records.keys import GALLERY
from edgeiris.records.record import Context, Record
from edgeiris.records.schema import backlog
from edgeiris.records.store import Ledger

Row = dict[str, Any]
_NOTICES = events.Alert | events.TimeCorrection | events.Request | events.Erasure


def take_turn(ledger: Ledger) -> None:
    """Wait for other writers of these tables. It is the lock of the gallery's chain, so the two cannot deadlock."""
    lock(ledger.db, GALLERY)


def sign(
    cases: Cases, event: events.AnyEvent, user: str, about: str | None = None, attachment: bytes | None = None
) -> Record:
    """A record in a person's name, which takes effect at once."""
    record = cases.ledger.write(event, Context(user), about=about, attachment=attachment)
    enter(cases, [record])
    return record


def enter(cases: Cases, records: Iterable[Record]) -> None:
    """Take account of accepted records. Entering one twice changes nothing."""
    derive(cases, mention(cases.ledger, records))


def mention(ledger: Ledger, records: Iterable[Record]) -> list[str]:
    """Make records findable and pass them to the feed. Returns the keys that they name."""
    take_turn(ledger)
    facts = list(map(Fact.of, records))
    rows = [{"key": key, "record": fact.record} for fact in facts for key in sorted(fact.keys)]
    insert_new(ledger.db, mentions, rows)
    insert_new(ledger.db, feed, [{"record": fact.record} for fact in facts if _is_for_kits(ledger, fact)])
    return [row["key"] for row in rows]


def derive(cases: Cases, keys: Collection[str], *, search_all: bool = False) -> set[str]:
    """Write again the rows of some numbers, and of all that they are tied to. Returns the keys of both."""
    db, book = cases.ledger.db, cases.book(keys)
    covered = list({*keys, *(key for fact in book.facts for key in fact.keys)})
    for table, rows in ((numbers, _number_rows(book.cases)), (findings, _finding_rows(book))):
        db.execute(table.delete().where(table.c.key.in_(covered)))
        insert_new(db, table, list(rows))
    marks = {row.capture: row.mark for row in db.execute(eyes.select().where(eyes.c.key.in_(covered)))}
    changed = [
        {
            "capture": eye.capture,
            "origin": book.captures[eye.capture][0].origin,
            "key": book.captures[eye.capture][0].key,
            "mark": book.marks[eye.capture],
            "source": eye.source if eye.searched else None,
            "hours": eye.hours_since_death,
            "unsearched": bool(eye.searched),
        }
        for eye in book.changed_since({} if search_all else marks)
    ]
    # What is gone keeps a row, which tells the index to forget it.
    gone: Row = {"origin": "", "key": "", "mark": "", "source": None, "hours": None, "unsearched": False}
    changed += [gone | {"capture": capture} for capture in marks if capture not in book.captures]
    if stale := [row["capture"] for row in changed if row["capture"] in marks]:
        db.execute(eyes.delete().where(eyes.c.capture.in_(stale)))
        db.execute(candidates.delete().where(sa.or_(candidates.c.probe.in_(stale), candidates.c.candidate.in_(stale))))
    insert_new(db, eyes, changed)
    note_change(cases.ledger)
    return set(covered)


def forget(cases: Cases, record_ids: Sequence[str]) -> None:
    """These have been erased, and with them perhaps a match that tied other captures together."""
    db = cases.ledger.db
    keys = set(db.scalars(sa.select(mentions.c.key).where(mentions.c.record.in_(record_ids))))
    keys |= set(cases.keys_of(record_ids).values()) - {""}
    for table in (mentions, feed, imported):
        db.execute(table.delete().where(table.c.record.in_(record_ids)))
    derive(cases, keys, search_all=True)


def changes(ledger: Ledger) -> int:
    """A number that moves whenever these tables do."""
    return int(ledger.setting("changes") or 0)


def note_change(ledger: Ledger) -> None:
    """For open pages."""
    ledger.set("changes", str(changes(ledger) + 1))


def awaiting_matching(ledger: Ledger) -> int:
    """Records that have yet to be entered, and captures that have yet to be searched for."""
    return count(ledger.db, backlog) + count(ledger.db, eyes, eyes.c.unsearched == sa.true())


def last_eye(ledger: Ledger) -> int:
    """The serial of the capture that changed last."""
    return ledger.db.scalar(sa.func.max(eyes.c.serial)) or 0


def are_searched(ledger: Ledger, after: int, up_to: int) -> bool:
    """Whether the matcher has dealt with the captures that changed between two such serials."""
    return not count(ledger.db, eyes, eyes.c.serial > after, eyes.c.serial <= up_to, eyes.c.unsearched)


def _is_for_kits(ledger: Ledger, fact: Fact) -> bool:
    """All that the model needs of the dead, and nothing of the missing."""
    match event := fact.event:
        case events.Capture():
            return event.origin == "postmortem"
        case events.Correction():
            return any(_is_for_kits(ledger, Fact.of(capture)) for capture in ledger.many([fact.about or ""]))
        case events.Match() | events.SecondLook():
            return event.other_origin == "postmortem"
        case events.Opinion():
            return event.other_origin == "postmortem" and event.stage == "decision"
    return isinstance(event, events.VisitEvent | events.MendEvent | _NOTICES)


def _number_rows(cases: Iterable[Case]) -> Iterator[Row]:
    for case in cases:
        row = {
            "origin": case.origin,
            "body": case.number,
            "live": bool(case.live),
            "on_file": case.on_file(),
            "captures": sum(len(visit.captures) for visit in case.visits),
            "searchable": sum(len(visit.eyes) for visit in case.visits),
            "unplaced": sum(not visit.is_the_body for visit in case.live),
        }
        for number in case.numbers:
            listed = number == case.number and bool(case.visits)
            yield row | {"key": key_of(number), "likeness": likeness_of(number), "listed": listed}


def _finding_rows(book: Casebook) -> Iterator[Row]:
    for finding in book.open_findings():
        task = Task.of(book, finding)
        yield {
            "key": finding.cases[0].id.key,
            "code": finding.code,
            "urgency": URGENCY[finding.kind],
            "distance": task.distance if finding.kind == "candidate" and task.distance else 0,
            "task": msgspec.json.encode(task).decode(),
        }
