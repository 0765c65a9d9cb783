"""Patterned contact lenses. Their print is the same on everybody, so a match must not rest on what it covers."""

import numpy as np

from edgeiris.arrays import Integers, Mask
from edgeiris.iris.looks import Look
from edgeiris.iris.template import RINGS, Template
from edgeiris.iris.unwrap import STRIP_SHAPE, Strip
from edgeiris.runtime import run_model

WORN_LOGIT = 6.5
CLEAR_RADIUS = 0.58  # Of the iris's radius. Prints begin at about 0.6.
# These weights best told real pairs from strangers under one faint, drawn print.
MIN_INNER_SUPPORT, OUTER_WEIGHT, SCORE_WEIGHT, FULL_SCORE = 7.0, 0.6, 0.5, 17
_LOGITS, _BARENESS = (-6, -3, 2, 6), (4.5, 0, 0, -4)  # Level where bare dead eyes lie, which the network never saw.
_UNSEEN_BARENESS = 1.5  # Where neither image is at hand.
_PRIOR_BITS = 10


def lens_logit(strip: Strip) -> float:
    """How much the texture looks like a print."""
    (logit,) = run_model("lens.onnx", grey=strip.grey[None, None], visibility=strip.visibility[None, None])
    return float(logit.item())


def clear_zone(strip: Strip, dilation: float) -> Strip:
    """What shows between a pupil of this share of the iris's radius and the print."""
    return Strip(
        strip.grey, strip.visibility * _are_clear(np.arange(STRIP_SHAPE[0])[:, None], STRIP_SHAPE[0], dilation)
    )


def inner_support(a: Template, b: Template, found: Look, shared: Integers, differing: Integers) -> float:
    """The evidence that a match is not that of a print too faint to be noticed. Counts are by [rotation, ring].

    One eye agrees by the pupil about as well as further out. Two prints agree only further out.
    """
    rings, margins = np.arange(RINGS), shared - 2 * differing
    inner = _are_clear(rings, RINGS, a.dilation / 100) & _are_clear(rings + found.rings, RINGS, b.dilation / 100)
    inner[0] = True  # A wide pupil leaves nothing better.
    seen = (margins @ inner / np.sqrt(shared @ inner + _PRIOR_BITS)).max()
    expected = (margins @ ~inner / (shared @ ~inner + _PRIOR_BITS)).max() * np.sqrt(shared[0] @ inner)
    bareness = _UNSEEN_BARENESS if found.lens_logit is None else np.interp(found.lens_logit, _LOGITS, _BARENESS)
    return float(seen - OUTER_WEIGHT * expected + bareness + SCORE_WEIGHT * min(found.score, FULL_SCORE))


def _are_clear(rows: Integers, of: int, dilation: float) -> Mask:
    return dilation + (rows + 0.5) / of * (1 - dilation) < CLEAR_RADIUS
