"""Loading the models and the matcher before the kit says that it is ready, so the first body does not wait."""

import numpy as np

from edgeiris.iris.enrolment import encoder_version
from edgeiris.iris.index import Index
from edgeiris.iris.lens import lens_logit
from edgeiris.iris.matching import rotations, screen
from edgeiris.iris.segmentation import GLANCE_SHAPE
from edgeiris.iris.template import BITS_BYTES, Template, Unwrapped
from edgeiris.iris.unwrap import STRIP_SHAPE, Strip
from edgeiris.runtime import run_model, run_segmenter


def warm_up() -> None:
    """Raises `ModelError` if a model has rotted."""
    plane, bits, index = np.ones(STRIP_SHAPE, np.float32), bytes(BITS_BYTES), Index()
    run_segmenter(np.zeros((1, 1, *GLANCE_SHAPE), np.float32))
    run_model("encoder.onnx", grey=plane[None, None], visibility=plane[None, None])
    lens_logit(Strip(plane, plane))
    blank = Template(bits, encoder_version(), 0, 0, unwrapped=Unwrapped(bits, np.array([plane, plane])))
    index.add("", blank)
    index.search(blank)
    screen(rotations(blank.words), blank.words[None].copy())
