"""One case: its eyes, its history and its candidates."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from edgeiris.cases.case import Case, CaseId, Filed
from edgeiris.cases.casebook import Casebook
from edgeiris.cases.irises import BothEyes
from edgeiris.cases.scoring import Scorer
from edgeiris.cases.sheet import Sheet, in_words
from edgeiris.cases.visits import Eye, Standing
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.examining import is_requested
from edgeiris.gallery.casework.pictures import compressed_copy
from edgeiris.gallery.casework.tables import candidates
from edgeiris.iris.template import Origin
from edgeiris.iris.verdicts import Result, Verdict
from edgeiris.records.record import Record

CANDIDATES = 10


@dataclass(frozen=True)
class Line:
    """A record, in words."""

    record: str
    author: str
    sequence: int
    when: datetime | None
    clock: str
    operator: str
    place: tuple[float, float] | None
    what: str
    outdated: bool  # An opinion whose evidence has changed since.

    @classmethod
    def of(cls, record: Record, book: Casebook, *, outdated: bool = False) -> "Line":
        """Of a record that has not been erased, and is in the book."""
        header, details, fact = record.header, record.details, book.by_record[record.id]
        assert details
        return cls(
            record.id,
            header.author,
            header.sequence,
            fact.when,
            fact.clock,
            details.operator,
            details.place,
            in_words(details.event),
            outdated,
        )


@dataclass(frozen=True)
class CaptureCard:
    """What is known of one capture."""

    id: str
    origin: Origin
    body: str  # Until its visit is placed, this says only what it was presented under.
    number: str
    visit: str
    standing: Standing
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
        mended = [fact.operator for fact in stored.corrections if getattr(fact.event, "pupil", None)]
        assert record.header.attachment
        return cls(
            record.id,
            capture.origin,
            stored.filed.name,
            stored.filed.case.number,
            stored.filed.visit.code,
            stored.filed.visit.standing,
            stored.eye.side,
            capture.purpose,
            capture.spectrum,
            stored.eye.hours_since_death,
            capture.source + ", simulated" * capture.simulated,
            capture.note,
            picture,
            has_picture,
            has_original,
            requested=is_requested(stored),
            voided=stored.eye.void,
            usable_bits=template.usable_bits if template else None,
            encoder=template.encoder if template else None,
            corrected_by=mended[-1] if mended else None,
            made=Line.of(record, stored.book),
            original_sha256=record.header.attachment.digest.hex(),
            template_record=stored.eye.source,
        )


@dataclass(frozen=True)
class CandidateRow:
    """Another case, by its closest pair of captures."""

    origin: Origin
    body: str
    number: str
    own_capture: str
    other_capture: str
    sides: tuple[str | None, str | None]
    result: Result
    verdict: Verdict  # On the two people, which one pair of eyes cannot put in conflict.
    both_eyes: BothEyes | None


@dataclass(frozen=True)
class CaseFile(Sheet):
    """The page of one case."""

    origin: Origin
    captures: list[CaptureCard]
    history: list[Line]
    among_the_dead: list[CandidateRow]
    among_the_missing: list[CandidateRow]
    for_unplaced_visits: dict[str, list[CandidateRow]]  # By the visit's code. These are not this body's candidates.


def case_file(cases: Cases, number: str, origin: Origin) -> CaseFile:
    """With the records of other cases that name this one."""
    (book, case), ledger = cases.open(number, origin), cases.ledger
    outdated = {given.fact.record for given in book.opinions if given.outdated}
    history = ledger.many([fact.record for fact in book.history(case)])
    captures = [eye.capture for visit in case.visits for eye in visit.captures]
    rows = _candidates(cases, book, case)
    own = rows.pop(case.id, [])
    return CaseFile(
        **vars(Sheet.of(book, case)),
        origin=origin,
        captures=[CaptureCard.of(StoredCapture.in_book(ledger, book, capture)) for capture in captures],
        history=[Line.of(record, book, outdated=record.id in outdated) for record in history],
        among_the_dead=[row for row in own if row.origin == "postmortem"],
        among_the_missing=[row for row in own if row.origin == "living"],
        for_unplaced_visits={str(visit): found for visit, found in rows.items()},
    )


def _candidates(cases: Cases, book: Casebook, case: Case) -> dict[CaseId | str, list[CandidateRow]]:
    """For the body, and apart for each visit that is not placed."""
    own = [eye.capture for visit in case.visits for eye in visit.eyes]
    both_ways = sa.union_all(
        *(
            sa.select(mine, theirs, candidates.c.distance, candidates.c.comparisons).where(mine.in_(own))
            for mine, theirs in (
                (candidates.c.probe, candidates.c.candidate),
                (candidates.c.candidate, candidates.c.probe),
            )
        )
    )
    found = cases.ledger.db.execute(both_ways.order_by("distance", sa.desc("comparisons")).limit(20 * CANDIDATES)).all()
    theirs = cases.book(cases.keys_of({row[1] for row in found}).values())
    rows: dict[CaseId | str, dict[CaseId | str, CandidateRow]] = {}
    scorer = Scorer([*book.in_force, *theirs.in_force], book.calibration)
    listed: Counter[object] = Counter()
    for mine, other, _, comparisons in found:
        a, b = book.filed[mine], theirs.filed.get(other)
        if not b or b.case.id == case.id or b.party in rows.get(a.party, ()):
            continue
        eyes = book.captures[mine][1], theirs.captures[other][1]
        result = scorer.pair(*eyes, book.search_size(mine, other) or comparisons)
        if result and listed[a.party, b.case.origin] < CANDIDATES:
            listed[a.party, b.case.origin] += 1
            verdict = result.verdict
            if verdict == "conflict" and scorer.bodies(_eyes(a), _eyes(b)).verdict != verdict:
                verdict = "inconclusive"
            if both_eyes := book.by_both_eyes(mine, other):
                verdict = "consistent"
            sides = eyes[0].side, eyes[1].side
            row = CandidateRow(b.case.origin, b.name, b.case.number, mine, other, sides, result, verdict, both_eyes)
            rows.setdefault(a.party, {})[b.party] = row
    return {party: list(its_rows.values()) for party, its_rows in rows.items()}


def _eyes(filed: Filed) -> list[Eye]:
    visits = [visit for visit in filed.case.visits if visit.is_the_body] if filed.visit.is_the_body else [filed.visit]
    return [eye for visit in visits for eye in visit.eyes]
