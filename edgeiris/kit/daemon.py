"""The kit's parts, wired together and kept running."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from edgeiris.cases.sheet import Sheet
from edgeiris.errors import EdgeIrisError, InvalidValueError, SensorError
from edgeiris.files import sole_holder
from edgeiris.iris.calibration import load_calibration
from edgeiris.kit.capture.recorder import Recorder
from edgeiris.kit.capture.round import Round
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.capture.warm_up import warm_up
from edgeiris.kit.clock import Clock, Setting
from edgeiris.kit.config import Config
from edgeiris.kit.console.control import Command, ControlServer, State
from edgeiris.kit.devices import readers
from edgeiris.kit.devices.choice import open_sensor
from edgeiris.kit.devices.sensor import Aim, Sensor
from edgeiris.kit.parts import Parts
from edgeiris.kit.status import Unsent
from edgeiris.kit.uplink.worker import Uplink
from edgeiris.records.record import checked_label
from edgeiris.runtime import choose_segmenter

if TYPE_CHECKING:
    import gpiozero

log = logging.getLogger(__name__)
STALL_SECONDS = 120  # The uplink's thread is taken for stuck after this long in one turn.


class Daemon(ExitStack):
    """Enter it to start the background work, then call `run`."""

    def __init__(self, config: Config, sensor: Sensor | None = None, pins: "gpiozero.Factory | None" = None) -> None:
        super().__init__()
        self.stopping, self._mail, self._activity = threading.Event(), threading.Event(), threading.Event()
        self._config, self._sensor, self._pins = config, sensor or open_sensor(config.sensor), pins
        self._threads: list[threading.Thread] = []
        self._parts = Parts()
        self._noted: Setting | None = None

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def run(self, on_progress: Callable[[], object] = lambda: None, *, until_sent: bool = False) -> None:
        """Feed the round with frames until `stop`. The camera rests between bodies."""
        active, problem = None, ""
        while not (self.stopping.is_set() or (until_sent and self._all_sent())):
            self._activity.clear()
            aim = self.round.aim
            try:
                self._note_the_time()
                if active and (aim is None or aim.visit != active):
                    active = None
                    self._sensor.rest()
                if aim:
                    active = aim.visit
                    problem = "" if self._pass_on_a_frame(aim) else problem
                else:
                    problem = ""
                    self._activity.wait(0.1 if until_sent else 1)
            except EdgeIrisError as error:
                if problem != (problem := str(error)):
                    self.round.fault(error)
                    if isinstance(error, SensorError):  # Any other may name a body.
                        log.error("%s", error)
                if aim:
                    self.round.offer(aim, None)  # A burst that was under way still ends with its best frame.
                self.stopping.wait(0.1)
            if self.healthy():
                on_progress()

    def healthy(self) -> bool:
        """Whether the background work is moving. A thread that has died ends the daemon, so that it is restarted."""
        if not self.stopping.is_set() and (dead := [thread.name for thread in self._threads if not thread.is_alive()]):
            raise RuntimeError(f"the {dead[0]} thread has stopped")
        return time.monotonic() - self.uplink.last_turn < STALL_SECONDS

    def stop(self) -> None:
        """From any thread."""
        for event in (self.stopping, self._mail, self._activity):
            event.set()

    def unsent(self) -> Unsent:
        """What has no receipt yet."""
        with self.store.reading() as ledger:
            return Unsent.count(ledger)

    def execute(self, command: Command) -> State:
        """For the phone page and the terminal."""
        if command.action == "reload":
            self.recorder.reload()
            self._mail.set()
        elif command.action == "scan":
            self.round.scan(command.value)
        elif command.action:
            self.round.act(command.action, command.value)
        sheet, refusal = self._mend_and_look_up(command)
        clock = self.clock.now()
        now, good = self.round.progress(), self.recorder.known.calibration.conflict_clarity
        clarity = now.view.quality.clarity if now.view and now.view.quality else 0
        return State(
            self.store.keys.name,
            self.store.keys.incident.exercise,
            now.purpose,
            now.operator,
            now.body,
            now.side,
            now.hours_since_death,
            now.capturing,
            focus=clarity / (clarity + good),
            advice=now.view.advice if now.view else [],
            reports=now.reports,
            signal=now.report.signal.name.lower(),
            headline=now.report.signal.value.headline,
            about=now.report.body,
            lines=now.report.lines,
            in_touch=self.uplink.in_touch,
            unsent=asdict(self.unsent()),
            both_eyes_done=now.both_eyes_done,
            case=sheet,
            refusal=refusal,
            clock=clock.source,
            unix_seconds=clock.unix_seconds if clock.known else None,
            failures=self._failures(),
        )

    def _mend_and_look_up(self, command: Command) -> tuple[Sheet | None, str | None]:
        """A refusal goes only to whoever asked, since the panel may be showing another body's result."""
        sheet, refusal = None, None
        try:
            if command.time is not None:
                self.clock.set_from_phone(command.time)
                self._activity.set()
            if command.mend:
                self.round.mend(command.mend)
        except EdgeIrisError as error:
            refusal = str(error)
        try:
            if command.case is not None:
                book = self.recorder.book(checked_label(command.case, "body number"))
                sheet = Sheet.of(book, self.recorder.known.case_in(book, command.case))
        except EdgeIrisError as error:
            refusal = refusal or str(error)
        return sheet, refusal

    def _failures(self) -> dict[str, str]:
        trouble = self._gps.trouble if self._config.gps.path else None
        return ({"GPS": trouble} if trouble else {}) | self._parts.failures

    def _note_the_time(self) -> None:
        if (setting := self.clock.setting) and not setting.agrees_with(self._noted):
            self.round.put_times_right()
            self.recorder.remember("clock", msgspec.json.encode(setting).decode())
            self._noted = setting

    def _all_sent(self) -> bool:
        unsent = self.unsent()
        return (
            self.uplink.in_touch
            and not (replace(unsent, originals=0) if self._config.profile.originals_wait else unsent).any
        )

    def _pass_on_a_frame(self, aim: Aim) -> bool:
        frame = self._sensor.read(aim)
        self.round.offer(aim, View.of(frame) if frame else None)
        if frame is None:
            self.stopping.wait(0.01)
        return frame is not None

    def _start(self) -> None:
        config = self._config
        choose_segmenter(config.segmenter)
        self.store = self.enter_context(closing(config.open_store()))
        if config.sensor.type == "mock" and not self.store.keys.incident.exercise:
            raise InvalidValueError("the mock sensor cannot be used in a real incident; use an exercise's token")
        if not self.enter_context(sole_holder(config.daemon_lock)):
            raise InvalidValueError(f"a kit is running on {config.data} already")
        self.callback(self._sensor.close)
        self.recorder = Recorder(
            self.store, load_calibration(config.thresholds), config.reserve_megabytes * 2**20, self._mail.set
        )
        self.clock = Clock(self.recorder.recall("clock"))
        self._gps = gps = readers.Gps(self.clock)
        self.round = Round(self.recorder, config, gps.whereabouts)
        self.round.listeners.append(lambda _: self._activity.set())
        warm_up()
        self.uplink = Uplink(self.store, Path(config.token), config.profile, self._mail, self.recorder.learn)

        self.callback(self._join)
        # Either can do the work without the other, and so can tell of its failure.
        for name, wanted, start in (
            ("panel", config.panel.fitted, self._start_panel),
            ("phone page", config.console.port, self._start_phone_page),
        ):
            with self._parts.trying(name):
                if wanted:
                    start()
        for failure in self._parts.failures.values():
            self.round.fault(SensorError(failure))
        scan = readers.once_each(self.round.scan)
        for name, reader, on_line in (("barcode reader", config.barcode, scan), ("GPS", config.gps, gps.read)):
            if reader.path:
                self._spawn(name, partial(readers.follow, name, reader, on_line, self._parts, self.stopping))
        control = self.enter_context(ControlServer(config.control_socket, self.execute))
        self._spawn("control", control.serve_forever)
        self.callback(control.shutdown)
        self._spawn("uplink", partial(self.uplink.run, self.stopping))  # Last, so that a failed start signs nothing.

    def _start_panel(self) -> None:
        from edgeiris.kit.devices.panel import Panel  # Only where it is fitted, which saves a Pi time and memory.

        panel = self.enter_context(closing(Panel(self._config.panel, self.round.act, self._parts, self._pins)))
        self.round.listeners.append(panel.show)
        panel.show(self.round.progress().report)

    def _start_phone_page(self) -> None:
        from edgeiris.kit.console.phone import serve_console

        self.enter_context(
            serve_console(self._config, self.store.keys, self.execute, lambda: self.round.progress().view)
        )

    def _spawn(self, name: str, work: Callable[[], object]) -> None:
        self._threads.append(threading.Thread(target=work, name=name, daemon=True))
        self._threads[-1].start()

    def _join(self) -> None:
        self.stop()
        for thread in self._threads:
            thread.join()
