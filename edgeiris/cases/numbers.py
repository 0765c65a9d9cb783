"""When two spellings are one number, and when they only look alike."""

import re
import unicodedata
from collections.abc import Sequence

COMMAND_PREFIX = "EI:"  # A barcode that starts so is a command, such as EI:VOID, and never a number.
_RUNS = re.compile(r"\d+|[^\W\d_]+")


def is_command(text: str) -> bool:
    """In any letter case."""
    return text.strip().upper().startswith(COMMAND_PREFIX)


def key_of(number: str) -> str:
    """The same for spellings that differ only in letter case, surrounding blanks or Unicode form."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", number).casefold()).strip()


def likeness_of(number: str) -> str:
    """The same also for near misses, such as dropped zeros or hyphens. These are suggested, and never merged."""
    return "".join(run.lstrip("0") or "0" for run in _RUNS.findall(key_of(number))) or key_of(number)


def suggestion(near_misses: Sequence[str]) -> str:
    """The end of a sentence about a number that is not on file."""
    return f"; did you mean {' or '.join(map(repr, near_misses[:3]))}?" if near_misses else ""
