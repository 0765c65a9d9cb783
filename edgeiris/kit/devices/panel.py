"""The button, lights and buzzer."""

import queue
import threading
import time
from collections.abc import Callable

import gpiozero

from edgeiris.errors import SensorError
from edgeiris.kit.capture.signals import Report, Signal
from edgeiris.kit.config import PanelConfig

HOLD_SECONDS = 1.5


class Panel:
    """A press captures. A long press moves on to the next eye."""

    def __init__(self, config: PanelConfig, act: Callable[[str], None], pins: gpiozero.Factory | None = None) -> None:
        try:
            self._button = gpiozero.Button(config.button, bounce_time=0.03, hold_time=HOLD_SECONDS, pin_factory=pins)
            self._buzzer = gpiozero.PWMOutputDevice(config.buzzer, pin_factory=pins)
            self._lights = {
                name: gpiozero.LED(getattr(config, name), pin_factory=pins) for name in ("green", "amber", "red")
            }
        except Exception as error:  # Each pin library has errors of its own, and may be missing altogether.
            raise SensorError(f"cannot use the GPIO pins ({error}); check [panel] in the configuration") from error
        self._act, self._held = act, False
        self._button.when_held, self._button.when_released = self._on_hold, self._on_release
        self._signals: queue.SimpleQueue[Signal | None] = queue.SimpleQueue()
        self._player = threading.Thread(target=self._play, name="panel", daemon=True)
        self._player.start()

    def show(self, report: Report) -> None:
        """Lights change at once, so green never outlasts its body. A new tune cuts the last one short."""
        for name, light in self._lights.items():
            light.value = name in report.signal.value.lights
        self._signals.put(report.signal)

    def close(self) -> None:
        """Let go of the pins."""
        self._signals.put(None)
        self._player.join()
        for device in (self._button, self._buzzer, *self._lights.values()):
            device.close()

    def _on_hold(self) -> None:
        self._held = True
        self._act("next")

    def _on_release(self) -> None:
        if not self._held:
            self._act("capture")
        self._held = False

    def _play(self) -> None:
        while signal := self._signals.get():
            # A tune that has been overtaken would be heard as the answer to something else.
            for hertz, seconds in signal.value.tune:
                if not self._signals.empty():
                    break
                if hertz:
                    self._buzzer.frequency = hertz
                self._buzzer.value = 0.5 if hertz else 0
                time.sleep(seconds)
            self._buzzer.off()
