"""An open finding, as the queue and `gallery status` show it."""

from dataclasses import dataclass
from typing import Self

import msgspec
import sqlalchemy as sa

from edgeiris.cases.casebook import Casebook
from edgeiris.cases.findings import Finding, Kind
from edgeiris.gallery.casework.tables import findings
from edgeiris.iris.template import Origin
from edgeiris.records.store import Ledger

URGENCY: dict[Kind, int] = {"two people": 0, "two numbers": 0, "unplaced": 1, "candidate": 2}


@dataclass(frozen=True)
class Task:
    """Something that needs a person."""

    code: str
    kind: Kind
    finding: str
    text: str
    blocks: bool  # Nobody passes under its numbers.
    body: str  # A candidate for a body that has not been placed does not go by the number that it came under.
    numbers: list[str]  # Of the bodies that it is about.
    other: str | None
    other_origin: Origin
    records: tuple[str, str] | None  # A pair to open side by side.
    distance: float | None
    stage: str | None  # The last word on it so far.

    @classmethod
    def of(cls, book: Casebook, finding: Finding) -> Self:
        """Of a finding in this book."""
        first, other, result = finding.cases[0], finding.cases[1] if finding.cases[1:] else None, None
        if finding.pair:
            a, b = (book.captures[capture][1] for capture in finding.pair)
            result = book.scorer.pair(a, b)
        return cls(
            finding.code,
            finding.kind,
            finding.title,
            finding.text,
            finding.blocks,
            book.filed[finding.pair[0]].name if finding.kind == "candidate" and finding.pair else first.number,
            [case.number for case in finding.cases if case.origin == "postmortem"],
            other.number if other else None,
            other.origin if other else "postmortem",
            finding.pair,
            result.distance if result else None,
            finding.stage,
        )


def queue(ledger: Ledger, *conditions: sa.ColumnElement[bool], start: int = 0, limit: int | None = None) -> list[Task]:
    """What stops bodies comes first, then the unplaced, then candidates with the closest first."""
    order = findings.c.urgency, findings.c.distance, findings.c.key, findings.c.code
    query = sa.select(findings.c.task).where(*conditions).order_by(*order).offset(start).limit(limit)
    return [msgspec.json.decode(task, type=Task) for task in ledger.db.scalars(query)]
