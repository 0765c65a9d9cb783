"""The visit that the operator is in the middle of."""

import secrets
from dataclasses import dataclass, field
from typing import Self

from edgeiris.cases.casebook import Casebook
from edgeiris.cases.searches import Hit
from edgeiris.cases.visits import Visit, visit_code
from edgeiris.iris.bodies import SIDES, Side
from edgeiris.iris.template import Template
from edgeiris.records.events import OnFile, Purpose, VisitEvent


@dataclass
class InHand:
    """A restart reads it back from the visit's records."""

    kit: str
    body: str
    purpose: Purpose
    hours_since_death: float | None
    label: str = field(default_factory=lambda: secrets.token_hex(4))
    on_file: OnFile | None = None  # Fixed by the first capture.
    sitting: int = 0
    started: bool = False  # Something has been saved.
    interrupted: bool = False  # Nothing has been saved since a restart.
    noted: set[Side] = field(default_factory=set)  # Captured, or recorded as missing.
    retaken: set[Side] = field(default_factory=set)
    seen: bool = False  # An iris has been captured in this sitting.
    fresh: dict[str, Template] = field(default_factory=dict)  # By capture, with their images for the second look.
    hits: list[Hit] = field(default_factory=list)  # Of those, since two near misses may add up.

    @classmethod
    def resuming(cls, visit: Visit, purpose: Purpose) -> Self:
        """An unfinished visit of this kit's."""
        first = visit.facts[0].event
        assert isinstance(first, VisitEvent)
        return cls(
            visit.author,
            visit.written,
            visit.purpose or purpose,
            visit.hours_since_death,
            first.visit,
            on_file=visit.on_file if visit.captures else None,
            sitting=1 + max((eye.sitting for eye in visit.captures), default=0),
            started=True,
            interrupted=True,
            noted={eye.side for eye in visit.eyes if eye.side} | set(visit.missing),
        )

    @property
    def code(self) -> str:
        """As the case knows it."""
        return visit_code(self.kit, self.label, self.body)

    @property
    def next_side(self) -> Side:
        """The first eye that has not been dealt with, or else the last."""
        return next((side for side in SIDES if side not in self.noted), SIDES[-1])

    def note_a_break(self) -> None:
        """The camera may be on another body from here on."""
        if self.seen:
            self.sitting, self.seen = self.sitting + 1, False

    def visit_in(self, book: Casebook) -> Visit | None:
        """None if nothing has been saved, or if it has been voided or refiled meanwhile."""
        case = book.case(self.body)
        return next((visit for visit in case.live if visit.code == self.code), None) if case else None

    def on_file_in(self, book: Casebook) -> OnFile:
        """What the kit held under the number when this visit began."""
        case = book.case(self.body)
        return self.on_file or (case.on_file(apart_from=self.code) if case else "nothing")
