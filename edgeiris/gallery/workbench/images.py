"""Pictures for the pages."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from edgeiris.arrays import Image
from edgeiris.errors import UnknownRecordError
from edgeiris.gallery.casework import pairing
from edgeiris.gallery.casework.alignment import Aligned, turned_strip
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.workbench.access import Anyone, Examiner
from edgeiris.images import RECONSTRUCTION_NOTE, encode_png
from edgeiris.iris.overlay import small_overlay

router = APIRouter(prefix="/api", default_response_class=Response)


def _png(pixels: Image, comment: str = "") -> Response:
    return Response(encode_png(pixels, comment), media_type="image/png")


def _pixels(stored: StoredCapture) -> Image:
    if not stored.picture:
        raise UnknownRecordError("no image has arrived yet")
    return stored.picture.pixels


@router.get("/captures/{capture}/picture.png")
def picture(caller: Anyone, capture: str) -> Response:
    """The original in grey or, until that has arrived, the learned reconstruction, which says so inside."""
    with caller.site.reading() as cases:
        stored = StoredCapture.of(cases, capture)
        response = _png(_pixels(stored), RECONSTRUCTION_NOTE if stored.is_reconstruction else "")
    caller.log("viewed an image", stored.record.id)
    return response


@router.get("/captures/{capture}/outlined.png")
def outlined(caller: Anyone, capture: str) -> Response:
    """A small copy with its outlines and mask."""
    with caller.site.reading() as cases:
        stored = StoredCapture.of(cases, capture)
        drawn = small_overlay(_pixels(stored), stored.segmentation)
    caller.log("viewed an image", stored.record.id)
    return _png(drawn)


@router.get("/captures/{capture}/strip.png")
def strip(caller: Anyone, capture: str, turn: Annotated[float, Query(ge=-360, le=360)] = 0) -> Response:
    """The iris unwrapped, starting `turn` degrees clockwise from the image's right."""
    with caller.site.reading() as cases:
        response = _png(turned_strip(stored := StoredCapture.of(cases, capture), turn))
    caller.log("viewed an image", stored.record.id)
    return response


@router.get("/captures/{capture}/hidden.png")
def hidden(caller: Examiner, capture: str) -> Response:
    """What the mask leaves out, to start a correction from."""
    with caller.site.reading() as cases:
        return _png(pairing.hidden_layer(StoredCapture.of(cases, capture)))


@router.get("/pairs/{a}/{b}/agreement.png")
def agreement(caller: Anyone, a: str, b: str) -> Response:
    """Blue where the two codes agree, orange where they differ, and grey where either is masked."""
    with caller.site.reading() as cases:
        return _png(_aligned(cases, a, b).agreement())


@router.get("/pairs/{a}/{b}/aligned.png")
def aligned(caller: Anyone, a: str, b: str) -> Response:
    """Both irises unwrapped, and then the one that the second look stretched again, under the mesh that shows how."""
    with caller.site.reading() as cases:
        found = _aligned(cases, a, b)
        strips = [
            np.dstack([found.strip(found.fixed)] * 3),
            found.strip(found.moved),
            found.strip(found.moved, mesh=True),
        ]
    caller.log("viewed a pair", found.fixed.record.id, found.moved.record.id)
    return _png(np.vstack([np.pad(strip, ((0, 4), (0, 0), (0, 0)), constant_values=255) for strip in strips]))


def _aligned(cases: Cases, a: str, b: str) -> Aligned:
    one, other = StoredCapture.several(cases, a, b)
    if not pairing.result_of(one, other):
        raise UnknownRecordError("these two have no templates that can be compared")
    return Aligned.of(one, other)
