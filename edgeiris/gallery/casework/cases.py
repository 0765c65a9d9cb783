"""A case is every record under one number. The living are a collection apart, so a number may be in both."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from edgeiris.iris.bodies import Side
from edgeiris.iris.template import Origin, Template
from edgeiris.records.events import Alert, Alias, Capture, Correction, Opinion
from edgeiris.records.record import Record
from edgeiris.records.schema import entries, records, voided
from edgeiris.records.store import Ledger

_VOIDED = sa.select(voided.c.record).where(
    voided.c.record == sa.bindparam("id"), records.c.id == voided.c.record, records.c.author == voided.c.author
)


class CaseId(NamedTuple):
    """A collection and a number."""

    origin: Origin
    body: str


@dataclass(frozen=True)
class Eye:
    """A template that is being searched: a capture's own, or the latest correction of it."""

    record: str
    capture: str
    side: Side | None
    visit: str
    template: Template

    @classmethod
    def of(cls, record: Record) -> "Eye":
        """Raises `FormatError` if the template cannot be read."""
        event = record.event
        assert isinstance(event, Capture | Correction)
        capture = record.header.about or record.id
        return cls(record.id, capture, event.side, event.visit, Template.from_bytes(event.template or b""))


def cases_named(ledger: Ledger, record: Record) -> list[CaseId]:
    """The case that a record belongs to, then any other that it names."""
    match event := record.event:
        case Capture():
            return [CaseId(event.origin, event.body)]
        case Correction():
            capture = ledger.find(record.header.about or "")
            return cases_named(ledger, capture) if capture else []
        case Alert(other=str() as other) | Alias(alias=other):
            return [CaseId("postmortem", event.body), CaseId("postmortem", other)]
        case Opinion():
            return [CaseId("postmortem", event.body), CaseId(event.other_origin, event.other)]
        case _:
            body = getattr(event, "body", None)
            return [CaseId("postmortem", body)] if body else []


def in_case(case: CaseId) -> sa.ColumnElement[bool]:
    """The entries that belong to a case."""
    return sa.and_(entries.c.body == case.body, entries.c.origin == case.origin)


def records_where(ledger: Ledger, *conditions: sa.ColumnElement[bool]) -> list[Record]:
    """The records whose entries meet the conditions."""
    return list(ledger.select(records.c.id.in_(sa.select(entries.c.record).where(*conditions))))


def eyes_by_visit(ledger: Ledger, case: CaseId) -> dict[str, list[Eye]]:
    """The searched templates of a case."""
    visits = defaultdict(list)
    for eye in map(Eye.of, records_where(ledger, in_case(case), entries.c.searched)):
        visits[eye.visit].append(eye)
    return visits


def is_void(ledger: Ledger, record_id: str) -> bool:
    """Whether the kit that made a record has voided it. No other kit can."""
    return ledger.db.scalar(_VOIDED, {"id": record_id}) is not None
