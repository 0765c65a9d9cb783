"""An iris code with its mask, and what a verdict needs to know about the capture."""

import math
import struct
import zlib
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal, Self, get_args

import numpy as np

from edgeiris.arrays import Array, Floats, Mask
from edgeiris.errors import FormatError, InvalidValueError

Spectrum = Literal["nir", "visible"]
Origin = Literal["living", "postmortem"]
Kind = tuple[Origin | None, Spectrum | None]
SPECTRA: tuple[Spectrum | None, ...] = (None, *get_args(Spectrum))
ORIGINS: tuple[Origin | None, ...] = (None, *get_args(Origin))

ROWS, COLUMNS, RINGS = 32, 128, 8  # Each ring has four rows, one for each of its wavelets.
BITS_BYTES = 2 * ROWS * COLUMNS // 8
MAX_HOURS = 1_000_000
MAGIC, VERSION = b"IRT", 1
_DISTORTED = 128  # The top bit of the dilation's byte.
_LAYOUT = struct.Struct(f">3sB4sBBdBB{BITS_BYTES}s")
KIND_START = 8  # Of the spectrum's byte, which the origin's follows.
BITS_START, TEMPLATE_BYTES = _LAYOUT.size - BITS_BYTES, _LAYOUT.size + 4


@dataclass(frozen=True, eq=False)
class Unwrapped:
    """The iris that a code was made from, for the second look. It is never stored or sent."""

    bits: bytes
    halves: Array  # [grey and visibility, row, column], in 16 bits to save memory.
    lens_logit: float = 0

    @property
    def planes(self) -> Floats:
        """As the networks take them."""
        return self.halves.astype(np.float32)


@dataclass(frozen=True)
class Template:
    """None stands for unknown."""

    bits: bytes = field(repr=False)  # The code, then the mask: rows of 128 bits, lowest bit first.
    encoder: str  # Eight hex digits of the encoder's hash.
    clarity: int  # From 0 to 255: how much sharp texture the iris showed.
    dilation: int  # The pupil's radius, in per cent of the iris's.
    spectrum: Spectrum | None = None
    origin: Origin | None = None
    hours_since_death: float | None = None
    distorted: bool = False  # Seen from so far aside, or so misshapen, that a poor score proves nothing.
    unwrapped: Unwrapped | None = field(default=None, repr=False, compare=False)
    cache: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.unwrapped and self.unwrapped.bits != self.bits:  # As after `replace`.
            object.__setattr__(self, "unwrapped", None)
        check_circumstances(self.spectrum, self.origin, self.hours_since_death)
        if len(self.bits) != BITS_BYTES:
            raise InvalidValueError(f"a code and its mask take {BITS_BYTES} bytes, not {len(self.bits)}")

    @property
    def kind(self) -> Kind:
        """What sort of capture it is."""
        return self.origin, self.spectrum

    @property
    def words(self) -> Array:
        """[code and mask, word], as the matcher takes them."""
        return np.frombuffer(self.bits, "<u8").reshape(2, -1)

    @property
    def planes(self) -> Mask:
        """[code and mask, row, column]."""
        return np.unpackbits(self.words.view(np.uint8), bitorder="little").reshape(2, ROWS, COLUMNS).view(bool)

    @property
    def usable_bits(self) -> int:
        """How many of the code's bits the mask keeps."""
        return int(np.bitwise_count(self.words[1]).sum())

    def to_bytes(self) -> bytes:
        """The stored form, which docs/recognition.md describes."""
        hours = math.nan if self.hours_since_death is None else self.hours_since_death
        circumstances = SPECTRA.index(self.spectrum), ORIGINS.index(self.origin), hours
        geometry = self.dilation + _DISTORTED * self.distorted
        fields = MAGIC, VERSION, bytes.fromhex(self.encoder), *circumstances, self.clarity, geometry, self.bits
        body = _LAYOUT.pack(*fields)
        return body + zlib.crc32(body).to_bytes(4)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The reverse of `to_bytes`. Damaged data raises `FormatError`."""
        if not isinstance(data, bytes | bytearray | memoryview) or data[: len(MAGIC)] != MAGIC:
            raise FormatError("this is not an edgeiris template")
        if len(data) > len(MAGIC) and data[len(MAGIC)] != VERSION:
            raise FormatError(f"the template is damaged, or has format version {data[len(MAGIC)]}; upgrade edgeiris")
        if len(data) != TEMPLATE_BYTES:
            raise FormatError(f"the template has {len(data)} bytes and should have {TEMPLATE_BYTES}; get it again")
        _, _, encoder, spectrum, origin, hours, clarity, geometry, bits = _LAYOUT.unpack_from(data)
        if zlib.crc32(data[:-4]).to_bytes(4) != data[-4:] or spectrum >= len(SPECTRA) or origin >= len(ORIGINS):
            raise FormatError("the template is damaged: its checksum does not match; get it again")
        known_hours = None if math.isnan(hours) else hours
        distorted, dilation = divmod(geometry, _DISTORTED)
        return cls(
            bits, encoder.hex(), clarity, dilation, SPECTRA[spectrum], ORIGINS[origin], known_hours, bool(distorted)
        )


def pack_planes(planes: Mask) -> bytes:
    """The reverse of `Template.planes`."""
    return np.packbits(planes, axis=None, bitorder="little").tobytes()


def check_circumstances(spectrum: object, origin: object, hours_since_death: object) -> None:
    """Refuse what cannot be true of a capture."""
    if spectrum not in SPECTRA:
        raise InvalidValueError(f"spectrum must be 'nir' or 'visible', not {spectrum!r}")
    if origin not in ORIGINS:
        raise InvalidValueError(f"origin must be 'living' or 'postmortem', not {origin!r}")
    if hours_since_death is None:
        return
    if not (isinstance(hours_since_death, Real) and 0 <= float(hours_since_death) <= MAX_HOURS):
        raise InvalidValueError(f"hours since death must be a number from 0 to {MAX_HOURS}, not {hours_since_death!r}")
    if origin == "living":
        raise InvalidValueError("a living person has no hours since death")
