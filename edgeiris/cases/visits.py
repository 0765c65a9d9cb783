"""Records to visits, with the mends applied. Whose body a visit shows is decided in `reference`."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from edgeiris.cases.facts import Fact
from edgeiris.cases.in_force import MendsInForce
from edgeiris.cases.numbers import key_of
from edgeiris.errors import FormatError
from edgeiris.iris.bodies import Side
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.template import Origin, Template
from edgeiris.iris.verdicts import compare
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
    VisitEvent,
)
from edgeiris.records.keys import GALLERY

CODE_LENGTH = 8
Standing = Literal["intake", "passed", "placed", "disputed", "unplaced", "void"]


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


def side_seen_before(template: Template | None, earlier: Iterable[Eye], calibration: Calibration) -> Side | None:
    """The side of an earlier capture of the same eye."""
    for eye in earlier:
        if not (template and eye.searched and template.encoder == eye.searched.encoder == calibration.encoder):
            continue
        if compare(template, eye.searched, calibration=calibration).verdict == "consistent":
            return eye.side
    return None


def read_visits(facts: Sequence[Fact], calibration: Calibration) -> list[Visit]:
    """From facts that are in order and in force. All that are not void start as unplaced."""
    mends, by_visit = MendsInForce(facts), defaultdict(list)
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
        visits += [_mended(part, mends) for part in _split(alike[-1], mends)] if origin == "postmortem" else alike[-1:]
    return visits


def _split(visit: Visit, mends: MendsInForce) -> Iterator[Visit]:
    """The visit, and then each capture that was refiled out of it, as a visit of its own."""
    moved = {eye.capture: eye for eye in visit.captures if mends.latest(Refiling, eye.code)}
    if facts := tuple(fact for fact in visit.facts if fact.record not in moved):
        kept = tuple(eye for eye in visit.captures if eye.capture not in moved)
        yield replace(visit, captures=kept, facts=facts) if moved else visit
    for fact in visit.facts:
        if eye := moved.get(fact.record):
            yield replace(visit, code=eye.code, captures=(eye,), missing={}, facts=(fact,))


def _mended(visit: Visit, mends: MendsInForce) -> Visit:
    if refiling := mends.latest(Refiling, visit.code):
        visit = replace(visit, number=refiling.to, role=refiling.role, on_file="body", placed_with=refiling.placed_with)
    if corrected := mends.latest(HoursCorrection, visit.code):
        hours = corrected.hours_since_death
        visit = replace(visit, hours_since_death=hours, captures=tuple(eye.at(hours) for eye in visit.captures))
    if mends.voids(visit.code, visit.facts):
        visit = replace(visit, standing="void", captures=tuple(replace(eye, void=True) for eye in visit.captures))
    return visit


def _as_recorded(
    code: str, origin: Origin, facts: list[Fact], mends: MendsInForce, earlier: list[Visit], calibration: Calibration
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


def _eye(fact: Fact, capture: Capture, mends: MendsInForce, earlier: list[Eye], calibration: Calibration) -> Eye:
    record = fact.record
    source, stored, side, template = record, capture.template, capture.side, None
    if (correction := mends.corrections.get(record)) and isinstance(correction.event, Correction):
        source, stored = correction.record, correction.event.template
    with suppress(FormatError):
        template = Template.from_bytes(stored) if stored else None
    dead = capture.origin == "postmortem"  # No kit may mend a missing person's file.
    if dead and (corrected := mends.latest(SideCorrection, record[:CODE_LENGTH])):
        side = corrected.side
    elif dead and capture.on_file is None:
        side = side_seen_before(template, earlier, calibration) or side  # Format 1 filed a retake as the other eye.
    void = dead and mends.voids(record[:CODE_LENGTH], [fact])
    return Eye(record, source, side, capture.hours_since_death, template, capture.sitting, void)


def _on_file_in_format_1(author: str, told: Outcome | None, earlier: list[Visit], mends: MendsInForce) -> OnFile:
    """Those records do not say what the kit held, but its verdict does, or else the kit's own earlier visits."""
    if told == "unknown":
        return "nothing"
    known = [
        visit
        for visit in earlier
        if visit.purpose == "intake" and (told or (visit.author == author and not mends.voids(visit.code, visit.facts)))
    ]
    if known and not any(eye.template for visit in known for eye in visit.captures):
        return "body"
    return "reference" if known or told else "nothing"
