"""What is kept out of the cases: sound records that a person must review, and messages that failed their checks."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from edgeiris.errors import InvalidValueError
from edgeiris.gallery.ingest.tables import rejects
from edgeiris.records.database import insert_new
from edgeiris.records.events import Acceptance, Capture
from edgeiris.records.record import Context, Record, digest
from edgeiris.records.schema import records
from edgeiris.records.store import Ledger

log = logging.getLogger(__name__)
FORK = "the kit's chain has forked: its card was restored or cloned"
REVOKED = "the kit is revoked"
SIMULATED = "a simulated capture cannot enter a real incident"
# A sender keeps a rejected message and offers it again, so these limits lose nothing.
MAX_REJECTS, MAX_REJECT_BYTES = 10_000, 16_384
_NEIGHBOURS = sa.select(records.c.id, records.c.sequence, records.c.parent, records.c.quarantine).where(
    records.c.author == sa.bindparam("author"), records.c.sequence.between(sa.bindparam("low"), sa.bindparam("high"))
)


@dataclass(frozen=True)
class Held:
    """A quarantined record, as a reviewer sees it."""

    id: str
    kit: str
    sequence: int
    kind: str
    body: str | None
    reason: str


def admit(ledger: Ledger, record: Record, *, revoked: bool) -> None:
    """Store a checked record, and pass it on to matching unless something holds it back."""
    if isinstance(record.event, Capture) and record.event.simulated and not ledger.keys.incident.exercise:
        reason: str | None = SIMULATED
    else:
        reason = REVOKED if revoked else FORK if _forks(ledger, record) else None
    ledger.add(record, reason)
    if reason:
        log.warning("record %s from %s is in quarantine: %s", record.id, record.header.author, reason)
    else:
        ledger.defer(record)


def _forks(ledger: Ledger, record: Record) -> bool:
    """Records come in any order, so look at both neighbours."""
    number = record.header.sequence
    near = ledger.db.execute(_NEIGHBOURS, {"author": record.header.author, "low": number - 1, "high": number + 1}).all()
    if any(row.sequence == number and row.parent == record.parent for row in near):
        return True
    if parent := next((row for row in near if row.id == record.parent), None):
        # Past a fork, each branch shares the fate of its first record.
        on_known_branch = any(row.sequence == number - 1 and row is not parent for row in near)
        if parent.quarantine == FORK or on_known_branch:
            return bool(parent.quarantine == FORK)
    elif any(row.sequence == number - 1 for row in near):
        return True
    others = [row for row in near if row.sequence >= number and row.quarantine != FORK]
    return bool(others) and all(row.parent != record.id for row in others)


def held(ledger: Ledger, kit: str | None = None, limit: int | None = None) -> list[Held]:
    """Quarantined records, oldest first."""
    query = records.select().where(records.c.quarantine.is_not(None), records.c.author == kit if kit else sa.true())
    return [
        Held(
            row.id,
            row.author,
            row.sequence,
            row.kind,
            getattr(ledger.record_in(row).event, "body", None),
            row.quarantine,
        )
        for row in ledger.db.execute(query.order_by(records.c.position).limit(limit))
    ]


def rejected(ledger: Ledger, limit: int = 100) -> list[dict[str, object]]:
    """When the latest bad messages came, from whom, and what was wrong."""
    query = sa.select(rejects.c.received, rejects.c.sender, rejects.c.reason).order_by(rejects.c.position.desc())
    return [dict(row) for row in ledger.db.execute(query.limit(limit)).mappings()]


def acceptable(ledger: Ledger, kit: str) -> list[str]:
    """The ids of a kit's quarantined records that a person may accept."""
    return [record.id for record in held(ledger, kit) if record.reason != SIMULATED]


def accept(ledger: Ledger, record_ids: Sequence[str], reason: str, operator: str) -> None:
    """Let records into the cases, with a signed note of who did so and why."""
    if not record_ids:
        raise InvalidValueError("there is nothing to accept; name quarantined records, or a kit that has some")
    chosen = records.c.id.in_(record_ids)
    standing = {row.id: row.quarantine for row in ledger.db.execute(records.select().where(chosen))}
    for record_id in record_ids:
        if standing.get(record_id) in {None, SIMULATED}:
            raise InvalidValueError(
                f"cannot accept {record_id!r}: {standing.get(record_id) or 'it is not in quarantine'}"
            )
    ledger.write(Acceptance(list(record_ids), reason), Context(operator))
    ledger.db.execute(records.update().where(chosen).values(quarantine=None))
    for record in ledger.select(chosen):
        ledger.defer(record)


def reject(ledger: Ledger, sender: str, payload: bytes, reason: str) -> None:
    """Log a message that failed its checks, and keep its start as it came."""
    sender, reason = ascii(sender[:40])[1:-1], ascii(reason[:300])[1:-1]
    log.warning("rejected a message from %s: %s", sender, reason)
    row = {"digest": digest(sender.encode() + payload).hex(), "received": int(time.time()), "sender": sender}
    insert_new(ledger.db, rejects, [row | {"reason": reason, "payload": payload[:MAX_REJECT_BYTES]}])
    newest = sa.select(sa.func.max(rejects.c.position)).scalar_subquery()
    ledger.db.execute(rejects.delete().where(rejects.c.position <= newest - MAX_REJECTS))
