"""The daemon's state and commands as JSON, for the phone page and, over a private socket, the terminal."""

import socket
import socketserver
from collections.abc import Callable
from pathlib import Path

import msgspec

from edgeiris.cases.mends import Mend
from edgeiris.cases.sheet import Sheet
from edgeiris.errors import InvalidValueError
from edgeiris.records.times import Source

MAX_COMMAND_BYTES = 32_768


class Command(msgspec.Struct, frozen=True):
    """A step of the round. With no action, it only asks for the state."""

    action: str = ""
    value: str = ""
    mend: Mend | None = None
    case: str | None = None  # A number to look up.
    time: float | None = None  # By the phone's clock, in Unix seconds.


class State(msgspec.Struct, frozen=True):
    """All that an operator is shown."""

    kit: str
    exercise: bool
    purpose: str
    operator: str
    body: str | None
    side: str | None
    hours_since_death: float | None
    capturing: bool
    focus: float  # From 0 to 1; a half is good enough.
    advice: list[str]
    reports: int  # Counts them, so that a repeat can be told from no news.
    signal: str
    headline: str
    about: str | None
    lines: tuple[str, ...]
    in_touch: bool
    unsent: dict[str, int]
    both_eyes_done: bool
    case: Sheet | None  # As it stands after the command.
    refusal: str | None  # Of the mend, the look-up or the time.
    clock: Source
    unix_seconds: float | None
    failures: dict[str, str]  # Of the parts that captures can do without.


class ControlServer(socketserver.ThreadingUnixStreamServer):
    """One command for each connection. Only the kit's own user may connect."""

    daemon_threads = True

    def __init__(self, path: Path, execute: Callable[[Command], State]) -> None:
        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                command = msgspec.json.decode(self.rfile.readline(MAX_COMMAND_BYTES), type=Command)
                self.wfile.write(msgspec.json.encode(execute(command)))

        path.unlink(missing_ok=True)
        super().__init__(str(path), Handler, bind_and_activate=False)
        self.server_bind()
        path.chmod(0o600)
        self.server_activate()


def send(path: Path, command: Command) -> State:
    """Give a running daemon a command."""
    try:
        with socket.socket(socket.AF_UNIX) as daemon:
            daemon.connect(str(path))
            daemon.sendall(msgspec.json.encode(command) + b"\n")
            return msgspec.json.decode(daemon.makefile("rb").read(), type=State)
    except (OSError, msgspec.DecodeError) as error:
        raise InvalidValueError(
            f"the kit's daemon does not answer at {path}; start it with `edgeiris kit run`"
        ) from error
