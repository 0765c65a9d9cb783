"""An eye that does not face the camera is foreshortened. Undoing that gives the picture from the front."""

import math
from dataclasses import dataclass

import numpy as np

from edgeiris.arrays import Floats, Points
from edgeiris.iris.contour import Contour, even_angles

FRONTAL = 0.03  # The ovalness of outlines that are taken to face the camera. It is that of about 20 degrees.
_ORDER = 14  # Enough for an oval at 65 degrees.
_ANGLES = even_angles(64)


@dataclass(frozen=True)
class Slant:
    """What lies at z from the front is seen at z + skew * conj(z), less a scaling that keeps the long axis."""

    skew: complex = 0j

    def __bool__(self) -> bool:
        return bool(self.skew)

    @classmethod
    def of(cls, pupil: Contour, iris: Contour) -> "Slant":
        """From a person's outlines. A pupil may be oval by itself, so the iris must be oval too."""
        return cls((ovalness(pupil) + ovalness(iris)) / 2 if abs(ovalness(iris)) > FRONTAL else 0j)

    @property
    def degrees(self) -> float:
        """Between the camera's axis and the eye's."""
        return math.degrees(math.acos((1 - abs(self.skew)) / (1 + abs(self.skew))))

    @property
    def matrix(self) -> Floats:
        """From frontal to seen (x, y)."""
        x, y = self.skew.real, self.skew.imag
        return np.array([[1 + x, y], [y, 1 - x]]) / (1 + abs(self.skew))

    def seen(self, frontal: Points) -> Points:
        """Where points lie in the picture, about the same origin."""
        seen: Points = (frontal + self.skew * np.conj(frontal)) / (1 + abs(self.skew))
        return seen

    def seen_angles(self, frontal: Floats) -> Floats:
        """The same for directions."""
        return np.angle(self.seen(np.exp(1j * frontal))) if self else frontal

    def seen_contour(self, frontal: Contour) -> Contour:
        """The same for an outline."""
        angles = Slant(-self.skew).seen_angles(_ANGLES)
        series = np.fft.rfft(np.abs(self.seen(frontal.points(angles) - frontal.centre))) / len(_ANGLES)
        centre = complex(self.seen(np.array(frontal.centre)))
        return Contour(centre, series[0].real, tuple((2 * series[1 : _ORDER + 1]).tolist()))

    def then(self, skew: complex) -> "Slant":
        """With a further skew that still shows once this one is undone."""
        return Slant((self.skew + skew) / (1 + self.skew.conjugate() * skew))


def ovalness(contour: Contour) -> complex:
    """The skew that would make a circle look like this."""
    return contour.harmonics[1].conjugate() / contour.radius if len(contour.harmonics) > 1 else 0j
