"""Remaking templates from the originals, after the encoder has changed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import sqlalchemy as sa

from edgeiris.errors import ImageError, NoIrisError
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.cases import is_void
from edgeiris.gallery.casework.examining import enter, request_original
from edgeiris.iris.enrolment import encoder_version
from edgeiris.parallel import in_parallel
from edgeiris.records.events import Correction
from edgeiris.records.schema import entries
from edgeiris.records.store import Rank, Store

Outcome = Literal["up_to_date", "no_iris", "originals_requested"]


@dataclass
class Reenrolled:
    """`gallery reenrol`."""

    remade: int = 0
    up_to_date: int = 0
    no_iris: int = 0
    originals_requested: int = 0  # Run it again when these have come.


def reenrol(store: Store, user: str, progress: Callable[[int], object]) -> Reenrolled:
    """Remake each template that is not the packaged encoder's, keeping any outlines that a person gave."""

    def remake(record_id: str) -> tuple[str, bytes | Outcome]:
        with store.reading() as ledger:
            stored = StoredCapture.of(ledger, record_id)
            if is_void(ledger, record_id) or (stored.template and stored.template.encoder == encoder_version()):
                return record_id, "up_to_date"
            if not ledger.has_attachment(record_id):
                return record_id, "originals_requested"
            with suppress(NoIrisError, ImageError):
                return record_id, stored.enrol(stored.corrected)
            return record_id, "no_iris"

    with store.reading() as ledger:
        live = sa.select(entries.c.record).where(entries.c.kind == "capture", entries.c.body.is_not(None))
        results, report = in_parallel(remake, ledger.db.scalars(live).all()), Reenrolled()
    while batch := list(islice(results, 32)):
        with store.writing() as ledger:
            for record_id, result in batch:
                stored = StoredCapture.of(ledger, record_id)
                if isinstance(result, bytes):
                    capture = stored.capture
                    enter(
                        ledger,
                        Correction(capture.body, capture.side, capture.visit, result),
                        user,
                        record_id,
                        rank=Rank.BULK,
                    )
                elif result == "originals_requested":
                    request_original(stored, user)
                vars(report)["remade" if isinstance(result, bytes) else result] += 1
        progress(len(batch))
    return report
