"""The small copies that cross a thin link."""

import logging

from edgeiris.codec import compress
from edgeiris.errors import InvalidValueError
from edgeiris.images import decode_image
from edgeiris.kit.uplink import outbox
from edgeiris.records.events import Compressed
from edgeiris.records.store import Store

log = logging.getLogger(__name__)


def compress_next(store: Store, bpp: float) -> bool:
    """Compress the oldest capture that lacks a compressed copy. Returns whether there was one."""
    with store.reading() as ledger:
        if not (waiting := ledger.deferred(1)):
            return False
        try:
            data = compress(decode_image(ledger.attachment(waiting[0]) or b""), bpp)
        except InvalidValueError as error:
            log.warning("record %s gets no compressed copy, so its original goes in its place: %s", waiting[0], error)
            data = None
    with store.writing() as ledger:
        if ledger.deferred(1) == waiting:  # Or another process has done it, or it has been erased.
            ledger.finish(waiting)
            if data:
                outbox.enqueue(ledger, ledger.write(Compressed(bpp), about=waiting[0], attachment=data))
            else:
                outbox.send_original_soon(ledger, waiting[0])
    return True
