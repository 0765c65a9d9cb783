"""Patterned contact lenses. Their print is the same on everybody, so what it covers must not be compared."""

import numpy as np

from edgeiris.iris.unwrap import STRIP_SHAPE, Strip
from edgeiris.runtime import run_model

MIN_LENS_LOGIT = 6.5
CLEAR_RADIUS = 0.58  # Of the iris's radius. Prints begin at about 0.6.


def wears_lens(strip: Strip) -> bool:
    """A faint print may go unnoticed, so verdicts also ask that a match show near the pupil."""
    (logit,) = run_model("lens.onnx", grey=strip.grey[None, None], visibility=strip.visibility[None, None])
    return bool(logit.item() > MIN_LENS_LOGIT)


def clear_zone(strip: Strip, dilation: float) -> Strip:
    """What shows between a pupil of this share of the iris's radius and the print."""
    depths = (np.arange(STRIP_SHAPE[0])[:, None] + 0.5) / STRIP_SHAPE[0]
    return Strip(strip.grey, strip.visibility * (dilation + depths * (1 - dilation) < CLEAR_RADIUS))
