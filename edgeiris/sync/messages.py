"""What a kit and the gallery say to each other, and the envelope that it travels in."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
from msgspec import Meta

from edgeiris.cases.facts import Fact
from edgeiris.errors import FormatError
from edgeiris.records.events import Compact, Count, RecordId
from edgeiris.records.keys import SIGNATURE_BYTES, Cipher, Credentials, is_signed
from edgeiris.records.record import ID_BYTES, decode

VERSION = b"\x01"
MAX_MESSAGE_BYTES = 1_000_000
MAX_CHUNK_BYTES = 512 * 1024
MAX_MARKS = 16
Id = Annotated[bytes, Meta(min_length=ID_BYTES, max_length=ID_BYTES)]
Run = Annotated[str, Meta(pattern=r"\A[0-9a-f]{12}\Z")]
Marks = Annotated[list[tuple[Run, Count]], Meta(max_length=MAX_MARKS)]
Cursor = tuple[Count, RecordId] | None  # The last entry of the feed that a kit has had.


class Delivery(Compact, frozen=True, tag=1):
    """A record, without its attachment."""

    signed: bytes
    content: bytes | None


class Chunk(Compact, frozen=True, tag=2):
    """A piece of an attachment. The last of a pass asks for a receipt, or for what is missing."""

    record: Id
    start: Count
    data: Annotated[bytes, Meta(max_length=MAX_CHUNK_BYTES)]
    last: bool


class Hello(Compact, frozen=True, tag=3):
    """Asks whether the gallery still holds what it gave receipts for."""

    marks: Marks  # The latest receipt from each recent run of the gallery.
    unsent: Count


class Pull(Compact, frozen=True, tag=4):
    """Asks for the next page of the feed, as soon as there is one."""

    cursor: Cursor
    page_bytes: Annotated[int, Meta(ge=1, le=MAX_CHUNK_BYTES)]
    own_too: bool = False  # The kit's card lacks records that the kit made.


Up = Delivery | Chunk | Hello | Pull


class Receipt(Compact, frozen=True, tag=1):
    """These are on the gallery's disk. Run and serial say where in its history."""

    run: Run
    serial: Count
    records: list[Id]
    attachments: list[Id]


class Missing(Compact, frozen=True, tag=2):
    """The byte ranges that an attachment lacks; None if the gallery lacks the record itself."""

    record: Id
    ranges: list[tuple[Count, Count]] | None


class Welcome(Compact, frozen=True, tag=3):
    """The runs in which the gallery's history stops short of what a `Hello` named, and where it stops."""

    marks: Marks
    latest: Id | None = None  # Of the kit's own records. A card that does not know it has been restored or replaced.


class Page(Compact, frozen=True, tag=4):
    """A part of the feed. Erasures come as whole records, so that kits can return them after a restore."""

    after: Cursor
    cursor: Cursor
    facts: list[Fact]  # Of the kinds that format 1 has.
    erasures: list[Delivery]
    # Apart, because a kit of format 1 ignores a field that it does not know, but not a kind. None from such a gallery.
    later_facts: list[Fact] | None = None


class Announce(Compact, frozen=True, tag=5):
    """The gallery has started, or has reconnected, and has forgotten what was under way."""


Down = Receipt | Missing | Welcome | Page | Announce


@dataclass(frozen=True)
class Channel:
    """The envelope between the gallery and one kit. The broker sees only sizes."""

    keys: Credentials
    kit: str
    cipher: Cipher

    @classmethod
    def of_kit(cls, keys: Credentials) -> "Channel":
        """The kit's end."""
        return cls(keys, keys.name, Cipher(keys.secret, "link"))

    @classmethod
    def to_kit(cls, keys: Credentials, kit: str) -> "Channel":
        """The gallery's end."""
        return cls(keys, kit, Cipher(keys.secret_of(kit), "link"))

    def seal_up(self, message: Up) -> bytes:
        """From the kit. Records carry their own signatures."""
        return VERSION + self.cipher.seal(msgspec.msgpack.encode(message), "a kit's message")

    def open_up(self, payload: bytes) -> Up:
        """Raises `FormatError`."""
        return decode(self._open(payload, "a kit's message"), Up, "a kit's message")  # type: ignore[arg-type]

    def seal_down(self, message: Down) -> bytes:
        """From the gallery. Signed, since whoever holds a kit's token could seal one."""
        signed = self.keys.sign(self._purpose, msgspec.msgpack.encode(message))
        return VERSION + self.cipher.seal(signed, "the gallery's message")

    def open_down(self, payload: bytes) -> Down:
        """Raises `FormatError`."""
        signed = self._open(payload, "the gallery's message")
        if not is_signed(self.keys.gallery_key, self._purpose, signed):
            raise FormatError("the message does not carry the gallery's signature")
        return decode(signed[:-SIGNATURE_BYTES], Down, "the gallery's message")  # type: ignore[arg-type]

    @property
    def _purpose(self) -> bytes:
        return f"reply to {self.kit}".encode()

    def _open(self, payload: bytes, what: str) -> bytes:
        if len(payload) > MAX_MESSAGE_BYTES:
            raise FormatError(f"{what} is larger than {MAX_MESSAGE_BYTES} bytes")
        if not payload.startswith(VERSION):
            raise FormatError(f"{what} is not in this protocol, or is from a later release")
        return self.cipher.open(payload[len(VERSION) :], what)
