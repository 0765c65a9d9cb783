"""From what a person asks for to the record that does it. Barcodes, phone, commands and workbench all come here."""

import re
from collections.abc import Mapping
from itertools import filterfalse
from typing import Literal, TypeVar

import msgspec

from edgeiris.cases.case import Case
from edgeiris.cases.casebook import Casebook
from edgeiris.cases.facts import Fact
from edgeiris.cases.in_force import MendsInForce
from edgeiris.cases.numbers import is_command, key_of
from edgeiris.cases.visits import CODE_LENGTH, Eye, Visit
from edgeiris.errors import InvalidValueError
from edgeiris.iris.bodies import SIDES
from edgeiris.iris.template import check_circumstances
from edgeiris.records import events
from edgeiris.records.record import checked_label

Action = Literal["void", "refile", "place", "side", "hours", "join", "resolve", "release", "withdraw"]
Chosen = TypeVar("Chosen")
_DECIMAL_COMMA = re.compile(r"\A(\d+),(\d\d?)\Z")  # 1,200 could be either, and is refused.


class Mend(msgspec.Struct, frozen=True):
    """A request. Without a code, it must be plain which visit, capture, finding or mend is meant."""

    action: Action
    body: str
    value: str = ""  # A number, a side, the hours or the recipient.
    code: str = ""
    reason: str = ""

    @property
    def numbers(self) -> list[str]:
        """The cases that must be at hand to carry it out."""
        other = [checked_label(self.value, "other number")] if self.action in {"refile", "join"} else []
        if is_command(self.value):
            raise InvalidValueError(f"{self.value[:24]!r} is a command, and cannot be a number or a name")
        return [checked_label(self.body, "body number"), *other]


def hours_in(text: str) -> float | None:
    """Hours since death, as a person types them."""
    if (text := text.strip()).lower() in {"", "unknown"}:
        return None
    try:
        hours = float(_DECIMAL_COMMA.sub(r"\1.\2", text))
    except ValueError:
        raise InvalidValueError(
            f"hours since death must be a number such as 12.5, or unknown, not {text[:20]!r}"
        ) from None
    check_circumstances(None, "postmortem", hours)
    return hours


def mends_of(book: Casebook, case: Case) -> list[Fact]:
    """Those that are in force, oldest first."""
    mends = [f for f in book.history(case) if isinstance(f.event, events.MendEvent) and f.record not in book.withdrawn]
    return list(filterfalse(MendsInForce(book.in_force).overrules, mends))


def check_reason(mend: Mend) -> None:
    """What rests on a person's word alone needs one."""
    if mend.action in {"place", "resolve", "release"} and not mend.reason.strip():
        raise InvalidValueError(f"give the reason for which you {mend.action} it; that goes on record")
    if len(mend.reason) > events.MAX_TEXT:
        raise InvalidValueError(f"the reason has {len(mend.reason)} characters, and the limit is {events.MAX_TEXT}")


def event_for(mend: Mend, book: Casebook, case: Case, operator: str) -> events.MendEvent:
    """The record to sign, or a refusal that says what to do instead."""
    check_reason(mend)
    if mend.value and mend.action in {"void", "place", "resolve", "withdraw"}:
        raise InvalidValueError(f"{mend.action} takes no value; give {mend.value[:24]!r} as the code or the reason")
    match mend.action:
        case "void":
            return _void(mend, case)
        case "refile":
            return _refile(mend, book, case)
        case "place":
            return _place(mend, book, case)
        case "side":
            visit, eye = _chosen(_captures(case), mend, "capture")
            if not (side := next((side for side in SIDES if side == mend.value.strip().lower()), None)):
                raise InvalidValueError(f"a side is right or left, not {mend.value[:20]!r}")
            return events.SideCorrection(visit.written, eye.code, _rank(book, eye.code), side, mend.reason)
        case "hours":
            visit, hours = _chosen(_visits(case), mend, "visit"), hours_in(checked_label(mend.value, "number of hours"))
            return events.HoursCorrection(visit.written, visit.code, _rank(book, visit.code), hours, mend.reason)
        case "join":
            if book.case(mend.value) is case:
                raise InvalidValueError(f"{mend.value!r} is this body's own number")
            return events.Alias(case.number, mend.value, mend.reason)
        case "resolve":
            return _resolve(mend, book, case)
        case "release":
            return _release(mend, book, case, operator)
        case "withdraw":
            fact = _chosen({fact.record[:CODE_LENGTH]: fact for fact in mends_of(book, case)}, mend, "mend")
            assert isinstance(fact.event, events.MendEvent)
            return events.Withdrawal(fact.event.body, fact.record, mend.reason)


def placing(book: Casebook, visit: Visit, case: Case, reason: str) -> events.Refiling:
    """A person's word that a visit shows a case's body. It becomes the reference only where there is none."""
    others = [intake for intake in case.intakes if intake.code != visit.code and (intake.eyes or not visit.eyes)]
    intake = max(others, key=lambda intake: bool(intake.eyes)).code if others else None
    rank = _rank(book, visit.code)
    return events.Refiling(
        visit.written, visit.code, rank, case.number, "check" if intake else "intake", reason, intake
    )


