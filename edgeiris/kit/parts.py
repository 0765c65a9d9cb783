"""The parts that a kit can work without: the panel, the readers and the phone page."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


class Parts:
    """Keeps their failures away from captures, and remembers them for the operator."""

    def __init__(self) -> None:
        self._failures: dict[str, str] = {}

    @property
    def failures(self) -> dict[str, str]:
        """In words, by the part's name."""
        return self._failures.copy()

    @contextmanager
    def trying(self, name: str) -> Iterator[None]:
        """Any error in the block is that part's failure, and ends only the block."""
        try:
            yield
        except Exception as error:  # noqa: BLE001  Each device's library has errors of its own.
            text = f"the {name} does not work: {error}"
            if self._failures.get(name) != text:
                self._failures[name] = text
                log.error("%s", text)

    def works(self, name: str) -> None:
        """Once more, or for the first time."""
        self._failures.pop(name, None)
