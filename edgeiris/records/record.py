"""A record: a signed header that is kept for good, and names its details and attachment by their hashes."""

import hashlib
import secrets
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self, TypeVar

import msgspec
from msgspec import Meta

from edgeiris.errors import FormatError, InvalidValueError
from edgeiris.images import MAX_FILE_BYTES
from edgeiris.records.events import MAX_LABEL, AnyEvent, Compact, Details, Label, RecordId, kind_of
from edgeiris.records.keys import GALLERY, SIGNATURE_BYTES, Credentials, is_signed
from edgeiris.records.times import Stamp, Time, system_time

VERSION = 1
ID_BYTES = 12
_PURPOSE = b"record"
Digest = Annotated[bytes, Meta(min_length=32, max_length=32)]
Decoded = TypeVar("Decoded")


def digest(content: bytes) -> bytes:
    """SHA-256."""
    return hashlib.sha256(content).digest()


def decode(content: bytes, kind: type[Decoded], what: str) -> Decoded:
    """Parse and check MessagePack."""
    try:
        return msgspec.msgpack.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FormatError(f"{what} is malformed, or from a later release ({error})") from error


class Attached(Compact, frozen=True):
    """An image that travels apart from its record."""

    digest: Digest
    size: Annotated[int, Meta(gt=0, le=MAX_FILE_BYTES)]


class Header(Compact, frozen=True):
    """Says nothing of any person, so it survives an erasure."""

    version: Annotated[int, Meta(ge=VERSION, le=VERSION)]
    incident: str
    author: Label
    sequence: Annotated[int, Meta(ge=1, lt=2**31)]
    previous: Digest | None
    kind: Label
    about: RecordId | None
    details: Digest
    attachment: Attached | None


@dataclass(frozen=True)
class Context:
    """Who made a record, where and when."""

    operator: str = ""
    place: tuple[float, float] | None = None
    time: Time | None = None  # None leaves it to the system's clock.


@dataclass(frozen=True)
class Record:
    """The exact bytes that were signed and hashed."""

    signed: bytes  # The header, then its signature.
    content: bytes | None  # The details; None once erased.

    @classmethod
    def make(
        cls,
        keys: Credentials,
        author: str,
        previous: "Record | None",
        event: AnyEvent,
        context: Context,
        about: str | None = None,
        attachment: bytes | None = None,
    ) -> Self:
        """Sign the record that follows `previous` in an author's chain."""
        stamp = Stamp.at(context.time or system_time("system" if keys.name == GALLERY else "unset"))
        content = checked_bytes(Details(secrets.token_bytes(10), stamp, context.operator, context.place, event))
        sequence, link = (previous.header.sequence + 1, previous.digest) if previous else (1, None)
        attached = Attached(digest(attachment), len(attachment)) if attachment else None
        header = Header(
            VERSION, keys.incident.id, author, sequence, link, kind_of(event), about, digest(content), attached
        )
        return cls(keys.sign(_PURPOSE, msgspec.msgpack.encode(header)), content)

    @cached_property
    def header(self) -> Header:
        """Raises `FormatError`."""
        return decode(self.signed[:-SIGNATURE_BYTES], Header, "a record's header")

    @cached_property
    def digest(self) -> bytes:
        """What the next record in the chain names."""
        return digest(self.signed[:-SIGNATURE_BYTES])

    @property
    def id(self) -> str:
        """The same wherever the record is stored."""
        return self.digest[:ID_BYTES].hex()

    @property
    def parent(self) -> str | None:
        """The previous record's id."""
        return self.header.previous[:ID_BYTES].hex() if self.header.previous else None

    @cached_property
    def details(self) -> Details | None:
        """None once erased."""
        return None if self.content is None else decode(self.content, Details, "a record's content")

    @property
    def event(self) -> AnyEvent | None:
        """None once erased."""
        return self.details.event if self.details else None

    def check(self, incident: str, public_key: bytes) -> None:
        """Raise `FormatError` unless this is, to the byte, what that key signed for that incident."""
        if not is_signed(public_key, _PURPOSE, self.signed):
            raise FormatError("the signature is not its author's")
        if self.header.incident != incident:
            raise FormatError("it belongs to another incident")
        if self.content is not None and digest(self.content) != self.header.details:
            raise FormatError("its content was altered after signing")
        if (self.event and kind_of(self.event) != self.header.kind) or (self.header.sequence == 1) != (not self.parent):
            raise FormatError("its header contradicts itself")


def checked_bytes(value: msgspec.Struct) -> bytes:
    """Encode only what will decode again, so that nothing is signed that the other side must refuse."""
    try:
        content = msgspec.msgpack.encode(value)
        msgspec.msgpack.decode(content, type=type(value))
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise InvalidValueError(f"cannot record this: {error}") from error
    return content


def checked_label(text: str, what: str, *, may_be_empty: bool = False) -> str:
    """A body number or other short text, unchanged, or a refusal in plain words."""
    if not (text.strip() or may_be_empty):
        raise InvalidValueError(f"the {what} is empty")
    if len(text) > MAX_LABEL:
        raise InvalidValueError(f"the {what} has {len(text)} characters, and the limit is {MAX_LABEL}")
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise InvalidValueError(f"the {what} holds bytes that are not text")
    return text
