"""Records to visits, with the mends applied. Whose body a visit shows is decided in `reference`."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeVar

from edgeiris.cases.facts import Fact
from edgeiris.cases.numbers import key_of
from edgeiris.errors import FormatError
from edgeiris.iris.bodies import Side
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.template import Origin, Template
from edgeiris.iris.verdicts import Result, compare
from edgeiris.records.events import (
    Capture,
    Correction,
    Custody,
    HoursCorrection,
    MissingEye,
    OnFile,
    Outcome,
    Purpose,
    Refiling,
    Role,
    SideCorrection,
    SubjectMend,
    VisitEvent,
    Void,
)
from edgeiris.records.keys import GALLERY

CODE_LENGTH = 8
Standing = Literal["intake", "passed", "placed", "disputed", "unplaced", "void"]
Mend = TypeVar("Mend", bound=SubjectMend)


def code_of(*parts: str) -> str:
    """Short enough to type, and long enough to stand alone within a case."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:CODE_LENGTH]


def visit_code(author: str, label: str, number: str) -> str:
    """A label alone is unique only on its own kit."""
    return code_of(author, label, key_of(number))


@dataclass(frozen=True)
class Eye:
    """A capture as it now stands."""

    capture: str
    source: str  # The record that holds the template: the capture, or its latest correction.
    side: Side | None
    hours_since_death: float | None
    template: Template | None
    sitting: int
    void: bool

    @property
    def code(self) -> str:
        """What a mend names it by."""
        return self.capture[:CODE_LENGTH]

    @property
    def searched(self) -> Template | None:
        """The template that searches should find."""
        return None if self.void else self.template

    def at(self, hours: float | None) -> "Eye":
        """With its hours since death corrected."""
        template = self.template and replace(self.template, hours_since_death=hours)
        return replace(self, hours_since_death=hours, template=template)


@dataclass(frozen=True)
class Visit:
    """One look at one body."""

    code: str
    number: str  # As it is filed now.
    written: str  # As its records have it.
    origin: Origin
    purpose: Purpose | None  # None if nothing but a missing eye has arrived.
    role: Role
    on_file: OnFile
    hours_since_death: float | None
    captures: tuple[Eye, ...]
    missing: dict[Side, str]
    told: Outcome | None  # What the operator heard. None until the visit is finished.
    facts: tuple[Fact, ...]
    standing: Standing
    verdict: Outcome = "unknown"  # Against the reference.
    reason: str = ""
    placed_with: str | None = None

    @property
    def author(self) -> str:
        """The kit."""
        return self.facts[0].author

    @property
    def key(self) -> str:
        """Of the number that it is filed under."""
        return key_of(self.number)

    @cached_property
    def eyes(self) -> list[Eye]:
        """The captures that count and show an iris."""
        return [eye for eye in self.captures if eye.searched]

    @property
    def sittings(self) -> list[list[Eye]]:
        """Nothing shows that the body was the same before and after an interruption, so each part stands apart."""
        return [[eye for eye in self.eyes if eye.sitting == n] for n in sorted({eye.sitting for eye in self.eyes})]

    @property
    def is_the_body(self) -> bool:
        """Whether it may be searched, offered and exported as the body of its number."""
        return self.standing in {"intake", "passed", "placed"}


def compared(a: Template | None, b: Template | None, calibration: Calibration, comparisons: int = 1) -> Result | None:
    """None where there is nothing that these thresholds can compare."""
    if a and b and a.encoder == b.encoder == calibration.encoder:
        return compare(a, b, comparisons=comparisons, calibration=calibration)
    return None


def seen_before(template: Template | None, earlier: Iterable[Eye], calibration: Calibration) -> Eye | None:
    """An earlier capture of the same eye."""
    results = ((eye, compared(template, eye.searched, calibration)) for eye in earlier)
    return next((eye for eye, result in results if result and result.verdict == "consistent"), None)


def read_visits(facts: Sequence[Fact], calibration: Calibration) -> list[Visit]:
    """From facts that are in order and in force. All that are not void start as unplaced."""
    mends, by_visit = _Mends(facts), defaultdict(list)
    for fact in facts:
        if isinstance(event := fact.event, VisitEvent):
            # Format 1 gave each imported file a visit of its own, although one person filed them together.
            imported = fact.author == GALLERY and isinstance(event, Capture) and event.on_file is None
            origin = event.origin if isinstance(event, Capture) else "postmortem"
            code = visit_code(fact.author, origin if imported else event.visit, event.body)
            by_visit[origin, key_of(event.body), code].append(fact)
    earlier: dict[tuple[Origin, str], list[Visit]] = defaultdict(list)
    visits: list[Visit] = []
    for (origin, key, code), its_facts in by_visit.items():
        alike = earlier[origin, key]
        alike.append(_as_recorded(code, origin, its_facts, mends, alike, calibration))
        visits += mends.applied_to(alike[-1]) if origin == "postmortem" else alike[-1:]
    return visits


