"""The daemon's side: runs the child process, and climbs the recovery ladder when it fails."""

import subprocess
import time
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from edgeiris.errors import SensorError
from edgeiris.images import decode_image
from edgeiris.kit.config import SensorConfig
from edgeiris.kit.devices.irishield import binding as sdk
from edgeiris.kit.devices.irishield import interpreter
from edgeiris.kit.devices.irishield.binding import Code
from edgeiris.kit.devices.irishield.camera import CallError, Description, Picture
from edgeiris.kit.devices.irishield.port import UsbPort
from edgeiris.kit.devices.sensor import Aim, Frame

LADDER = (sdk.CANCEL_IO, sdk.RESET_PIPES, sdk.CYCLE_PORT, sdk.SOFT_RESET)
FIRST_RUNG = {
    Code.DEVICE_IO_DATA_INVALID: 0,
    Code.IMAGE_CORRUPTED: 0,
    Code.DEVICE_IO_FAILED: 1,
    Code.DEVICE_IO_TIMEOUT: 1,
}
REMEDIES = {
    Code.DEVICE_NOT_FOUND: "plug the camera in",
    Code.DEVICE_ACCESS_DENIED: "install the udev rule and plug the camera in again",
    Code.DEV_LOCKED: "ask IriTech to unlock the camera",
}
# The vendor's own reading of its distances.
MATCH_DISTANCE, NON_MATCH_DISTANCE = 1.0, 1.1


class IriShield:
    """A `Sensor`."""

    def __init__(self, config: SensorConfig, port: UsbPort | None = None) -> None:
        self._config, self._port = config, port or UsbPort()
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._description: Description | None = None
        self._rung, self._retry_at = 0, 0.0
        # A raw frame takes its time over a serial line.
        self._patience = config.hang_seconds + (640 * 480 * 10 / config.baud if config.path else 0)

    def describe(self) -> Description:
        """Open the camera, if it is not open."""
        if self._description is None:
            self._start()
            config = self._config
            self._description = self._call("describe", config.library, config.abi, config.path, config.baud)
        assert self._description
        return self._description

    def read(self, aim: Aim) -> Frame | None:
        """A stream frame, or the camera's own result."""
        if time.monotonic() < self._retry_at:
            return None
        camera = self.describe()
        picture: Picture | None = self._call("picture", aim.side, aim.camera_templates)
        if picture is None:
            return None
        self._rung = 0
        return Frame(
            decode_image(picture.content)
            if picture.jpeg
            else np.frombuffer(picture.content, np.uint8).reshape(picture.shape),
            f"IriShield {camera.serial} {'result' if picture.result else 'stream'}",
            "nir",
            file=picture.content if picture.jpeg else None,
            lossy=picture.jpeg or picture.shape != camera.shape,
            chosen=picture.result,
            camera_template=picture.template,
            camera_opinion=None if picture.distance is None else _opinion(picture.distance),
        )

    def rest(self) -> None:
        """Turn the lamps off, and wipe the camera's last image."""
        if self._description:
            self._call("rest")

    def close(self) -> None:
        """Close the device politely, if it will answer."""
        if self._description:
            with suppress(SensorError):
                self._call("close")
        self._stop()

    def _start(self) -> None:
        self._stop(self._config.settle_seconds / 10)
        python = interpreter.python_for(self._config.library)
        ours, theirs = Pipe()
        with theirs:
            try:
                child = subprocess.Popen(
                    [*python, "-m", interpreter.CHILD, str(theirs.fileno())],
                    env=interpreter.environment(),
                    pass_fds=[theirs.fileno()],
                    stdout=2,
                    start_new_session=True,  # So that Ctrl-C reaches only the daemon, which then closes the camera.
                )
            except OSError as error:
                ours.close()
                raise SensorError(f"cannot start {python[0]} for the camera's library ({error.strerror})") from error
        self._child, self._retry_at = (child, ours), 0.0

    def _stop(self, pause_seconds: float = 0) -> None:
        if self._child:
            process, connection = self._child
            connection.close()
            process.kill()
            with suppress(subprocess.TimeoutExpired):  # A process stuck in a driver cannot be waited for.
                process.wait(1)
        self._child, self._description, self._retry_at = None, None, time.monotonic() + pause_seconds

    def _ask(self, method: str, *arguments: Any) -> Any:
        assert self._child
        connection = self._child[1]
        try:
            connection.send((method, arguments))
            return connection.recv() if connection.poll(self._patience) else TimeoutError()
        except (EOFError, ConnectionError):
            return EOFError()

    def _call(self, method: str, *arguments: Any) -> Any:
        pause = self._config.settle_seconds / 10
        match answer := self._ask(method, *arguments):
            case CallError(args=(function, code)):
                name = next((known.name for known in Code if known == code), f"result {code:#x}")
                unplugged = not self._config.path and self._port.occupied() is False
                remedy = REMEDIES.get(Code.DEVICE_NOT_FOUND if unplugged else code, "recovering")
                self._recover(code, unplugged)
                raise SensorError(f"the camera's {function} gave {name}; {remedy}")
            case TimeoutError() | EOFError():
                self._stop(pause)
                self._reset_port()
                what = "hung" if isinstance(answer, TimeoutError) else "crashed"
                raise SensorError(f"the camera's library {what}; starting it again")
            case OSError() | AttributeError():
                self._stop(pause)
                raise SensorError(f"cannot load the camera's library ({answer}); check `library` under [sensor]")
        return answer

    def _recover(self, code: int, unplugged: bool) -> None:
        """Each failure in a row goes one rung higher. The vendor's ladder is for USB only."""
        settle = self._config.settle_seconds
        if unplugged or self._config.path or self._description is None or code not in FIRST_RUNG:
            self._stop(settle / 10)
            if code in FIRST_RUNG or code == Code.DEV_IO_FAILED:
                self._reset_port()
            return
        rung = max(self._rung, FIRST_RUNG[Code(code)])
        self._rung = (rung + 1) % (len(LADDER) + 1)
        if rung == len(LADDER):
            self._stop(settle)
            self._reset_port()
        elif isinstance(self._ask("recover", LADDER[rung]), Exception) or LADDER[rung] >= sdk.CYCLE_PORT:
            self._stop(settle if LADDER[rung] >= sdk.CYCLE_PORT else settle / 10)

    def _reset_port(self) -> None:
        if not self._config.path:
            self._port.reset()


def _opinion(distance: float) -> str:
    word = "match" if distance <= MATCH_DISTANCE else "no match" if distance > NON_MATCH_DISTANCE else "unsure"
    return f"the camera's own matcher says: {word} ({distance:.2f})"
