"""Attachments in transit. Chunks meet in the database, so a transfer survives restarts and spans workers."""

from typing import Any

import sqlalchemy as sa

from edgeiris.errors import FormatError
from edgeiris.gallery.ingest.tables import chunks
from edgeiris.records.database import insert_new
from edgeiris.records.record import Record, digest
from edgeiris.records.store import Ledger
from edgeiris.sync.messages import Chunk

MAX_RANGES = 100
_PIECES = sa.select(chunks).where(chunks.c.record == sa.bindparam("record"))


def keep_chunk(ledger: Ledger, chunk: Chunk) -> None:
    """Store a chunk, unless one that starts there is stored already."""
    if chunk.data:
        row: dict[str, Any] = {"record": chunk.record.hex(), "start": chunk.start, "size": len(chunk.data)}
        insert_new(ledger.db, chunks, [row | {"content": ledger.cipher.seal(chunk.data, "a chunk")}])


def assemble(ledger: Ledger, record: Record, last: Chunk) -> list[tuple[int, int]]:
    """Attach the image if it is all here; otherwise return the byte ranges that it lacks."""
    attached = record.header.attachment
    assert attached
    stored = ledger.db.execute(_PIECES, {"record": record.id}).all()
    spans = sorted([(row.start, row.size) for row in stored] + [(last.start, len(last.data)), (attached.size, 0)])
    missing, reached = [], 0
    for start, size in spans:
        if start > reached:
            missing.append((reached, start))
        reached = max(reached, start + size)
    if missing:
        keep_chunk(ledger, last)
        return missing[:MAX_RANGES]

    if stored:
        ledger.db.execute(chunks.delete().where(chunks.c.record == record.id))
    content = bytearray(attached.size)
    for start, data in [
        *((row.start, ledger.cipher.open(row.content, "a chunk")) for row in stored),
        (last.start, last.data),
    ]:
        content[start : start + len(data)] = data
    if digest(whole := bytes(content)) != attached.digest:
        raise FormatError(f"the image does not match the hash in record {record.id}")
    ledger.attach(record, whole)
    return []
