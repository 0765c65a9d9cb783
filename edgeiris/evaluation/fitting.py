"""Fitting the tail of the different-eye scores, which is what thresholds rest on."""

import msgspec
import numpy as np

from edgeiris.arrays import Floats
from edgeiris.errors import InvalidValueError
from edgeiris.iris.calibration import Calibration

TAIL_RATE, MIN_TAIL_PAIRS = 2e-5, 100


def fit_tail(impostor: Floats, base: Calibration) -> Calibration:
    """`base`, with an exponential tail fitted to the highest scores. A Gaussian one would promise more."""
    if len(impostor) < 10 * MIN_TAIL_PAIRS:
        raise InvalidValueError(
            f"thresholds need {10 * MIN_TAIL_PAIRS} different-eye pairs, and there are {len(impostor)}"
        )
    size = max(MIN_TAIL_PAIRS, round(TAIL_RATE * len(impostor)))
    start, *tail = np.sort(np.partition(impostor, -size - 1)[-size - 1 :]).tolist()
    return msgspec.structs.replace(
        base,
        pairs=len(impostor),
        tail_score=round(start, 3),
        tail_rate=round(size / len(impostor), 6),
        score_per_decade=round(max(float((np.mean(tail) - start) * np.log(10)), 0.01), 3),
        highest_score=round(tail[-1], 3),
    )
