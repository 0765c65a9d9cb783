"""Image quality after ISO/IEC 29794-6, and what to do about it. Quality advises; it never blocks a save."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgeiris.arrays import Floats, Image, Integers, Points, median
from edgeiris.compiled import compiled
from edgeiris.images import checked_image
from edgeiris.iris.calibration import packaged_calibration
from edgeiris.iris.contour import even_angles
from edgeiris.iris.enrolment import MAX_CONFLICT_DEGREES, clarity
from edgeiris.iris.lens import WORN_LOGIT, lens_logit
from edgeiris.iris.sampling import sample
from edgeiris.iris.segmentation import Segmentation, segment
from edgeiris.iris.unwrap import unwrap

_QUARTER = np.array([[0, 1, 1, 2, 2], [1, 2, 4, 5, 5], [1, 4, 5, 3, 0], [2, 5, 3, -12, -24], [2, 5, 0, -24, -40]])
LAPLACIAN_OF_GAUSSIAN = np.pad(_QUARTER, (0, 4), "reflect")
SHARPNESS_CONSTANT = 1_800_000  # Some programs use a tenth of this, which hides mild blur.
_ANGLES = even_angles(96)


@dataclass(frozen=True)
class Quality:
    """The standard's metrics, from 0 to 100 unless noted, and this project's `clarity`."""

    usable_area: float
    iris_sclera_contrast: float
    iris_pupil_contrast: float
    pupil_circularity: float
    grey_scale_utilisation: float  # Bits.
    iris_radius: float  # Pixels.
    pupil_dilation: float
    concentricity: float
    margin_adequacy: float
    sharpness: float
    clarity: int  # As in a template.
    patterned_lens: bool
    slant_degrees: float  # Between the camera's axis and the eye's, or 0 under about 20.

    @property
    def advice(self) -> list[str]:
        """What would most improve the next capture, first things first. Empty for a good one."""
        checks = (
            (self.patterned_lens, "remove the patterned contact lens"),
            (self.usable_area < 70, "open the lids"),
            (self.iris_radius < 80, "move closer"),
            (self.margin_adequacy < 80, "centre the eye"),
            (self.clarity < packaged_calibration().conflict_clarity, "hold steady and refocus; rinse a cloudy eye"),
            (self.concentricity < 90 or self.slant_degrees > MAX_CONFLICT_DEGREES, "face the eye squarely"),
            (self.grey_scale_utilisation < 6, "check the light and clean the lens"),
            (self.iris_pupil_contrast < 30 or self.iris_sclera_contrast < 5, "rinse the eye and shade it from the sun"),
            (not 20 <= self.pupil_dilation <= 70, "the pupil is extreme: capture the other eye too"),
        )
        return [advice for needed, advice in checks if needed]

    @property
    def merit(self) -> float:
        """From 0 to 1, for choosing among frames of one eye."""
        clear = self.clarity / (self.clarity + packaged_calibration().conflict_clarity)
        return clear * self.usable_area / 100


def assess(image: Image, segmentation: Segmentation | None = None) -> Quality:
    """Measure a capture. Raises `NoIrisError`."""
    image = checked_image(image)
    found = segmentation or segment(image)
    pupil, iris, strip = found.pupil, found.iris, unwrap(image, found)
    ring_sizes = np.linspace(pupil.radius, iris.radius, len(strip.visibility))
    x, y, radius = iris.centre.real, iris.centre.imag, iris.radius
    margins = (min(x, image.shape[1] - x) - radius) / 0.6, (min(y, image.shape[0] - y) - radius) / 0.2
    ripples = np.fft.rfft(pupil.radii(_ANGLES))[1:17]
    sclera_contrast, pupil_contrast = _contrasts(image, found)
    return Quality(
        usable_area=100 * float(np.average((strip.visibility > 0.5).mean(axis=1), weights=ring_sizes)),
        iris_sclera_contrast=sclera_contrast,
        iris_pupil_contrast=pupil_contrast,
        pupil_circularity=max(0.0, 100 - float((np.abs(ripples) ** 2).sum()) / len(_ANGLES)),
        grey_scale_utilisation=grey_scale_utilisation(image),
        iris_radius=radius,
        pupil_dilation=100 * found.dilation,
        concentricity=100 * max(0.0, 1 - abs(pupil.centre - iris.centre) / radius),
        margin_adequacy=100 * min(max(min(margins) / radius, 0.0), 1.0),
        sharpness=sharpness(image),
        clarity=clarity(strip),
        patterned_lens=lens_logit(strip) > WORN_LOGIT,
        slant_degrees=found.slant.degrees,
    )


def grey_scale_utilisation(image: Image) -> float:
    """The entropy of the histogram, in bits."""
    counts = cv2.calcHist([image], [0], None, [256], [0, 256])
    shares = counts[counts > 0] / image.size
    return float(np.abs((shares * np.log2(shares)).sum()))


def sharpness(image: Image) -> float:
    """From the power of a Laplacian of Gaussian at every fourth row and column."""
    if min(image.shape) < len(LAPLACIAN_OF_GAUSSIAN):
        return 0.0
    power = _mean_square_response(image, LAPLACIAN_OF_GAUSSIAN)
    return 100 * power**2 / (power**2 + SHARPNESS_CONSTANT**2)


@compiled
def _mean_square_response(image: Image, kernel: Integers) -> float:
    total, places = 0.0, 0
    for y in range(0, image.shape[0] - 8, 4):
        for x in range(0, image.shape[1] - 8, 4):
            response = 0
            for i in range(9):
                for j in range(9):
                    response += kernel[i, j] * image[y + i, x + j]
            total, places = total + response**2, places + 1
    return total / places


def _contrasts(image: Image, found: Segmentation) -> tuple[float, float]:
    """Iris against sclera, and iris against pupil, from median grey levels."""
    pupil, iris = found.pupil, found.iris
    half_way = (pupil.radius + iris.radius) / 2

    def ring(centre: complex, inner: float, outer: float, angles: Floats = _ANGLES) -> Points:
        return centre + np.outer(np.linspace(inner, outer, 8), np.exp(1j * angles))

    def grey(points: Points, keep: Floats | None = None) -> float:
        levels = sample(image, points)
        return median(levels[keep > 0.5] if keep is not None and (keep > 0.5).any() else levels)

    near, far = ring(pupil.centre, 1.1 * pupil.radius, half_way), ring(iris.centre, half_way, 0.9 * iris.radius)
    dark = grey(ring(pupil.centre, 0, 0.8 * pupil.radius))
    inner, outer = grey(near, found.visible_at(near)), grey(far, found.visible_at(far))
    # Sclera shows wherever the iris just inside it does, at any camera angle.
    white = grey(ring(iris.centre, 1.1 * iris.radius, 1.2 * iris.radius), found.visible_at(far)[[-1] * 8])
    weber = abs(inner - dark) / (20 + dark)
    sclera = 100 * abs(white - outer) / (white + outer - 2 * dark) if dark < min(white, outer) else 0.0
    return sclera, 100 * weber / (0.75 + weber)
