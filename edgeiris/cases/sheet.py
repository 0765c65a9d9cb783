"""A case in words, as the kit, the commands and the workbench all show it."""

from dataclasses import dataclass
from datetime import datetime

from edgeiris.cases.case import Case
from edgeiris.cases.casebook import Casebook
from edgeiris.cases.facts import Fact
from edgeiris.cases.findings import Finding
from edgeiris.cases.mends import mends_of
from edgeiris.cases.numbers import key_of
from edgeiris.cases.visits import CODE_LENGTH, Standing, Visit
from edgeiris.records import events

_STANDINGS: dict[Standing, str] = {
    "intake": "taken in",
    "passed": "matches the intake",
    "placed": "placed by a person, not a pass",
    "disputed": "disputed",
    "unplaced": "unplaced",
    "void": "voided",
}


@dataclass(frozen=True)
class CaptureLine:
    """One capture of a visit."""

    code: str
    side: str | None
    voided: bool
    what: str


@dataclass(frozen=True)
class VisitLine:
    """One visit."""

    code: str
    standing: Standing
    what: str
    kit: str
    when: datetime | None
    clock: str
    hours_since_death: float | None
    captures: list[CaptureLine]


@dataclass(frozen=True)
class FindingLine:
    """One finding."""

    code: str
    kind: str
    state: str
    blocks: bool
    what: str
    evidence: list[str]  # The codes of visits.
    pair: tuple[str, str] | None


@dataclass(frozen=True)
class MendLine:
    """One mend that is in force, and so can be withdrawn."""

    code: str
    what: str


@dataclass(frozen=True)
class Sheet:
    """`kit case` and `gallery case`."""

    body: str
    aliases: list[str]
    hours_since_death: float | None
    visits: list[VisitLine]
    findings: list[FindingLine]
    mends: list[MendLine]

    @classmethod
    def of(cls, book: Casebook, case: Case) -> "Sheet":
        """As the records stand."""
        return cls(
            case.number,
            list(case.numbers[1:]),
            case.hours_since_death,
            list(map(_visit_line, case.visits)),
            list(map(_finding_line, book.findings(case))),
            [MendLine(fact.record[:CODE_LENGTH], _with_author(fact)) for fact in mends_of(book, case)],
        )


def visit_in_words(visit: Visit) -> str:
    """What it was for, and how it stands."""
    purpose = (
        "intake"
        if visit.role == "intake"
        else "check"
        if visit.purpose in {"intake", None}
        else f"{visit.purpose} check"
    )
    verdict = f" ({visit.verdict})" if visit.standing == "unplaced" and visit.verdict != "unknown" else ""
    if visit.standing == "passed" and visit.told != "consistent":
        verdict = ", but the kit gave no pass"
    moved = f", refiled from {visit.written!r}" * (key_of(visit.written) != visit.key)
    return f"{purpose}: {_STANDINGS[visit.standing]}{verdict}{moved}"


def _visit_line(visit: Visit) -> VisitLine:
    captures = [
        CaptureLine(
            eye.code,
            eye.side,
            eye.void,
            f"{eye.side or 'an'} eye{', no iris' * (not eye.template)}{', voided' * eye.void}",
        )
        for eye in visit.captures
    ]
    missing = [f"no {side} eye{f' ({reason})' * bool(reason)}" for side, reason in visit.missing.items()]
    what = "; ".join([visit_in_words(visit), *missing])
    first, hours = visit.facts[0], visit.hours_since_death
    return VisitLine(visit.code, visit.standing, what, visit.author, first.when, first.clock, hours, captures)


def _finding_line(finding: Finding) -> FindingLine:
    ending = _with_author(finding.ended_by) if finding.ended_by else "The captures no longer show it"
    what = finding.text if finding.state == "open" else f"{finding.text}. {ending}"
    evidence = [visit.code for visit in finding.visits]
    return FindingLine(finding.code, finding.kind, finding.state, finding.blocks, what, evidence, finding.pair)


def _with_author(fact: Fact) -> str:
    return f"{in_words(fact.event)} (by {' at '.join(filter(None, [fact.operator, fact.author]))})"


def in_words(event: events.AnyEvent) -> str:
    """A record, with its reason if it gives one."""
    reason = event.reason if isinstance(event, events.MendEvent) else ""
    return ". ".join(filter(None, [_what(event), reason]))


def _what(event: events.AnyEvent) -> str:
    match event:
        case events.Capture():
            return f"{event.side or 'an'} eye captured{'' if event.template else ', no iris found'}".capitalize()
        case events.MissingEye():
            return f"No {event.side} eye: {event.reason}"
        case events.Custody(verdict="unknown"):
            return "Intake" if event.purpose == "intake" else f"Checked at {event.purpose}: no intake on that kit"
        case events.Custody():
            told = "passed" if event.verdict == "consistent" else f"no pass ({event.verdict})"
            return f"Checked at {event.purpose}: {told}"
        case events.Match():
            return f"A capture that was made under {event.body} matches one made under {event.other}"
        case events.SecondLook():
            return (
                f"A second look, from an image, scored up to {max((pair.score for pair in event.pairs), default=0):.1f}"
            )
        case events.Alert(other=str() as other):
            return f"One iris found under {event.body} and {other}"
        case events.Alert():
            return "Alert: two people under this number"
        case events.Void():
            return f"{event.subject} voided" if event.subject else "Captures voided: wrong tag"
        case events.Refiling(placed_with=str()):
            return f"Visit {event.subject} placed as {event.to}"
        case events.Refiling():
            return f"{event.subject} filed under {event.to}, as {'its intake' if event.role == 'intake' else 'a check'}"
        case events.SideCorrection():
            return f"Capture {event.subject} is of the {event.side} eye"
        case events.HoursCorrection(hours_since_death=hours):
            return f"Hours since death at visit {event.subject}: {'unknown' if hours is None else f'{hours:g}'}"
        case events.TimeCorrection():
            return "The kit learnt the time, and dated its earlier records since it was switched on"
        case events.Alias():
            return f"{event.body} and {event.alias} are one body"
        case events.Resolution():
            return f"Finding {event.finding} resolved"
        case events.Release():
            return f"Released{f' to {event.recipient}' * bool(event.recipient)} on other evidence, not a pass"
        case events.Withdrawal():
            return f"Mend {event.record[:CODE_LENGTH]} withdrawn"
        case events.Correction():
            how = "corrected by a person" if event.pupil else "enrolled again"
            return f"{event.side or 'an'} eye {how}".capitalize()
        case events.Opinion():
            return f"{event.stage.capitalize()} on {event.body} and {event.other}: {event.outcome}. {event.reasons}"
    return events.kind_of(event).capitalize()
