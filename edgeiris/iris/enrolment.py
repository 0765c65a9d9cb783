"""Image to template."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from edgeiris.arrays import Image, Mask, median
from edgeiris.errors import InvalidValueError, NoIrisError
from edgeiris.images import checked_image
from edgeiris.iris.lens import WORN_LOGIT, clear_zone, lens_logit
from edgeiris.iris.segmentation import Segmentation, segment
from edgeiris.iris.template import Origin, Spectrum, Template, Unwrapped, check_circumstances, pack_planes
from edgeiris.iris.unwrap import Strip, unwrap
from edgeiris.runtime import model_hashes, run_model

MIN_USABLE_BITS = 64
MAX_CONFLICT_DEGREES = 35  # Steeper views were only simulated, and a real cornea bends them.
MAX_CONFLICT_BUMPS = 0.03  # How far a pupil may be from an oval, as a share of its radius. Those measured reach 0.02.
IN_FOCUS_RATIO = 0.6  # Of fine to coarse contrast, which nearly every sharp training image reaches.


def encoder_version() -> str:
    """Names the packaged encoder. Templates compare only with others of the same."""
    return model_hashes()["encoder.onnx"][:8]


def enroll(
    image: Image,
    *,
    spectrum: Spectrum | None = None,
    origin: Origin | None = None,
    hours_since_death: float | None = None,
    segmentation: Segmentation | None = None,
) -> Template:
    """The template of the iris in an image. Raises `NoIrisError`.

    What is left out is recorded as unknown, which rules out a `conflict`. An upper bound will do for the hours.
    Pass `segmentation` to use outlines that were found already, or that a person has corrected.
    """
    check_circumstances(spectrum, origin, hours_since_death)
    found, strip = _unwrapped(image, segmentation)
    if (bits := _encoded(strip))[1].sum() < MIN_USABLE_BITS:
        raise NoIrisError("too little of the iris shows: open the lids, rinse the eye and capture again")
    comparable, logit = _comparable(found, strip)
    if comparable is not strip:
        bits = _encoded(comparable)
    hours = None if hours_since_death is None else float(hours_since_death)
    circumstances = spectrum, origin, hours, _is_distorted(found)
    template = Template(
        pack_planes(bits), encoder_version(), clarity(strip), round(100 * found.dilation), *circumstances
    )
    return _carrying(template, comparable, logit)


def with_image(template: Template, image: Image, segmentation: Segmentation | None = None) -> Template:
    """A stored template as `enroll` gave it, so that it can take the second look. Raises `NoIrisError`."""
    return _carrying(template, *_comparable(*_unwrapped(image, segmentation)))


def _unwrapped(image: Image, segmentation: Segmentation | None) -> tuple[Segmentation, Strip]:
    image = checked_image(image)
    found = segmentation or segment(image)
    if found.shape != image.shape:
        raise InvalidValueError(f"the mask's shape is {found.shape}, but the image's is {image.shape}")
    return found, unwrap(image, found)


def _is_distorted(found: Segmentation) -> bool:
    bumps = np.linalg.norm(found.pupil.harmonics[2:]) / found.pupil.radius
    return bool(found.slant.degrees > MAX_CONFLICT_DEGREES or bumps > MAX_CONFLICT_BUMPS)


def _comparable(found: Segmentation, strip: Strip) -> tuple[Strip, float]:
    """Without what a patterned lens covers."""
    logit = lens_logit(strip)
    return clear_zone(strip, found.dilation) if logit > WORN_LOGIT else strip, logit


def _encoded(strip: Strip) -> Mask:
    return np.stack(run_model("encoder.onnx", grey=strip.grey[None, None], visibility=strip.visibility[None, None])) > 0


def _carrying(template: Template, strip: Strip, logit: float) -> Template:
    halves = np.array([strip.grey, strip.visibility], np.float16)
    return replace(template, unwrapped=Unwrapped(template.bits, halves, logit))


def clarity(strip: Strip) -> int:
    """The contrast of fine texture in 4000ths of the brightness, cut steeply where it falls behind coarse texture.

    Haze lowers the first and blur the second. Both are medians, so that lashes and glints do not pass for texture.
    """
    clear = cv2.erode(strip.visibility, np.ones((3, 7), np.uint8))[2:-2] > 0.5
    if not clear.any():
        return 0
    light = np.log(strip.grey + 8)
    blurs = [cv2.GaussianBlur(light, (0, 0), sigma)[2:-2][clear] for sigma in (0.8, 1.6, 3.2)]
    fine, coarse = (median(np.abs(a - b)) for a, b in pairwise(blurs))
    return min(255, round(4000 * fine * min(1, fine / (IN_FOCUS_RATIO * coarse + 1e-9)) ** 4))
