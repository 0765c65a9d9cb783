"""The log of who saw and did what."""

import time

from edgeiris.records.schema import audit
from edgeiris.records.store import Ledger


def log_action(ledger: Ledger, user: str, action: str, subject: str = "") -> None:
    """Subjects are record ids, so the log holds no one's name or number, and outlives an erasure."""
    ledger.db.execute(audit.insert(), {"time": int(time.time()), "user": user, "action": action, "subject": subject})
