"""Finding the iris: a look at the whole frame, then close looks until the outline settles."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edgeiris.arrays import Floats, Image, Mask, Points, median
from edgeiris.errors import InvalidValueError, NoIrisError
from edgeiris.images import checked_image
from edgeiris.iris.contour import Contour, even_angles
from edgeiris.iris.pupil_edge import refined_pupil
from edgeiris.iris.sampling import Pyramid, Window, grid, middle, sample
from edgeiris.iris.slant import FRONTAL, Slant, ovalness
from edgeiris.runtime import run_segmenter

VIEW_SHAPE = (128, 160)
GLANCE_SHAPE = (80, 96)
CLOSE_RADIUS = 49  # The iris's radius in a close view.
SMALLEST_VIEW_RADIUS = 9  # The network finds irises down to this radius in a view.
SOUGHT_RADIUS, MIN_RADIUS = 50, 30  # In the image: the least that is searched for, and the least that is taken.
MIN_VISIBLE_SHARE = 0.08
MIN_EYE_LOGIT, MIN_EYE_LOGIT_IN_A_TILE = 7, 11  # Many tiles give many chances to be fooled.
MAX_CLOSE_LOOKS = 4
MAX_FRONTAL_LOOKS, MAX_SKEW = 4, 0.45
FRONTAL_RADIUS, FRONTAL_SHAPE = 110, (352, 416)  # Of the picture in which a slanted eye is looked at again.
_RAYS = np.exp(1j * even_angles(64))
DARK_IRIS, TONES = 50, (0, 25, 90, 160, 255)
PUPIL_MARGIN = 4  # In logits. Further into the pupil's disc, nothing counts as iris.
_FROM_THE_MIDDLE = np.abs(grid(VIEW_SHAPE) - middle(VIEW_SHAPE)) / CLOSE_RADIUS
_DISC, _OUTER_RING = _FROM_THE_MIDDLE < 0.6, abs(_FROM_THE_MIDDLE - 0.7) < 0.1
_REACH = np.linspace(0.6, 1.5, 37)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Where the iris is in an image."""

    shape: tuple[int, int]
    pupil: Contour
    iris: Contour
    visibility: Floats  # From 0 to 1, on the window's grid.
    window: Window
    slant: Slant = Slant()  # noqa: RUF009

    @classmethod
    def corrected(cls, pupil: Contour | ArrayLike, iris: Contour | ArrayLike, mask: ArrayLike) -> "Segmentation":
        """From a person's outlines, as contours or (x, y) points, and a mask of the image's shape."""
        inner, outer = (line if isinstance(line, Contour) else Contour.through(line) for line in (pupil, iris))
        visible = np.asarray(mask) != 0
        if visible.ndim != 2:
            raise InvalidValueError("a mask is an array [height, width], true where the iris shows")
        if not _nested(inner, outer):
            raise InvalidValueError("the pupil's outline must lie inside the iris's")
        shape = (visible.shape[0], visible.shape[1])
        return cls(shape, inner, outer, visible.astype(np.float32), Window(0j, 1.0, shape), Slant.of(inner, outer))

    @property
    def dilation(self) -> float:
        """The pupil's radius, as a share of the iris's."""
        return self.pupil.radius / self.iris.radius

    @cached_property
    def mask(self) -> Mask:
        """True where the iris shows."""
        return cv2.warpAffine(self.visibility, self.window.affine, self.shape[::-1]) > 0.5

    def visible_at(self, points: Points) -> Floats:
        """The visibility at each point; 0 outside the frame."""
        x, y = points.real, points.imag
        in_frame = (x >= 0) & (y >= 0) & (x <= self.shape[1] - 1) & (y <= self.shape[0] - 1)
        return sample(self.visibility, (points - self.window.origin) / self.window.step, cv2.BORDER_CONSTANT) * in_frame


