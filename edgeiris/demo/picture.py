"""One picture of the demo's result."""

import cv2
import numpy as np

from edgeiris.arrays import Image
from edgeiris.codec import decompress
from edgeiris.demo.outcome import Outcome, Recheck
from edgeiris.gallery.casework.pictures import best_picture, compressed_copy
from edgeiris.iris.overlay import overlay
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.devices.sensor import Frame
from edgeiris.records.store import Ledger

TILE_WIDTH, TILE_HEIGHT, CAPTION_HEIGHT = 400, 300, 32
MAX_ROWS = 4
WHITE, GREEN, RED = (235, 235, 235), (120, 220, 120), (110, 110, 255)


def draw(ledger: Ledger, outcome: Outcome) -> Image:
    """A row for each of the first re-checks: as captured, as it crossed the link, and the intake that it matched."""
    one_for_each_body = list({result.body: result for result in reversed(outcome.results)}.values())[::-1]
    rows = [_row(ledger, result) for result in one_for_each_body[:MAX_ROWS]]
    return np.vstack(rows) if rows else _tile(None, "No eye was seen twice", WHITE)


def _row(ledger: Ledger, result: Recheck) -> Image:
    copy = compressed_copy(ledger, result.record)
    received = overlay(decompress(copy), None) if copy else None
    if result.closest_record:
        verdict = (
            f"Consistent with {result.closest_body} ({result.distance:.2f})",
            RED if result.false_matches else GREEN,
        )
    else:
        verdict = ("Missed", RED) if result.seen_before else ("Not seen before: no candidate", WHITE)
    return np.hstack(
        [
            _tile(_outlined(ledger, result.record), f"{result.body}, as captured", WHITE),
            _tile(received, f"Learned reconstruction, {len(copy or b''):,} bytes", WHITE),
            _tile(_outlined(ledger, result.closest_record), *verdict),
        ]
    )


def _outlined(ledger: Ledger, record: str | None) -> Image | None:
    picture = best_picture(ledger, record) if record else None
    return overlay(picture.pixels, View.of(Frame(picture.pixels, "", None)).segmentation) if picture else None


def _tile(picture: Image | None, caption: str, colour: tuple[int, int, int]) -> Image:
    tile = np.full((TILE_HEIGHT + CAPTION_HEIGHT, TILE_WIDTH, 3), 24, np.uint8)
    if picture is not None:
        scale = min((TILE_WIDTH - 4) / picture.shape[1], TILE_HEIGHT / picture.shape[0])
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        tile[CAPTION_HEIGHT : CAPTION_HEIGHT + len(small), : small.shape[1]] = small
    cv2.putText(tile, caption, (6, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)
    return tile
