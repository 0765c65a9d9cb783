"""Daugman's rubber sheet: the ring between two contours, laid flat."""

from dataclasses import dataclass

import numpy as np

from edgeiris.arrays import Floats, Image, Points
from edgeiris.iris.contour import even_angles
from edgeiris.iris.sampling import Pyramid, halved
from edgeiris.iris.segmentation import Segmentation

STRIP_SHAPE = (32, 256)
_ANGLES = even_angles(2 * STRIP_SHAPE[1])


@dataclass(frozen=True, eq=False)
class Strip:
    """Rows run from pupil to sclera. Columns run clockwise, from the image's right."""

    grey: Floats  # From 0 to 255.
    visibility: Floats  # From 0 to 1.


def ring_points(segmentation: Segmentation, angles: Floats, depths: Floats) -> Points:
    """At angles as seen from the front, and depths from 0 at the pupil to 1 at the sclera."""
    angles = segmentation.slant.seen_angles(angles)
    inner, outer = (line.points(angles).astype(np.complex64) for line in (segmentation.pupil, segmentation.iris))
    return inner + depths.astype(np.float32) * (outer - inner)


def rubber_sheet(segmentation: Segmentation, angles: Floats, rows: int) -> Points:
    """Points spread evenly from the pupil to the sclera, at each angle."""
    return ring_points(segmentation, angles, (np.arange(0.5, rows) / rows)[:, None])


def unwrap(image: Image, segmentation: Segmentation) -> Strip:
    """The iris in polar form, which is the same at any size and dilation."""
    points = rubber_sheet(segmentation, _ANGLES, 2 * STRIP_SHAPE[0])  # Twice as fine as the strip, then averaged.
    grey = Pyramid(image).sample(points, spacing=segmentation.iris.radius / 100)
    return Strip(
        halved(grey.astype(np.float32)), segmentation.visible_at((points[::2, ::2] + points[1::2, 1::2]) * 0.5)
    )
