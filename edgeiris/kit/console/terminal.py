"""The round from a terminal, through a running daemon."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from edgeiris.cases.numbers import key_of
from edgeiris.kit.console.control import Command, State, send

PROMPT = "press Enter to capture the {side} eye"
NO_TIME = "the kit does not know the time; open its phone page before you switch off, to date this work"
LONGEST_WAIT_SECONDS = 120


class Terminal:
    """An empty line captures. Any other line is read as a barcode would be."""

    def __init__(self, daemon: Path, say: Callable[[str], object]) -> None:
        self._daemon, self._say = daemon, say
        self._seen = send(daemon, Command()).reports

    def work(self, lines: Iterable[str], body: str | None, purpose: str | None, hours: str | None) -> bool:
        """With a body, stop when it is done, and return whether it was taken in or passed its check."""
        state = self._do(Command())
        for failure in state.failures.values():
            self._say(failure)
        if state.clock == "unset":
            self._say(NO_TIME)
        for command in (
            purpose and Command(purpose),
            body is not None and Command("tag", body),
            hours and Command("hours", hours),
        ):
            if command and (state := self._do(command)).signal == "fault":
                return False
        self._prompt(state)
        for line in lines:
            text = line.rstrip("\r\n")
            state = self._do(Command("scan", text) if text else Command("capture"))
            if body is not None and state.body is None and state.signal != "asking":
                break
            self._prompt(state)
        if body is not None and state.both_eyes_done:  # The input ended with only a retake outstanding.
            state = self._do(Command("finish"))
        done = state.body is None and state.signal in {"taken_in", "pass"}
        return body is None or (done and key_of(state.about or "") == key_of(body))

    def _prompt(self, state: State) -> None:
        if state.signal != "asking":
            self._say(PROMPT.format(side=state.side) if state.body else "type or scan a tag")

    def _do(self, command: Command) -> State:
        state, deadline = send(self._daemon, command), time.monotonic() + LONGEST_WAIT_SECONDS
        while True:
            if state.reports != self._seen:
                self._seen = state.reports
                self._say(f"{state.headline}: {'; '.join(state.lines)}{f' [{state.about}]' * bool(state.about)}")
            if not state.capturing or time.monotonic() > deadline:
                return state
            time.sleep(0.05)
            state = send(self._daemon, Command())
