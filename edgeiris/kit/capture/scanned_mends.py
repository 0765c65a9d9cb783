"""Mends by barcode. A barcode cannot name a visit, so this picks the one that must be meant, and says which."""

from collections.abc import Callable

import msgspec

from edgeiris.cases.case import Case
from edgeiris.cases.casebook import Casebook
from edgeiris.cases.mends import Action, Mend, check_reason, mends_of
from edgeiris.cases.sheet import in_words, visit_in_words
from edgeiris.cases.visits import Visit
from edgeiris.errors import InvalidValueError
from edgeiris.kit.capture.in_hand import InHand
from edgeiris.kit.capture.recorder import Recorder
from edgeiris.kit.capture.results import open_findings
from edgeiris.kit.capture.signals import Report, Signal
from edgeiris.records.events import MendEvent, VisitEvent, Withdrawal
from edgeiris.records.record import Context

ACTIONS: dict[str, Action] = {
    "void": "void",
    "refile": "refile",
    "join": "join",
    "place": "place",
    "fix-side": "side",
    "fix-hours": "hours",
    "resolve": "resolve",
    "release-on": "release",
    "undo": "withdraw",
}
# What the next scan must give, where the barcode itself does not.
_QUESTIONS = {"refile": "scan its right tag", "join": "scan its other tag", "release": "scan who receives it"}
_SIGNALS = {"void": Signal.VOIDED, "release": Signal.RELEASED}


class ScannedMends:
    """A mend is about the tag that was just scanned or, with none in hand, the last visit."""

    def __init__(self, recorder: Recorder, context: Callable[[], Context]) -> None:
        self._recorder, self._context = recorder, context
        self.asking: Mend | None = None  # It waits for the next scan.
        self.last: tuple[str, str] | None = None  # A number, and the code of a visit that was made under it.
        if (fact := recorder.latest(VisitEvent)) and isinstance(fact.event, VisitEvent):
            self.last = fact.event.body, min(recorder.book(fact.event.body).visits_in(fact))

    def last_visit(self) -> Visit | None:
        """Wherever it is filed now, unless it has been voided."""
        if self.last is None:
            return None
        visits = (visit for case in self._recorder.book(self.last[0]).cases for visit in case.live)
        return next((visit for visit in visits if visit.code == self.last[1]), None)

    def scanned(self, action: Action, text: str, hand: InHand | None) -> Report:
        """`text` is what followed the command in the barcode."""
        if hand and hand.started:
            if action != "void":
                raise InvalidValueError(f"finish or void {hand.body!r} first")
            self.last = hand.body, hand.code
        elif hand and action == "void":
            return self._drop(hand)
        elif hand:
            book = self._recorder.book(hand.body)
            case = self._recorder.known.case_in(book, hand.body)
            return self._ask_or_do(action, text, book, case, _visit_meant(book, case, hand.kit))
        if action == "withdraw":
            return self._undo_the_last_step(text)
        if not (visit := self.last_visit()):
            raise InvalidValueError("there is nothing to void or mend; scan the body's tag first")
        book = self._recorder.book(visit.number)
        return self._ask_or_do(action, text, book, self._recorder.known.case_in(book, visit.number), visit)

    def answer(self, text: str) -> Report:
        """Finish the mend that was asking."""
        assert self.asking
        mend, self.asking = msgspec.structs.replace(self.asking, value=text), None
        if mend.action == "release" and self._recorder.book(text).case(text):
            raise InvalidValueError(f"not released: {text!r} is a body's tag, and not a recipient")
        return self.carry_out(mend)

    def carry_out(self, mend: Mend) -> Report:
        """Sign it, and say how things then stand."""
        fact, book = self._recorder.mend(mend, self._context())
        codes, number = book.visits_in(fact), mend.numbers[-1]
        now = [visit_in_words(visit) for case in book.cases for visit in case.visits if visit.code in codes]
        lines = in_words(fact.event), *now, *open_findings(book, number)
        return Report(_SIGNALS.get(mend.action, Signal.MENDED), number, lines)

    def _ask_or_do(self, action: Action, text: str, book: Casebook, case: Case, visit: Visit | None) -> Report:
        value, reason = (text, "") if action in {"refile", "join", "side", "hours"} else ("", text)
        mend = Mend(action, case.number, value, _code_meant(action, book, case, visit), reason)
        if value or action not in _QUESTIONS:
            return self.carry_out(mend)
        check_reason(mend)
        self.asking = mend
        subject = [_named(visit)] if visit and action == "refile" else []
        return Report(Signal.ASKING, case.number, (*subject, f"{_QUESTIONS[action]}, or EI:VOID to cancel"))

    def _drop(self, hand: InHand) -> Report:
        """A wrong tag is taken back this way too, so what is on file under it goes only at a second scan."""
        book = self._recorder.book(hand.body)
        visit = _visit_meant(book, case, hand.kit) if (case := book.case(hand.body)) else None
        self.last = (visit.number, visit.code) if visit else None
        if visit is None:
            return Report(Signal.READY, None, (f"nothing was saved under {hand.body!r}; scan the right tag",))
        lines = (
            "the tag is dropped, so scan the right one",
            f"only if {_named(visit)} is itself wrong, EI:VOID again voids it",
        )
        return Report(Signal.ASKING, hand.body, lines)

    def _undo_the_last_step(self, reason: str) -> Report:
        fact = self._recorder.latest(VisitEvent | MendEvent)
        if not (fact and isinstance(fact.event, MendEvent)) or isinstance(fact.event, Withdrawal):
            raise InvalidValueError("the last step was not a mend; scan the body's tag first")
        return self.carry_out(Mend("withdraw", fact.event.body, code=fact.record, reason=reason))


def _visit_meant(book: Casebook, case: Case, kit: str) -> Visit | None:
    """One in trouble before a sound one, ours before another kit's, and then the latest."""
    in_trouble = {visit.code for finding in book.open_findings(case) for visit in finding.visits}
    return max(reversed(case.live), key=lambda visit: (visit.code in in_trouble, visit.author == kit), default=None)


def _code_meant(action: Action, book: Casebook, case: Case, visit: Visit | None) -> str:
    if action == "withdraw":
        codes = [fact.record for fact in mends_of(book, case) if not isinstance(fact.event, Withdrawal)]
        if not codes:
            raise InvalidValueError(f"there is no mend of {case.number!r} to undo")
    elif visit is None:
        codes = []
    elif action == "side":
        codes = [eye.code for eye in visit.captures if not eye.void]
    elif action == "resolve":
        codes = [f.code for f in book.open_findings(case) if any(v.code == visit.code for v in f.visits)]
    elif action == "refile" and visit.standing == "passed":  # It cannot be another body than its intake.
        codes = [intake.code for intake in case.intakes]
    else:
        codes = [visit.code]
    return codes[-1] if codes else ""


def _named(visit: Visit) -> str:
    return f"visit {visit.code} at {visit.author} ({visit_in_words(visit)})"
