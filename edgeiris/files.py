"""Files that must be whole or absent after a power cut, and settings files."""

import difflib
import fcntl
import os
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
import tomli_w

from edgeiris.errors import InvalidValueError, StorageError

Settings = TypeVar("Settings", bound=msgspec.Struct)


@contextmanager
def durable_path(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """An empty draft that only its owner can read, and that appears at `path` once all of it is on the disk."""
    if not replace and path.exists():
        raise StorageError(f"{path} exists already; choose another name or move it away")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
        try:
            yield Path(name)
            os.fsync(descriptor)
            Path(name).replace(path)
        finally:
            os.close(descriptor)
            for ending in ("", "-wal", "-shm"):  # SQLite may leave these beside a draft.
                Path(name + ending).unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def durable_file(path: Path, *, replace: bool = False) -> Iterator[IO[bytes]]:
    """`durable_path`, open for writing."""
    with durable_path(path, replace=replace) as draft, draft.open("wb") as file:
        yield file


def write_durably(path: Path, content: bytes, *, replace: bool = False) -> None:
    """`durable_file`, for content that is at hand."""
    with durable_file(path, replace=replace) as file:
        file.write(content)


@contextmanager
def sole_holder(path: Path) -> Iterator[bool]:
    """Take a lock file if nobody else has it, and say whether that worked. The lock goes when its process does."""
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            held = False
        else:
            held = True
        yield held


def read_settings(path: Path, kind: type[Settings]) -> Settings:
    """Read a TOML file. An unknown key is an error, since a misspelt setting would silently do nothing."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _check_keys(table, kind, "")
        return msgspec.convert(table, kind)
    except OSError as error:
        raise InvalidValueError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise InvalidValueError(f"{path}: {error}") from error


def _check_keys(table: Mapping[str, Any], kind: type[msgspec.Struct], prefix: str) -> None:
    fields = {field.name: field.type for field in msgspec.structs.fields(kind)}
    for key, value in table.items():
        if key not in fields:
            near = difflib.get_close_matches(key.lower(), fields, n=1)
            advice = f"did you mean {prefix}{near[0]}?" if near else f"the settings here are {', '.join(fields)}"
            raise ValueError(f"unknown setting {prefix}{key}; {advice}")
        if isinstance(value, dict) and hasattr(fields[key], "__struct_fields__"):
            _check_keys(value, fields[key], f"{prefix}{key}.")


def write_settings(path: Path, settings: msgspec.Struct, *, replace: bool = False) -> None:
    """The reverse of `read_settings`."""
    write_durably(path, tomli_w.dumps(msgspec.to_builtins(settings), multiline_strings=True).encode(), replace=replace)