@dataclass
class _Mends:
    """The mends, by what they are about."""

    facts: Sequence[Fact]
    _voided: set[object] = field(default_factory=set)
    corrections: dict[str | None, Fact] = field(default_factory=dict)
    _latest: dict[tuple[type, str], tuple[int, str, SubjectMend]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for fact in self.facts:
            if isinstance(event := fact.event, Void):
                self._voided.update([event.subject], ((fact.author, record) for record in event.records))
            elif isinstance(event, Correction):
                self.corrections[fact.about] = fact
            elif isinstance(event, SubjectMend):
                ranked, subject = (event.rank, fact.record, event), (type(event), event.subject)
                self._latest[subject] = max(self._latest.get(subject, ranked), ranked, key=lambda entry: entry[:2])

    def latest(self, kind: type[Mend], subject: str) -> Mend | None:
        """The mend of this kind that holds."""
        *_, event = self._latest.get((kind, subject), (None,))
        return event if isinstance(event, kind) else None

    def applied_to(self, visit: Visit) -> Iterator[Visit]:
        """The visit, and then each capture that was refiled out of it, as a visit of its own."""
        moved = {eye.capture: eye for eye in visit.captures if self.latest(Refiling, eye.code)}
        if facts := tuple(fact for fact in visit.facts if fact.record not in moved):
            kept = tuple(eye for eye in visit.captures if eye.capture not in moved)
            yield self._mended(replace(visit, captures=kept, facts=facts) if moved else visit)
        for fact in visit.facts:
            if eye := moved.get(fact.record):
                yield self._mended(replace(visit, code=eye.code, captures=(eye,), missing={}, facts=(fact,)))

    def _mended(self, visit: Visit) -> Visit:
        if refiling := self.latest(Refiling, visit.code):
            visit = replace(
                visit, number=refiling.to, role=refiling.role, on_file="body", placed_with=refiling.placed_with
            )
        if corrected := self.latest(HoursCorrection, visit.code):
            hours = corrected.hours_since_death
            visit = replace(visit, hours_since_death=hours, captures=tuple(eye.at(hours) for eye in visit.captures))
        if self.is_void(visit):
            visit = replace(visit, standing="void", captures=tuple(replace(eye, void=True) for eye in visit.captures))
        return visit

    def is_void(self, visit: Visit) -> bool:
        """By name, or record by record."""
        return visit.code in self._voided or all(map(self.voids, visit.facts))

    def voids(self, fact: Fact) -> bool:
        """Whether one record is void."""
        return not self._voided.isdisjoint([fact.record[:CODE_LENGTH], (fact.author, fact.record)])


def _as_recorded(
    code: str, origin: Origin, facts: list[Fact], mends: _Mends, earlier: list[Visit], calibration: Calibration
) -> Visit:
    events = [fact.event for fact in facts if isinstance(fact.event, VisitEvent)]
    opening = next((event for event in events if not isinstance(event, MissingEye)), None)
    told = next((event.verdict for event in events if isinstance(event, Custody)), None)
    captures: list[Eye] = []
    for fact in facts:
        if isinstance(fact.event, Capture):
            captures.append(_eye(fact, fact.event, mends, captures, calibration))
    purpose = opening.purpose if opening else None
    on_file = (opening and opening.on_file) or _on_file_in_format_1(facts[0].author, told, earlier, mends)
    return Visit(
        code,
        number=events[0].body,
        written=events[0].body,
        origin=origin,
        purpose=purpose,
        role="intake" if purpose == "intake" and on_file != "reference" else "check",
        on_file=on_file,
        hours_since_death=next((e.hours_since_death for e in events if e.hours_since_death is not None), None),
        captures=tuple(captures),
        missing={event.side: event.reason for event in events if isinstance(event, MissingEye)},
        told=told,
        facts=tuple(facts),
        standing="unplaced",
    )


def _eye(fact: Fact, capture: Capture, mends: _Mends, earlier: list[Eye], calibration: Calibration) -> Eye:
    record = fact.record
    source, stored, side, template = record, capture.template, capture.side, None
    if (correction := mends.corrections.get(record)) and isinstance(correction.event, Correction):
        source, stored = correction.record, correction.event.template
    with suppress(FormatError):
        template = Template.from_bytes(stored) if stored else None
    dead = capture.origin == "postmortem"  # No kit may mend a missing person's file.
    if dead and (corrected := mends.latest(SideCorrection, record[:CODE_LENGTH])):
        side = corrected.side
    elif dead and capture.on_file is None and (same := seen_before(template, earlier, calibration)):
        side = same.side or side  # Format 1 filed a retake as the other eye.
    void = dead and mends.voids(fact)
    return Eye(record, source, side, capture.hours_since_death, template, capture.sitting, void)


def _on_file_in_format_1(author: str, told: Outcome | None, earlier: list[Visit], mends: _Mends) -> OnFile:
    """Those records do not say what the kit held, but its verdict does, or else the kit's own earlier visits."""
    if told == "unknown":
        return "nothing"
    known = [
        visit
        for visit in earlier
        if visit.purpose == "intake" and (told or (visit.author == author and not mends.is_void(visit)))
    ]
    if known and not any(eye.template for visit in known for eye in visit.captures):
        return "body"
    return "reference" if known or told else "nothing"