def segment(image: Image) -> Segmentation:
    """Outline the pupil and the iris, and mask what hides them. Raises `NoIrisError`."""
    image = checked_image(image)
    pyramid, shape = Pyramid(image), (image.shape[0], image.shape[1])
    for window, least_logit in _search_windows(shape):
        maps, _ = _look(pyramid.view(window))
        guess = _largest_disc(maps[2])
        if guess and (found := _close_in(pyramid, shape, _placed(guess, window), least_logit)):
            return _faced(pyramid, found)
    raise NoIrisError("no iris found: open the lids, centre the eye and capture again")


def _search_windows(shape: tuple[int, int]) -> Iterator[tuple[Window, float]]:
    """A glance at the whole frame, a full look, then ever finer overlapping tiles from the middle outwards."""
    for view_shape in (GLANCE_SHAPE, VIEW_SHAPE):
        step = max(shape[0] / view_shape[0], shape[1] / view_shape[1])
        yield Window.around(middle(shape), step, view_shape), MIN_EYE_LOGIT
    finest = SOUGHT_RADIUS / SMALLEST_VIEW_RADIUS
    while step > finest:
        step = max(step / 3, min(finest, step / 2))
        rows, columns = (_tile_centres(size, step * span) for size, span in zip(shape, VIEW_SHAPE, strict=True))
        centres = (complex(x, y) for y in rows for x in columns)
        for centre in sorted(centres, key=lambda centre: abs(centre - middle(shape))):
            yield Window.around(centre, step, VIEW_SHAPE), MIN_EYE_LOGIT_IN_A_TILE


def _tile_centres(size: int, tile: float) -> Floats:
    if tile >= size:
        return np.array([size / 2])
    return np.linspace(tile / 2, size - tile / 2, int(np.ceil((size - tile) / (0.6 * tile))) + 1)


def _look(view: Image) -> tuple[Floats, float]:
    """Logits of the visible iris, the pupil's disc and the iris's disc, and of this being an eye at all."""
    maps, is_eye = run_segmenter(view[None, None] / np.float32(255))
    return maps[0], is_eye.item()


def _close_in(pyramid: Pyramid, shape: tuple[int, int], guess: Contour, least_logit: float) -> Segmentation | None:
    for _ in range(MAX_CLOSE_LOOKS):
        window = Window.around(guess.centre, guess.radius / CLOSE_RADIUS, VIEW_SHAPE)
        view = _lightened(pyramid.view(window))
        maps, is_eye = _look(view)
        if (disc := _largest_disc(maps[2])) is None:
            return None
        before, guess = guess, _placed(disc, window)
        if guess.radius < 0.7 * MIN_RADIUS:
            return None
        if max(abs(guess.centre - before.centre), abs(guess.radius - before.radius)) < 0.1 * guess.radius:
            break
    else:
        return None

    # The sclera's edge is faint. A second opinion, in the mirror, takes a third off the misses.
    mirrored_maps, mirrored_is_eye = _look(view[:, ::-1])
    maps, is_eye = (maps + mirrored_maps[..., ::-1]) / 2, (is_eye + mirrored_is_eye) / 2
    pupil, iris = _trace(maps[1]), _trace(maps[2])
    if is_eye < least_logit or guess.radius < MIN_RADIUS or pupil is None or iris is None or not _nested(pupil, iris):
        return None
    if (maps[0] > 0).sum() < MIN_VISIBLE_SHARE * np.pi * (iris.radius**2 - pupil.radius**2):
        return None
    visibility = 0.5 + 0.5 * np.tanh(np.minimum(maps[0], PUPIL_MARGIN - maps[1]) / 2)
    found = Segmentation(shape, _placed(pupil, window), _placed(iris, window), visibility, window)
    return replace(found, pupil=refined_pupil(pyramid, found.pupil, found.iris.radius, found.visible_at))


def _lightened(view: Image) -> Image:
    """In a photograph, a brown iris may be little lighter than its pupil. This gives it the tones of a scan."""
    iris = median(view[_OUTER_RING])
    if iris >= DARK_IRIS:
        return view
    pupil = min(np.quantile(view[_DISC], 0.05), iris - 4)
    return np.interp(range(256), [pupil - 8, pupil, iris, iris + 40, 255], TONES).astype(np.uint8)[view]


