"""A stored record as the messages that carry it."""

import logging
from collections.abc import Sequence
from typing import Literal, NamedTuple

from edgeiris.errors import FormatError
from edgeiris.records.store import Ledger
from edgeiris.sync.messages import MAX_CHUNK_BYTES, Chunk, Delivery, Up

log = logging.getLogger(__name__)
PartName = Literal["record", "attachment"]


class Part(NamedTuple):
    """A record, or its attachment. Each has its own receipt."""

    record: str
    name: PartName


def messages_of(
    ledger: Ledger, part: Part, chunk_bytes: int = MAX_CHUNK_BYTES, ranges: Sequence[tuple[int, int]] | None = None
) -> list[Up]:
    """What carries a part, or some byte ranges of an attachment."""
    try:
        if part.name == "record":
            record = ledger.get(part.record)
            return [Delivery(record.signed, record.content)]
        content = ledger.attachment(part.record) or b""
    except FormatError as error:
        log.error("%s; it cannot be sent, and is kept as it is", error)
        return []
    pieces = [
        (at, content[at : min(at + chunk_bytes, stop)])
        for start, stop in ranges or [(0, len(content))]
        for at in range(start, min(stop, len(content)), chunk_bytes)
    ]
    return [Chunk(bytes.fromhex(part.record), *piece, last=piece is pieces[-1]) for piece in pieces]
