"""Two irises laid flat, one of them stretched as the second look found, so that a person can check it."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from edgeiris.arrays import Floats, Image
from edgeiris.errors import UnknownRecordError
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.iris.contour import even_angles
from edgeiris.iris.looks import Look, as_matched, probe_of
from edgeiris.iris.sampling import Pyramid
from edgeiris.iris.second_look import SECTORS, Alignment, shifted_depths
from edgeiris.iris.template import COLUMNS, RINGS
from edgeiris.iris.unwrap import ring_points

STRIP_SHAPE = (128, 1024)
# Blue and orange, which colour-blind examiners can tell apart. In BGR.
AGREE, DIFFER, UNSHARED = np.array([178, 114, 0]), np.array([0, 159, 230]), np.array([225, 225, 225])
_ANGLES, _DEPTHS = even_angles(STRIP_SHAPE[1]), (np.arange(STRIP_SHAPE[0])[:, None] + 0.5) / STRIP_SHAPE[0]


@dataclass(frozen=True)
class Stretch:
    """How far the second look moved any part of an iris from a plain turn."""

    capture: str  # The one that was stretched.
    from_image: bool  # Without one, its sectors can only be turned.
    most_shift: float  # As a share of the ring's width.
    most_degrees: float


@dataclass(frozen=True)
class Aligned:
    """The moved eye is laid over the fixed one, which may be mirrored, or have its rings moved."""

    moved: StoredCapture
    fixed: StoredCapture
    look: Look
    path: Alignment

    @classmethod
    def of(cls, a: StoredCapture, b: StoredCapture) -> Self:
        """Both must have templates. The one that moves is the one whose image the scorer would use."""
        moved, fixed = sorted((a, b), key=lambda stored: stored.eye.source)
        moved, fixed = (fixed, moved) if not moved.with_image and fixed.with_image else (moved, fixed)
        probe = moved.with_image or moved.template
        assert probe
        assert fixed.template
        found = a.book.scorer.look(moved.eye, fixed.eye)
        return cls(moved, fixed, found, probe_of(probe).align(as_matched(fixed.template, found)))

    @property
    def stretch(self) -> Stretch:
        """Over the sectors that were compared."""
        seen = self.path.agreement.any(axis=0) | (not self.path.agreement.any())
        turns, shift = self.path.turns[seen], float(np.abs(self.path.shifts[seen] - self.look.rings / RINGS).max())
        return Stretch(self.moved.record.id, bool(self.moved.with_image), shift, float(np.ptp(turns)) * 180 / COLUMNS)

    def strip(self, stored: StoredCapture, *, mesh: bool = False) -> Image:
        """Either eye. The mesh shows where the moved one's own rings and spokes went."""
        if stored is self.fixed:
            return strip(stored, -_ANGLES if self.look.mirrored else _ANGLES, _DEPTHS + self.look.rings / RINGS)
        columns = np.arange(STRIP_SHAPE[1]) * COLUMNS / STRIP_SHAPE[1]
        turns, shifts = (np.interp(columns, range(COLUMNS), values) for values in (self.path.turns, self.path.shifts))
        angles, depths = _ANGLES - turns * 2 * np.pi / COLUMNS, shifted_depths(_DEPTHS, shifts)
        picture = np.dstack([strip(stored, angles, depths)] * 3)
        if mesh:
            rings, spokes = np.floor(4 * depths), np.floor(angles * SECTORS / 2 / np.pi)
            picture[1:][np.diff(rings, axis=0) != 0] = picture[:, 1:][:, np.diff(spokes) != 0] = 0, 196, 255
        return picture

    def agreement(self) -> Image:
        """Where the fixed eye's bits are as the moved one expects, laid out as the strips are."""
        by_ring = self.path.agreement.reshape(-1, RINGS, COLUMNS)
        weight = np.abs(by_ring).sum(axis=0)
        share = 0.5 + by_ring.sum(axis=0) / np.maximum(2 * weight, 1e-6)
        colours = np.where(weight[..., None] > 0.3, DIFFER + share[..., None] * (AGREE - DIFFER), UNSHARED)
        return np.asarray(
            cv2.resize(colours.astype(np.uint8), STRIP_SHAPE[::-1], interpolation=cv2.INTER_NEAREST), np.uint8
        )


def turned_strip(stored: StoredCapture, degrees: float) -> Image:
    """Starting so far clockwise from the image's right."""
    return strip(stored, _ANGLES + np.radians(degrees))


def strip(stored: StoredCapture, angles: Floats, depths: Floats = _DEPTHS) -> Image:
    """The iris laid flat, with its contrast stretched and what is hidden darkened."""
    if not (stored.picture and (found := stored.segmentation)):
        raise UnknownRecordError("there is no iris to unwrap")
    points = ring_points(found, angles, depths)
    grey, visible = (
        Pyramid(stored.picture.pixels).sample(points, found.iris.radius / 200),
        found.visible_at(points) > 0.5,
    )
    low, middle, high = np.percentile(grey[visible] if visible.any() else grey, [16, 50, 84])  # Blind to glints.
    return (np.clip(0.5 + (grey - middle) / (3 * (high - low) + 1), 0, 1) * np.where(visible, 255, 70)).astype(np.uint8)
