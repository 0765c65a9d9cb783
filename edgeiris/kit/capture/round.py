"""The operator's round: scan the tag, right eye, left eye, hear the result."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import cast, get_args

from edgeiris.errors import EdgeIrisError, InvalidValueError
from edgeiris.iris.bodies import Side
from edgeiris.iris.template import check_circumstances
from edgeiris.iris.verdicts import compare
from edgeiris.kit.capture.recorder import Recorder, Saved, Visit
from edgeiris.kit.capture.signals import Report, Signal
from edgeiris.kit.capture.viewfinder import NO_IRIS, Burst, View
from edgeiris.kit.config import Config
from edgeiris.kit.devices.sensor import Aim
from edgeiris.records.events import Alert, Purpose
from edgeiris.records.record import Context, checked_label

COMMAND_PREFIX = "EI:"  # A barcode that starts so is a command, such as EI:VOID or EI:HOURS:12.
_OUTCOMES = {"consistent": Signal.PASS, "inconclusive": Signal.INCONCLUSIVE, "unknown": Signal.UNKNOWN}


@dataclass(frozen=True)
class Progress:
    """Where the round stands."""

    purpose: Purpose
    operator: str
    body: str | None
    side: Side | None
    hours_since_death: float | None
    capturing: bool
    report: Report
    reports: int
    view: View | None


class Round:
    """Barcodes, the button, the phone and the terminal all come through `act`, from any thread."""

    def __init__(self, recorder: Recorder, config: Config, whereabouts: Callable[[], Context] = Context) -> None:
        self.listeners: list[Callable[[Report], object]] = []
        self.aim: Aim | None = None  # Replaced at each change of eye, so a frame of the last one can be told.
        self._recorder, self._config, self._whereabouts = recorder, config, whereabouts
        self._lock = threading.RLock()
        self._purpose: Purpose = "intake"
        self._operator = config.operator
        self._visit: Visit | None = None
        self._voidable: Visit | None = None
        self._burst: Burst | None = None
        self._view: View | None = None
        self._noted: set[Side] = set()
        self._report = Report(Signal.READY, None, ("scan a tag",))
        self._reports = 0

    def progress(self) -> Progress:
        """A snapshot."""
        with self._lock:
            hours = self._visit.hours_since_death if self._visit else None
            body, side = (self.aim.body, self.aim.side) if self.aim else (None, None)
            shown = self._report, self._reports, self._view
            return Progress(self._purpose, self._operator, body, side, hours, self._burst is not None, *shown)

    def scan(self, text: str) -> None:
        """A barcode: a tag, or a command."""
        if text.upper().startswith(COMMAND_PREFIX):
            action, _, value = text[len(COMMAND_PREFIX) :].partition(":")
            self.act(action.lower(), value)
        else:
            self.act("tag", text)

    def act(self, action: str, value: str = "") -> None:
        """Carry out one step. A refusal is reported to the operator, not raised."""
        steps: dict[str, Callable[[], object]] = {
            "tag": lambda: self._begin(value),
            "capture": self._press,
            "next": lambda: self._pass_over("not captured"),
            "missing": lambda: self._pass_over(checked_label(value, "reason")),
            "right": lambda: self._turn_to("right"),
            "left": lambda: self._turn_to("left"),
            "finish": self._finish,
            "void": self._void,
            "hours": lambda: self._set_hours(value),
            "operator": lambda: self._set_operator(value),
            **{purpose: lambda: self._set_purpose(cast("Purpose", action)) for purpose in get_args(Purpose)},
        }
        with self._reporting_refusals():
            if action not in steps:
                raise InvalidValueError(f"{action[:20]!r} is not a command; the commands are {', '.join(steps)}")
            steps[action]()

    def offer(self, aim: Aim, view: View | None) -> None:
        """The sensor's next frame, if it had one, of what was aimed at when it was asked."""
        with self._reporting_refusals():
            if aim is not self.aim:
                return
            self._view = view or self._view
            if view and self._burst:
                self._burst.offer(view, time.monotonic())
            if chosen := view if view and view.frame.still else self._burst and self._burst.choice(time.monotonic()):
                self._burst = None
                self._keep(aim.side, chosen)

    def take_whole(self, body: str, purpose: Purpose, hours: float | None, eyes: Mapping[Side | None, View]) -> None:
        """A whole visit from frames that are at hand, as a rehearsal has them."""
        with self._reporting_refusals():
            self._clear()
            self._begin(body, purpose)
            visit = self._current()
            visit.hours_since_death = hours
            for side, view in eyes.items():
                self._announce(visit, side, view, self._recorder.capture(visit, side, view, self._context()))
            self._finish()

    def fault(self, error: EdgeIrisError) -> None:
        """Tell the operator that something failed."""
        with self._lock:
            self._say(Signal.FAULT, str(error))

    def _begin(self, body: str, purpose: Purpose | None = None) -> None:
        checked_label(body, "body number")
        if self._visit and self._visit.body == body:
            return  # Readers often fire twice.
        if self._visit and self._visit.records:
            raise InvalidValueError(f"finish or void {self._visit.body!r} before scanning another tag")
        self._visit = self._voidable = Visit(body, purpose or self._purpose, self._hours_since_disaster())
        self._noted = set()
        self._turn_to("right", *map(_in_words, self._recorder.alerts(body)))

    def _turn_to(self, side: Side, *notes: str, quietly: bool = False) -> None:
        visit = self._current()
        self.aim = Aim(visit.body, side, visit.id, self._recorder.camera_templates(visit.body))
        self._burst = self._view = None
        if not quietly:
            self._say(Signal.READY, f"capture the {side} eye", *notes)

    def _press(self) -> None:
        """The first press starts a burst; a second keeps its best frame at once."""
        self._current()
        if self._burst:
            self._burst.forced = True
        else:
            self._burst = Burst(self._config.sensor.burst_seconds)

    def _keep(self, side: Side, view: View) -> None:
        visit, calibration = self._current(), self._recorder.known.calibration
        other_eye = [template for other, template in visit.eyes if other != side]
        saved = self._recorder.capture(visit, side, view, self._context())
        self._noted.add(side)
        if (new := saved.template) and any(
            compare(new, t, calibration=calibration).verdict == "consistent" for t in other_eye
        ):
            self._say(Signal.RETAKE, f"that is the same eye again; capture the {side} eye")
            return
        self._announce(visit, side, view, saved)
        if saved.template:
            self._advance(side)

    def _announce(self, visit: Visit, side: Side | None, view: View, saved: Saved) -> None:
        others = [f"this iris is on file as {body!r}" for body, _ in saved.seen_as if body != visit.body]
        advice = view.advice if saved.template else [NO_IRIS]
        signal = Signal.ALARM if others else Signal.RETAKE if advice else Signal.EYE_SAVED
        opinion = filter(None, [view.frame.camera_opinion])
        self._say(signal, *others, f"{side or 'the'} eye is record {saved.record}", *advice, *opinion)

    def _pass_over(self, reason: str) -> None:
        visit = self._current()
        assert self.aim
        if self.aim.side not in self._noted or reason != "not captured":
            self._recorder.note_missing(visit, self.aim.side, reason, self._context())
            self._noted.add(self.aim.side)
        self._advance(self.aim.side, quietly=False)

    def _advance(self, side: Side, *, quietly: bool = True) -> None:
        other: Side = "left" if side == "right" else "right"
        if other in self._noted:
            self._finish()
        else:
            self._turn_to(other, quietly=quietly)

    def _finish(self) -> None:
        visit, last = self._current(), self._report
        outcome, reason = self._recorder.finish(visit, self._context())
        lines = [f"this iris is on file as {body!r}" for body in visit.also_on_file_as]
        if outcome == "conflict":
            signal, lines = Signal.ALARM, [*lines, "another person is on file under this number"]
        elif lines:
            signal = Signal.ALARM
        elif visit.purpose == "intake" and outcome == "unknown":
            signal = Signal.TAKEN_IN if visit.eyes else Signal.RETAKE
            lines = ["saved" if visit.eyes else "no iris is on file, so this body cannot be checked later"]
        else:
            signal, lines = _OUTCOMES[outcome], [reason]
        # The last eye's advice would otherwise be gone before it could be read.
        self._say(
            signal, *lines, *(line for line in last.lines if line not in lines and last.signal is not Signal.READY)
        )
        self._clear()

    def _void(self) -> None:
        if not (visit := self._voidable):
            raise InvalidValueError("there is nothing to void")
        self._recorder.void(visit, self._context())
        self._voidable = None
        self._clear()
        self._say(Signal.VOIDED, "scan the right tag", body=visit.body)

    def _clear(self) -> None:
        """So that the next body cannot inherit this one's number or hours."""
        self._visit = self.aim = self._burst = self._view = None

    def _set_hours(self, text: str) -> None:
        visit = self._current()
        try:
            hours = None if text.strip().lower() in {"", "unknown"} else float(text)
        except ValueError:
            raise InvalidValueError(
                f"hours since death must be a number such as 12.5, or unknown, not {text[:20]!r}"
            ) from None
        check_circumstances(None, "postmortem", hours)
        if visit.eyes:
            raise InvalidValueError(
                "give the hours since death before the first eye; void and scan again to change them"
            )
        visit.hours_since_death = hours
        self._say(Signal.READY, "time since death unknown" if hours is None else f"{hours:g} hours since death")

    def _set_operator(self, operator: str) -> None:
        self._operator = checked_label(operator, "operator's code")
        self._say(Signal.READY, "operator changed")

    def _set_purpose(self, purpose: Purpose) -> None:
        if self._visit and self._visit.records:
            raise InvalidValueError("finish or void this body before changing the purpose")
        self._purpose = purpose
        if self._visit:
            self._visit.purpose = purpose
        self._say(Signal.READY, f"now doing {purpose}")

    def _hours_since_disaster(self) -> float | None:
        """Only by GPS: a Pi's own clock runs behind after a power cut, which would make a body seem fresher."""
        now, disaster = self._whereabouts().gps_seconds, self._config.disaster_time
        if now is None or disaster is None or now < disaster.timestamp():
            return None
        return float(math.ceil((now - disaster.timestamp()) / 3600))

    def _context(self) -> Context:
        return replace(self._whereabouts(), operator=self._operator)

    def _current(self) -> Visit:
        if self._visit is None:
            raise InvalidValueError("scan a tag first")
        return self._visit

    def _say(self, signal: Signal, *lines: str, body: str | None = None) -> None:
        visit = self._visit
        self._report = report = Report(signal, body or (visit.body if visit else None), lines)
        self._reports += 1
        for listener in self.listeners:
            listener(report)

    @contextmanager
    def _reporting_refusals(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except EdgeIrisError as error:
                self.fault(error)


def _in_words(alert: Alert) -> str:
    if alert.other is None:
        return "earlier finding: two people under this number"
    return f"earlier finding: one iris under {alert.body!r} and {alert.other!r}"
