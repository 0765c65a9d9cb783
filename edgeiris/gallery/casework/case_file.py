"""One case: its eyes, its history and its candidates."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache

import sqlalchemy as sa

from edgeiris.gallery.casework.captures import StoredCapture, UnknownRecordError
from edgeiris.gallery.casework.cases import CaseId, cases_named, eyes_by_visit, in_case, is_void, records_where
from edgeiris.gallery.casework.examining import is_requested
from edgeiris.gallery.casework.pictures import compressed_copy
from edgeiris.iris.bodies import Eyes, compare_bodies
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.template import Origin
from edgeiris.iris.verdicts import Result, Verdict, compare
from edgeiris.records import events
from edgeiris.records.record import Record
from edgeiris.records.schema import entries, matches
from edgeiris.records.store import Ledger

CANDIDATES = 10


@dataclass(frozen=True)
class Line:
    """A record, in words."""

    record: str
    author: str
    sequence: int
    when: datetime | None
    operator: str
    place: tuple[float, float] | None
    what: str

    @classmethod
    def of(cls, record: Record) -> "Line":
        """Of a record that has not been erased."""
        header, details = record.header, record.details
        assert details
        return cls(
            record.id,
            header.author,
            header.sequence,
            details.stamp.when,
            details.operator,
            details.place,
            _in_words(details.event),
        )


@dataclass(frozen=True)
class CaptureCard:
    """What is known of one capture."""

    id: str
    origin: Origin
    body: str
    side: str | None
    purpose: str
    spectrum: str | None
    hours_since_death: float | None
    source: str
    note: str
    picture: str  # In words that a page can show as they are.
    has_picture: bool
    has_original: bool
    requested: bool
    voided: bool
    usable_bits: int | None
    encoder: str | None
    corrected_by: str | None
    made: Line
    original_sha256: str
    template_record: str

    @classmethod
    def of(cls, stored: StoredCapture) -> "CaptureCard":
        """Without decoding any image."""
        capture, record, ledger, template = stored.capture, stored.record, stored.ledger, stored.template
        has_original = ledger.has_attachment(record.id)
        has_picture = has_original or compressed_copy(ledger, record.id) is not None
        picture = "Original, from a lossy source" if capture.lossy else "Original"
        if stored.is_reconstruction:
            picture = "Learned reconstruction, not the original" if has_picture else "No image has arrived yet"
        mended = [r.details.operator for r in stored.corrections if r.details and getattr(r.event, "pupil", None)]
        assert record.header.attachment
        return cls(
            record.id,
            *stored.case,
            capture.side,
            capture.purpose,
            capture.spectrum,
            capture.hours_since_death,
            capture.source + ", simulated" * capture.simulated,
            capture.note,
            picture,
            has_picture,
            has_original,
            requested=is_requested(stored),
            voided=is_void(ledger, record.id),
            usable_bits=template.usable_bits if template else None,
            encoder=template.encoder if template else None,
            corrected_by=mended[-1] if mended else None,
            made=Line.of(record),
            original_sha256=record.header.attachment.digest.hex(),
            template_record=stored.latest.id,
        )


@dataclass(frozen=True)
class CandidateRow:
    """Another case, by its closest pair of captures."""

    origin: Origin
    body: str
    own_capture: str
    other_capture: str
    sides: tuple[str | None, str | None]
    result: Result
    verdict: Verdict  # On the two people, which one pair of eyes cannot put in conflict.


@dataclass(frozen=True)
class CaseFile:
    """The page of one case."""

    origin: Origin
    body: str
    aliases: list[str]
    captures: list[CaptureCard]
    history: list[Line]
    among_the_dead: list[CandidateRow]
    among_the_missing: list[CandidateRow]


def case_file(ledger: Ledger, case: CaseId, calibration: Calibration) -> CaseFile:
    """With the records of other cases that name this one."""
    named = sa.or_(in_case(case), sa.and_(entries.c.other == case.body, entries.c.other_origin == case.origin))
    if not (history := records_where(ledger, named)):
        raise UnknownRecordError(f"there is no {case.origin} case {case.body!r}")
    numbers = (other.body for r in history if isinstance(r.event, events.Alias) for other in cases_named(ledger, r))
    captures = [
        StoredCapture(ledger, record, record.event) for record in history if isinstance(record.event, events.Capture)
    ]
    candidates = _candidates(ledger, case, calibration)
    return CaseFile(
        *case,
        aliases=sorted(set(numbers) - {case.body}),
        captures=list(map(CaptureCard.of, captures)),
        history=[Line.of(record) for record in history if record.event],
        among_the_dead=[row for row in candidates if row.origin == "postmortem"],
        among_the_missing=[row for row in candidates if row.origin == "living"],
    )


def _candidates(ledger: Ledger, case: CaseId, calibration: Calibration) -> list[CandidateRow]:
    @cache
    def eyes(of: CaseId) -> Eyes:
        found = (eye for visit in eyes_by_visit(ledger, of).values() for eye in visit)
        return [(eye.side, eye.template) for eye in found if eye.template.encoder == calibration.encoder]

    own, other = sa.select(entries.c.record).where(in_case(case), entries.c.searched), entries.alias()
    both_ways = sa.union_all(
        *(
            sa.select(
                mine.label("mine"),
                other.c.record,
                other.c.origin,
                other.c.body,
                matches.c.distance,
                matches.c.comparisons,
            )
            .join(other, other.c.record == theirs)
            .where(mine.in_(own), other.c.searched)
            for mine, theirs in ((matches.c.probe, matches.c.candidate), (matches.c.candidate, matches.c.probe))
        )
    )
    rows: dict[CaseId, CandidateRow] = {}
    for row in ledger.db.execute(both_ways.order_by("distance").limit(40 * CANDIDATES)).all():
        if (key := CaseId(row.origin, row.body)) in rows or sum(
            found.origin == row.origin for found in rows
        ) == CANDIDATES:
            continue
        a, b = StoredCapture.of(ledger, row.mine), StoredCapture.of(ledger, row.record)
        if a.template and b.template and a.template.encoder == b.template.encoder == calibration.encoder:
            result = compare(a.template, b.template, comparisons=row.comparisons, calibration=calibration)
            verdict = result.verdict
            if (
                verdict == "conflict"
                and compare_bodies(eyes(case), eyes(key), calibration=calibration).verdict != verdict
            ):
                verdict = "inconclusive"
            rows[key] = CandidateRow(*key, a.record.id, b.record.id, (a.capture.side, b.capture.side), result, verdict)
    return list(rows.values())


def _in_words(event: events.AnyEvent) -> str:
    match event:
        case events.Capture():
            return f"{event.side or 'an'} eye captured{'' if event.template else ', no iris found'}".capitalize()
        case events.MissingEye():
            return f"No {event.side} eye: {event.reason}"
        case events.Custody(verdict="unknown"):
            return "Intake" if event.purpose == "intake" else f"{event.purpose.capitalize()} check: not on that kit"
        case events.Custody():
            return f"{event.purpose.capitalize()} check: {event.verdict}"
        case events.Void():
            return "Captures voided: wrong tag"
        case events.Alert():
            return (
                f"Alert: one iris under {event.body} and {event.other}"
                if event.other
                else "Alert: two people under this number"
            )
        case events.Correction():
            return (
                f"{event.side or 'an'} eye {'corrected by a person' if event.pupil else 'enrolled again'}".capitalize()
            )
        case events.Alias():
            return f"{event.body} is also numbered {event.alias}"
        case events.Opinion():
            return f"{event.stage.capitalize()} on {event.body} and {event.other}: {event.outcome}. {event.reasons}"
    return events.kind_of(event).capitalize()
