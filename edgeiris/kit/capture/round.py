"""The operator's round: scan the tag, right eye, left eye, hear the result."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

from edgeiris.cases.mends import Action, Mend, hours_in
from edgeiris.cases.numbers import COMMAND_PREFIX, is_command, key_of
from edgeiris.errors import EdgeIrisError, InvalidValueError
from edgeiris.iris.bodies import Side, other_side
from edgeiris.kit.capture import scanned_mends
from edgeiris.kit.capture.in_hand import InHand
from edgeiris.kit.capture.recorder import Recorder
from edgeiris.kit.capture.results import cautions, on_file_elsewhere
from edgeiris.kit.capture.scanned_mends import ScannedMends
from edgeiris.kit.capture.signals import Report, Signal
from edgeiris.kit.capture.viewfinder import NO_IRIS, Burst, View
from edgeiris.kit.config import Config
from edgeiris.kit.devices.sensor import Aim
from edgeiris.records.events import Purpose
from edgeiris.records.record import Context, checked_label

PURPOSES: tuple[Purpose, ...] = get_args(Purpose)
NOT_CAPTURED = "not captured"


@dataclass(frozen=True)
class Progress:
    """Where the round stands."""

    purpose: Purpose
    operator: str
    body: str | None
    side: Side | None
    hours_since_death: float | None
    capturing: bool
    both_eyes_done: bool  # Only a retake is outstanding.
    report: Report
    reports: int
    view: View | None


class Round:
    """Barcodes, the button, the phone and the terminal all come through `act`, from any thread."""

    def __init__(self, recorder: Recorder, config: Config, whereabouts: Callable[[], Context] = Context) -> None:
        self.listeners: list[Callable[[Report], object]] = []
        self.aim: Aim | None = None  # Replaced at each change of eye, so a frame of the last one can be told.
        self._recorder, self._config, self._whereabouts = recorder, config, whereabouts
        self._lock, self._mends = threading.RLock(), ScannedMends(recorder, self._context)
        kept = recorder.recall("purpose")
        self._purpose: Purpose = next((purpose for purpose in PURPOSES if purpose == kept), "intake")
        self._operator = recorder.recall("operator") or config.operator
        self._hand: InHand | None = None
        self._stray_tag = False  # Another tag was refused, so the camera may be on another body.
        self._burst: Burst | None = None
        self._view: View | None = None
        self._report, self._reports = Report(Signal.READY, None, (f"doing {self._purpose}; scan a tag",)), 0
        if (last := self._mends.last_visit()) and last.told is None and key_of(last.written) == last.key:
            hand = InHand.resuming(last, self._purpose)
            self._take_up(hand, f"going on with the {hand.purpose} that was interrupted")

    def progress(self) -> Progress:
        """A snapshot."""
        with self._lock:
            hand = self._hand
            return Progress(
                hand.purpose if hand else self._purpose,
                self._operator,
                hand.body if hand else None,
                self.aim.side if self.aim else None,
                hand.hours_since_death if hand else None,
                self._burst is not None,
                bool(hand and len(hand.noted) == 2),
                self._report,
                self._reports,
                self._view,
            )

    def scan(self, text: str) -> None:
        """A barcode: a tag, a command, or the answer that a mend has asked for."""
        with self._reporting_refusals():
            if self._mends.asking and not is_command(text):
                self._announce(self._mends.answer(text))
            else:
                self.act("tag", text)

    def act(self, action: str, value: str = "") -> None:
        """Carry out one step. A refusal is reported to the operator, not raised."""
        if action == "tag" and is_command(value):
            command, _, value = value.strip()[len(COMMAND_PREFIX) :].partition(":")
            action = command.lower()
        steps: dict[str, Callable[[], object]] = {
            "tag": lambda: self._begin(value),
            "capture": self._press,
            "next": lambda: self._pass_over(NOT_CAPTURED),
            "missing": lambda: self._pass_over(checked_label(value, "reason")),
            "right": lambda: self._turn_to("right"),
            "left": lambda: self._turn_to("left"),
            "finish": self._finish,
            "hours": lambda: self._set_hours(value),
            "operator": lambda: self._set_operator(value),
            **{purpose: partial(self._set_purpose, purpose) for purpose in PURPOSES},
            **{name: partial(self._scan_mend, mend, value) for name, mend in scanned_mends.ACTIONS.items()},
        }
        with self._reporting_refusals():
            asking, self._mends.asking = self._mends.asking, None
            if asking and action == "void":
                self._say(Signal.READY, "nothing was mended or voided; scan a tag")
            elif action in steps:
                steps[action]()
            else:
                raise InvalidValueError(f"{action[:20]!r} is not a command; the commands are {', '.join(steps)}")

    def mend(self, mend: Mend) -> None:
        """A mend that names what it is about, as the phone and the terminal send it. A refusal is raised."""
        with self._lock:
            self._announce(self._mends.carry_out(mend))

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

    def put_times_right(self) -> None:
        """After the clock has been set. Under the lock, so that no step is still to be saved with the old time."""
        with self._lock:
            self._recorder.put_times_right(self._context())

    def fault(self, error: Exception) -> None:
        """Tell the operator that something failed."""
        with self._lock:
            self._say(Signal.FAULT, str(error))

    def _begin(self, body: str) -> None:
        hand = self._hand
        if hand and key_of(hand.body) == key_of(checked_label(body, "body number")):
            hand.note_a_break()  # Two bodies may bear one number.
            self._take_up(hand, f"doing {hand.purpose}")
        elif hand and hand.started and not hand.interrupted:
            hand.note_a_break()
            self._stray_tag, self._burst = True, None
            raise InvalidValueError(f"finish or void {hand.body!r} before scanning another tag")
        else:
            kit, number = self._recorder.store.keys.name, checked_label(body, "body number")
            self._take_up(InHand(kit, number, self._purpose, self._hours_since_disaster()), f"doing {self._purpose}")

    def _take_up(self, hand: InHand, note: str) -> None:
        book = self._recorder.book(hand.body)
        case, findings = book.case(hand.body), cautions(book, hand, self._recorder.known.near_misses)
        reference = [eye.capture for v in (case.intakes if case else ()) if v.code != hand.code for eye in v.eyes]
        side = self.aim.side if self.aim and hand is self._hand else hand.next_side
        self._hand, self._stray_tag, self._burst, self._view = hand, False, None, None
        self.aim = Aim(hand.body, side, hand.label, self._recorder.camera_templates(reference))
        self._say(Signal.CAUTION if findings else Signal.READY, f"capture the {side} eye", note, *findings)

    def _turn_to(self, side: Side, *, quietly: bool = False) -> None:
        self._current()
        assert self.aim
        self.aim, self._burst, self._view = replace(self.aim, side=side), None, None
        if not quietly:
            self._say(Signal.READY, f"capture the {side} eye")

    def _press(self) -> None:
        """The first press starts a burst; a second keeps its best frame at once."""
        self._under_the_camera()
        if self._burst:
            self._burst.forced = True
        else:
            self._burst = Burst(self._config.sensor.burst_seconds)

    def _keep(self, asked: Side, view: View) -> None:
        hand = self._under_the_camera()
        saved = self._recorder.capture(hand, asked, view, self._context())
        again, side = saved.side != asked and saved.side in hand.noted, saved.side
        hand.started, hand.interrupted, hand.seen = True, False, hand.seen or saved.has_iris
        hand.noted.add(side)
        advice = view.advice if saved.has_iris else [NO_IRIS]
        # A dead eye may never look good, so one with an iris is asked for again only once.
        stay = again or not saved.has_iris or bool(advice and side not in hand.retaken)
        elsewhere = on_file_elsewhere(saved.book, [saved.record])
        lines = [
            *elsewhere,
            f"{side} eye is record {saved.record}",
            *advice,
            *filter(None, [view.frame.camera_opinion]),
        ]
        if again:
            lines.insert(len(elsewhere), f"that is the same eye again; capture the {asked} eye")
        elif stay:
            lines.append(f"capture the {side} eye again")
            hand.retaken |= {side} if saved.has_iris else set()
        self._say(Signal.ALARM if elsewhere else Signal.RETAKE if stay else Signal.EYE_SAVED, *lines)
        if not stay:
            self._advance(side, quietly=True, notes=[line for line in lines if line not in elsewhere])
        elif not again:
            self._turn_to(side, quietly=True)

    def _pass_over(self, reason: str) -> None:
        hand = self._current()
        assert self.aim
        if (side := self.aim.side) not in hand.noted or reason != NOT_CAPTURED:
            self._recorder.note_missing(hand, side, reason, self._context())
            hand.started, hand.interrupted = True, False
            hand.noted.add(side)
        self._advance(side, quietly=False)

    def _advance(self, side: Side, *, quietly: bool, notes: list[str] | None = None) -> None:
        if other_side(side) in self._current().noted:
            self._finish(*notes or ())  # The last eye's report would otherwise be gone before it could be read.
        else:
            self._turn_to(other_side(side), quietly=quietly)

    def _finish(self, *notes: str) -> None:
        hand = self._current()
        result = self._recorder.finish(hand, self._context())
        self._mends.last = hand.body, hand.code
        self._say(result.signal, *result.lines, *notes)
        self._clear()

    def _scan_mend(self, action: Action, text: str) -> None:
        report = self._mends.scanned(action, text, self._hand)
        self._clear()
        self._announce(report)

    def _announce(self, report: Report) -> None:
        """Of a mend, which may have taken away the visit in hand."""
        if (hand := self._hand) and hand.started and not hand.visit_in(self._recorder.book(hand.body)):
            self._clear()
        self._tell(
            replace(report, lines=(*report.lines, f"{self._hand.body!r} is still in hand")) if self._hand else report
        )

    def _clear(self) -> None:
        """So that the next body cannot inherit this one's number or hours."""
        self._hand = self.aim = self._burst = self._view = None

    def _set_hours(self, text: str) -> None:
        hand, hours = self._under_the_camera(), hours_in(text)
        if hand.started and hours != hand.hours_since_death:
            self._recorder.mend(Mend("hours", hand.body, text.strip() or "unknown", hand.code), self._context())
        hand.hours_since_death = hours
        self._say(Signal.READY, "time since death unknown" if hours is None else f"{hours:g} hours since death")

    def _set_operator(self, operator: str) -> None:
        self._recorder.remember("operator", checked_label(operator, "operator's code"))
        self._operator = operator
        self._say(Signal.READY, "operator changed")

    def _set_purpose(self, purpose: Purpose) -> None:
        hand = self._hand
        if hand and hand.started and hand.purpose != purpose:
            if not hand.interrupted:
                raise InvalidValueError("finish or void this body before changing the purpose")
            self._clear()
        if purpose != self._purpose:
            self._recorder.remember("purpose", purpose)
        self._purpose = purpose
        if self._hand:
            self._hand.purpose = purpose
        self._say(Signal.READY, f"now doing {purpose}")

    def _hours_since_disaster(self) -> float | None:
        """Not by a phone's clock: the hours outlast a correction, and too few would make a body seem fresher."""
        now, disaster = self._whereabouts().time, self._config.disaster_time
        if not (now and now.source in {"network", "gps"} and disaster) or now.unix_seconds < disaster.timestamp():
            return None
        return float(math.ceil((now.unix_seconds - disaster.timestamp()) / 3600))

    def _context(self) -> Context:
        return replace(self._whereabouts(), operator=self._operator)

    def _current(self) -> InHand:
        if self._hand is None:
            raise InvalidValueError("scan a tag first")
        return self._hand

    def _under_the_camera(self) -> InHand:
        hand = self._current()
        if self._stray_tag:
            raise InvalidValueError(f"{hand.body!r} is still in hand; scan its tag to go on, or finish or void it")
        return hand

    def _say(self, signal: Signal, *lines: str) -> None:
        self._tell(Report(signal, self._hand.body if self._hand else None, lines))

    def _tell(self, report: Report) -> None:
        self._report, self._reports = report, self._reports + 1
        for listener in self.listeners:
            listener(report)

    @contextmanager
    def _reporting_refusals(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except EdgeIrisError as error:
                self.fault(error)
