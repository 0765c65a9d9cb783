"""Real captures, bent as another view or another pupil would bend them. A real cornea also refracts."""

import numpy as np

from edgeiris.arrays import Image
from edgeiris.iris.sampling import grid, middle, sample
from edgeiris.iris.segmentation import Segmentation


def foreshortened(image: Image, degrees: float, axis: complex) -> Image:
    """Squeezed along a unit direction, as by a camera so far to one side."""
    offsets = (grid(image.shape) - middle(image.shape)) / axis
    return sample(image, middle(image.shape) + axis * (offsets.real / np.cos(np.radians(degrees)) + 1j * offsets.imag))


def dilated(image: Image, found: Segmentation, dilation: float, power: float) -> Image:
    """With a pupil of this share of the iris's radius. What lay at depth ** power in the ring now lies at depth."""
    offsets = grid(image.shape) - found.pupil.centre
    angles, radii = np.angle(offsets), np.abs(offsets)
    old = found.pupil.radii(angles)
    new = old * dilation / found.dilation
    outer = np.maximum(np.abs(found.iris.points(angles) - found.pupil.centre), np.maximum(old, new) + 1)
    in_the_ring = old + (outer - old) * ((radii - new) / (outer - new)).clip(0, 1) ** power
    sources = np.select([radii < new, radii < outer], [radii * old / new, in_the_ring], radii)
    return sample(image, found.pupil.centre + sources * np.exp(1j * angles))
