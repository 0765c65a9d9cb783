"""The best picture that the gallery has of a capture, and what kind of picture it is."""

from dataclasses import dataclass
from typing import Literal

from edgeiris.arrays import Image
from edgeiris.codec import decompress
from edgeiris.images import decode_image
from edgeiris.records.schema import records
from edgeiris.records.store import Ledger


@dataclass(frozen=True)
class Picture:
    """A reconstruction must be labelled as one wherever it is shown."""

    pixels: Image
    kind: Literal["original", "reconstruction"]


def compressed_copy(ledger: Ledger, capture: str) -> bytes | None:
    """A capture's DSSLIC file, if it has arrived."""
    copies = list(
        ledger.select(records.c.about == capture, records.c.kind == "compressed", records.c.quarantine.is_(None))
    )
    return next(filter(None, (ledger.attachment(copy.id) for copy in copies)), None)


def best_picture(ledger: Ledger, capture: str) -> Picture | None:
    """The original if it has arrived, or else the compressed copy, decoded."""
    if original := ledger.attachment(capture):
        return Picture(decode_image(original), "original")
    if copy := compressed_copy(ledger, capture):
        return Picture(decompress(copy), "reconstruction")
    return None
