"""The button, lights and buzzer."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import gpiozero

from edgeiris.errors import SensorError
from edgeiris.kit.capture.signals import Report, Signal
from edgeiris.kit.config import PanelConfig
from edgeiris.kit.parts import Parts

HOLD_SECONDS = 1.5
HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # A Pi 5, a Pi 4, and those before.


class Panel:
    """A press captures. A long press moves on to the next eye."""

    def __init__(
        self, config: PanelConfig, act: Callable[[str], None], parts: Parts, pins: gpiozero.Factory | None = None
    ) -> None:
        try:
            with ExitStack() as held:
                pins = pins or held.enter_context(closing(header_pins()))
                self._button = held.enter_context(
                    gpiozero.Button(config.button, bounce_time=0.03, hold_time=HOLD_SECONDS, pin_factory=pins)
                )
                self._buzzer = held.enter_context(gpiozero.PWMOutputDevice(config.buzzer, pin_factory=pins))
                self._lights = {
                    name: held.enter_context(gpiozero.LED(getattr(config, name), pin_factory=pins))
                    for name in ("green", "amber", "red")
                }
                self._devices = held.pop_all()
        except Exception as error:  # Each pin library has errors of its own, and may be missing altogether.
            raise SensorError(f"cannot use the GPIO pins ({error}); check [panel] in the configuration") from error
        self._act, self._parts, self._held = act, parts, False
        self._button.when_held, self._button.when_released = self._on_hold, self._on_release
        self._signals: queue.SimpleQueue[Signal | None] = queue.SimpleQueue()
        self._player = threading.Thread(target=self._play_all, name="panel", daemon=True)
        self._player.start()

    def show(self, report: Report) -> None:
        """Lights change at once, so green never outlasts its body. A new tune cuts the last one short."""
        for name, light in self._lights.items():
            with self._parts.trying("panel"):
                light.value = name in report.signal.value.lights
        self._signals.put(report.signal)

    def close(self) -> None:
        """Let go of the pins."""
        self._signals.put(None)
        self._player.join()
        with self._parts.trying("panel"):
            self._devices.close()

    def _on_hold(self) -> None:
        self._held = True
        self._act("next")

    def _on_release(self) -> None:
        if not self._held:
            self._act("capture")
        self._held = False

    def _play_all(self) -> None:
        while signal := self._signals.get():
            with self._parts.trying("panel"):
                self._play(signal)

    def _play(self, signal: Signal) -> None:
        for hertz, seconds in signal.value.tune:
            if not self._signals.empty():  # A tune that has been overtaken would be heard as the next one's answer.
                break
            if hertz:
                self._buzzer.frequency = hertz
            self._buzzer.value = 0.5 if hertz else 0
            time.sleep(seconds)
        self._buzzer.off()


def header_pins(devices: Path = Path("/dev")) -> gpiozero.Factory:
    """The header's chip is found by its label, since its number depends on the board and the kernel."""
    import lgpio
    from gpiozero.pins.lgpio import LGPIOFactory

    for chip in sorted(int(node.name.removeprefix("gpiochip")) for node in devices.glob("gpiochip[0-9]*")):
        with suppress(lgpio.error), ExitStack() as stack:
            stack.callback(lgpio.gpiochip_close, handle := lgpio.gpiochip_open(chip))
            *_, label = lgpio.gpio_get_chip_info(handle)
            if label in HEADER_LABELS:
                break
    else:
        raise SensorError(f"no chip that this user may open is labelled {' or '.join(HEADER_LABELS)}")
    return LGPIOFactory(chip)
