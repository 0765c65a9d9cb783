"""Remaking templates from the originals, after the encoder has changed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from edgeiris.errors import ImageError, NoIrisError
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.examining import request_original
from edgeiris.gallery.casework.tables import eyes
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.iris.enrolment import encoder_version
from edgeiris.parallel import batches, in_parallel
from edgeiris.records.events import Correction
from edgeiris.records.record import Context
from edgeiris.records.store import Rank, Store

Outcome = Literal["up_to_date", "no_iris", "originals_requested"]


@dataclass
class Reenrolled:
    """`gallery reenrol`."""

    remade: int = 0
    up_to_date: int = 0
    no_iris: int = 0
    originals_requested: int = 0  # Run it again when these have come.


def reenrol(gallery: GalleryFolder, store: Store, user: str, progress: Callable[[int], object]) -> Reenrolled:
    """Remake each template that is not the packaged encoder's, keeping any outlines that a person gave."""

    def remake(record_id: str) -> tuple[str, bytes | Outcome]:
        with store.reading() as ledger:
            stored = StoredCapture.of(Cases(ledger, gallery.calibration), record_id)
            if stored.eye.void or (stored.template and stored.template.encoder == encoder_version()):
                return record_id, "up_to_date"
            if not ledger.has_attachment(record_id):
                return record_id, "originals_requested"
            with suppress(NoIrisError, ImageError):
                return record_id, stored.enrol(stored.corrected)
            return record_id, "no_iris"

    with store.reading() as ledger:
        live = sa.select(eyes.c.capture).where(eyes.c.key != "").order_by(eyes.c.serial)
        results, report = in_parallel(remake, ledger.db.scalars(live).all()), Reenrolled()
    for batch in batches(results, 32):
        with store.writing() as ledger:
            cases = Cases(ledger, gallery.calibration)
            for record_id, result in batch:
                if isinstance(result, bytes):
                    capture = StoredCapture.of(cases, record_id).capture
                    remade = Correction(capture.body, capture.side, capture.visit, result)
                    ledger.defer(ledger.write(remade, Context(user), about=record_id), Rank.BULK)
                elif result == "originals_requested":
                    request_original(cases, StoredCapture.of(cases, record_id), user)
                vars(report)["remade" if isinstance(result, bytes) else result] += 1
        progress(len(batch))
    return report