def _void(mend: Mend, case: Case) -> events.Void:
    visit, eye = _visit_or_capture(mend, case)
    if eye:
        return events.Void(visit.written, [eye.capture], eye.code, mend.reason)
    return events.Void(visit.written, [fact.record for fact in visit.facts], visit.code, mend.reason)


def _refile(mend: Mend, book: Casebook, case: Case) -> events.Refiling:
    """An intake takes along the checks that matched it, or its iris would be under both numbers."""
    if not mend.code and len(case.intakes) == 1 and all(visit.is_the_body for visit in case.live):
        mend = msgspec.structs.replace(mend, code=case.intakes[0].code)
    visit, eye = _visit_or_capture(mend, case)
    target, subject = book.case(mend.value), eye.code if eye else visit.code
    role: events.Role = "check" if target and target.on_file(apart_from=subject) == "reference" else "intake"
    if key_of(mend.value) == visit.key and role == visit.role:
        raise InvalidValueError(f"it is filed under {case.number!r} already")
    along = tuple(
        check.code
        for check in (case.live if visit.role == "intake" and not eye and target is not case else ())
        if check.verdict == "consistent"
        and (len(case.intakes) == 1 or book.scorer.bodies(check.eyes, visit.eyes).verdict == "consistent")
    )
    return events.Refiling(
        visit.written, subject, _rank(book, subject, *along), mend.value, role, mend.reason, None, along
    )


def _place(mend: Mend, book: Casebook, case: Case) -> events.Refiling:
    visit = _chosen({v.code: v for v in case.live if not v.is_the_body}, mend, "unplaced visit")
    if _is_another_body(book, visit):
        raise InvalidValueError(f"the eyes of visit {visit.code} are another person's; refile it, or void it")
    return placing(book, visit, case, mend.reason)


def _resolve(mend: Mend, book: Casebook, case: Case) -> events.Resolution:
    finding = _chosen({f.code: f for f in book.open_findings(case) if f.kind != "candidate"}, mend, "open finding")
    if finding.kind == "two people":
        raise InvalidValueError(
            "one of the intakes must go: refile it or void it or, if both are of one body, place it"
        )
    return events.Resolution(finding.cases[0].number, finding.code, mend.reason)


def _release(mend: Mend, book: Casebook, case: Case, operator: str) -> events.Release:
    if not operator.strip():
        raise InvalidValueError("a release on other evidence must say who made it; give your operator's code first")
    if not case.live:
        raise InvalidValueError(f"no body is on file under {case.number!r}")
    if blocking := [finding for finding in book.open_findings(case) if finding.blocks]:
        raise InvalidValueError(f"not released: {blocking[0].text}; mend that first")
    failed = [finding.visits[0] for finding in book.open_findings(case) if finding.cases[0] is case]
    if any(_is_another_body(book, visit) for visit in (*failed, case.live[-1])):
        raise InvalidValueError(
            f"not released: another person was presented under {case.number!r}; mend or resolve that visit, and check"
            " the right body"
        )
    return events.Release(case.number, checked_label(mend.value, "recipient"), mend.reason)


def _is_another_body(book: Casebook, visit: Visit) -> bool:
    """Its eyes conflict with the reference, or are on file under another number."""
    elsewhere = any(book.also_on_file_as(eye.capture) for eye in visit.eyes)
    return visit.standing == "unplaced" and (visit.verdict == "conflict" or elsewhere)


def _visits(case: Case) -> dict[str, Visit]:
    return {visit.code: visit for visit in case.live}


def _captures(case: Case) -> dict[str, tuple[Visit, Eye]]:
    return {eye.code: (visit, eye) for visit in case.live for eye in visit.captures if not eye.void}


def _visit_or_capture(mend: Mend, case: Case) -> tuple[Visit, Eye | None]:
    if _typed(mend) not in _visits(case) and (found := _captures(case).get(_typed(mend))):
        return found
    return _chosen(_visits(case), mend, "visit"), None


def _typed(mend: Mend) -> str:
    """A whole record id will do for its code."""
    return mend.code.strip().lower()[:CODE_LENGTH]


def _chosen(choices: Mapping[str, Chosen], mend: Mend, what: str) -> Chosen:
    if (code := _typed(mend)) in choices:
        return choices[code]
    if not choices:
        raise InvalidValueError(f"{mend.body!r} has no {what} left; it may have been mended meanwhile")
    if len(choices) == 1 and not code:
        return next(iter(choices.values()))
    problem = f"has no {what} {code}" if code else f"has more than one {what}"
    raise InvalidValueError(f"{mend.body!r} {problem}; give one of these codes: {', '.join(list(choices)[-10:])}")


def _rank(book: Casebook, *subjects: str) -> int:
    """Above every mend of these that its author knew of, so that no clock has to say which is later."""
    mends = (fact.event for fact in book.facts if isinstance(fact.event, events.SubjectMend))
    return 1 + max((m.rank for m in mends if {m.subject, *getattr(m, "along", ())} & set(subjects)), default=0)
