"""The log of who saw and did what."""

import time

from sqlalchemy import BigInteger, Column, Integer, String, Table

from edgeiris.records.schema import metadata
from edgeiris.records.store import Ledger

audit = Table(
    "audit",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("user", String, nullable=False),
    Column("action", String, nullable=False),
    Column("subject", String, nullable=False),  # Record ids and paths, never a body's number.
)


def log_action(ledger: Ledger, user: str, action: str, subject: str = "") -> None:
    """Subjects are record ids, so the log holds no one's name or number, and outlives an erasure."""
    ledger.db.execute(audit.insert(), {"time": int(time.time()), "user": user, "action": action, "subject": subject})