def _faced(pyramid: Pyramid, found: Segmentation) -> Segmentation:
    """The network leans towards round outlines, so an oval eye is straightened and looked at until it is round."""
    pupil, iris, slant = ovalness(found.pupil), ovalness(found.iris), Slant()
    if abs(iris + pupil / 4) < 1.25 * FRONTAL:
        return found
    for _ in range(MAX_FRONTAL_LOOKS):
        slant = slant.then(0.9 * iris + 0.55 * pupil)  # It reports about a half of the one and most of the other.
        if abs(slant.skew) > MAX_SKEW:
            break
        centre, step = found.iris.centre, found.iris.radii(even_angles(32)).max() / FRONTAL_RADIUS
        picture = pyramid.sample(centre + step * slant.seen(grid(FRONTAL_SHAPE) - middle(FRONTAL_SHAPE)), step)
        guess = Contour(middle(FRONTAL_SHAPE), FRONTAL_RADIUS)
        if not (frontal := _close_in(Pyramid(picture), FRONTAL_SHAPE, guess, MIN_EYE_LOGIT)):
            break
        found = _as_seen(frontal, slant, Window(centre, step, found.shape))
        pupil, iris = ovalness(frontal.pupil), ovalness(frontal.iris)
        if abs(0.9 * iris + 0.55 * pupil) < FRONTAL / 2:
            break
    return found


def _as_seen(frontal: Segmentation, slant: Slant, place: Window) -> Segmentation:
    """Back in the image. `place` has the frontal picture's middle as its origin, and the image's shape."""
    pupil, iris = (
        _placed(slant.seen_contour(line.moved(1, -middle(frontal.shape))), place)
        for line in (frontal.pupil, frontal.iris)
    )
    window = Window.around(iris.centre, place.step * frontal.iris.radius / 80, (192, 192))
    offsets = (window.origin + window.step * grid(window.shape) - place.origin) / place.step
    unslanted = Slant(-slant.skew).seen(offsets) * (1 + abs(slant.skew)) / (1 - abs(slant.skew))
    visibility = frontal.visible_at(unslanted + middle(frontal.shape)).astype(np.float32)
    return Segmentation((place.shape[0], place.shape[1]), pupil, iris, visibility, window, slant)


def _largest_disc(logits: Floats) -> Contour | None:
    """The circle with the centre and area of the largest blob."""
    blobs, _ = cv2.findContours((logits > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    blob = max(map(cv2.moments, blobs), key=lambda moments: moments["m00"], default=None)
    if blob is None or blob["m00"] < 20:
        return None
    # The traced outline runs through pixel centres, half a pixel inside the edge.
    return Contour(complex(blob["m10"], blob["m01"]) / blob["m00"], float(np.sqrt(blob["m00"] / np.pi)) + 0.5)


def _trace(logits: Floats) -> Contour | None:
    """The oval where the logits cross zero, found to a fraction of a pixel along rays."""
    if (disc := _largest_disc(logits)) is None:
        return None
    profiles = sample(logits, disc.centre + disc.radius * np.outer(_RAYS, _REACH))
    first_out = (profiles <= 0).argmax(axis=1)
    rays = np.flatnonzero(first_out)
    if len(rays) < len(_RAYS) * 3 // 4:
        return None
    inside, outside = profiles[rays, first_out[rays] - 1], profiles[rays, first_out[rays]]
    reach = _REACH[first_out[rays]] + (_REACH[1] - _REACH[0]) * outside / (inside - outside)
    return Contour.fit(disc.centre + disc.radius * reach * _RAYS[rays], order=2)


def _placed(contour: Contour, window: Window) -> Contour:
    return contour.moved(window.step, window.origin)


def _nested(pupil: Contour, iris: Contour) -> bool:
    return pupil.radius > 0 and bool((iris.distance(pupil.points(even_angles(32))) < 0).all())
