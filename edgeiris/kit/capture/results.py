"""What the operator is told of a case. The case model decides, and this only picks the signal and the words."""

from collections.abc import Callable
from dataclasses import dataclass

from edgeiris.cases.case import Case
from edgeiris.cases.casebook import Casebook
from edgeiris.cases.numbers import suggestion
from edgeiris.cases.visits import Visit
from edgeiris.kit.capture.in_hand import InHand
from edgeiris.kit.capture.signals import Signal
from edgeiris.records.events import Outcome

MOST_LINES = 3  # Of one kind.


@dataclass(frozen=True)
class Result:
    """The end of a visit."""

    signal: Signal
    outcome: Outcome  # For the record. Only a pass is `consistent`.
    lines: list[str]


def open_findings(book: Casebook, number: str, apart_from: Visit | None = None) -> list[str]:
    """Those that stop everybody come first, and then the latest."""
    found = book.open_findings(case) if (case := book.case(number)) else []
    earlier = [finding for finding in reversed(found) if finding.blocks or finding.visits[0] is not apart_from]
    earlier.sort(key=lambda finding: not finding.blocks)
    return [
        f"{'nobody passes until this is mended' if f.blocks else 'open finding'}: {f.text}"
        for f in earlier[:MOST_LINES]
    ]


def cautions(book: Casebook, hand: InHand, near_misses: Callable[[str], list[str]]) -> list[str]:
    """What to know of a tag before the first eye."""
    case, lines = book.case(hand.body), open_findings(book, hand.body, hand.visit_in(book))
    if not (case and case.live) and (near := near_misses(hand.body)):
        lines.append(f"this number is new{suggestion(near)}")
    if hand.purpose == "intake" and hand.on_file_in(book) == "body":
        lines.append("a body with no iris has this number already; go on only if this is that body")
    return lines


def on_file_elsewhere(book: Casebook, captures: list[str]) -> list[str]:
    """Leaves out the bodies that a person has found to be others after all."""
    others = {
        other.number: None
        for capture in captures
        for other in book.also_on_file_as(capture)
        if book.filed[capture].visit.standing == "unplaced"
        or any(finding.blocks for finding in book.open_findings(book.filed[capture].case))
    }
    return [f"this iris is on file as {number!r}" for number in list(others)[:MOST_LINES]]


def result_of(book: Casebook, hand: InHand) -> Result:
    """Of a visit whose records are all in the book."""
    case, visit = book.case(hand.body), hand.visit_in(book)
    if not (case and visit):
        return Result(Signal.INCONCLUSIVE, "inconclusive", ["this visit was voided or refiled meanwhile; start again"])
    elsewhere = on_file_elsewhere(book, [eye.capture for eye in visit.eyes])
    notes = open_findings(book, hand.body, apart_from=visit)
    failed: Outcome = "inconclusive" if visit.verdict == "consistent" else visit.verdict
    if visit.verdict == "conflict" and visit.standing == "unplaced":
        return Result(Signal.ALARM, failed, [*elsewhere, "another person is on file under this number", *notes])
    if elsewhere or any(finding.blocks for finding in book.open_findings(case)):
        return Result(Signal.ALARM, failed, elsewhere + notes)
    if visit.role == "intake" and not visit.eyes:
        return Result(Signal.NO_IRIS, failed, ["no iris is on file, so this body cannot be checked later", *notes])
    if visit.role == "intake":
        if visit.sittings[1:] and len({eye.side for eye in visit.sittings[-1]}) < 2:
            notes.insert(0, "the eye from after the break lets no check pass until one has shown both eyes")
        return Result(Signal.TAKEN_IN, failed, ["saved", *notes])
    if visit.standing == "passed" and not hand.seen:
        return Result(Signal.INCONCLUSIVE, failed, ["no eye was captured after the break; check again", *notes])
    if visit.standing == "passed" and _completes_an_intake(case, visit):
        return Result(Signal.TAKEN_IN, failed, ["the interrupted intake is complete", *notes])
    if visit.standing == "passed":
        return Result(Signal.PASS, "consistent", [visit.reason, *notes[:1]])
    if not case.intakes:
        return Result(Signal.UNKNOWN, failed, ["no intake under this number is on this kit", *notes])
    return Result(Signal.INCONCLUSIVE, "inconclusive", [visit.reason, *notes])


def _completes_an_intake(case: Case, visit: Visit) -> bool:
    """Matching its own first half shows nothing about whose body it is."""
    finished = any(other.told and other.is_the_body for other in case.live if other is not visit)
    return visit.purpose == "intake" and not finished and all(intake.author == visit.author for intake in case.intakes)
