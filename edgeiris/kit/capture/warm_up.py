"""Loading the models and the matcher before the kit says that it is ready, so the first body does not wait."""

import numpy as np

from edgeiris.iris.matching import WORDS, match, rotations
from edgeiris.iris.segmentation import GLANCE_SHAPE
from edgeiris.iris.unwrap import STRIP_SHAPE
from edgeiris.runtime import run_model, run_segmenter


def warm_up() -> None:
    """Raises `ModelError` if a model has rotted."""
    strip, codes = np.ones((1, 1, *STRIP_SHAPE), np.float32), np.zeros((1, 2, WORDS), np.uint64)
    run_segmenter(np.zeros((1, 1, *GLANCE_SHAPE), np.float32))
    run_model("encoder.onnx", grey=strip, visibility=strip)
    match(rotations(np.frombuffer(codes.tobytes(), np.uint64).reshape(2, -1)), codes, np.zeros(1, np.intp))
