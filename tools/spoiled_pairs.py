"""Same-eye pairs with one side spoiled or bent, which must never be called a conflict."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path

import numpy as np

from edgeiris import Calibration, NoIrisError, Result, Segmentation, Template, compare, enroll, read_image, segment
from edgeiris.arrays import Image
from edgeiris.synthetic.scene import Rng
from tools.training import degrade
from tools.warps import dilated, foreshortened

SETS = ("lamp", "interval", "iitd", "mmu1", "utiris", "visible", "postmortem")
Change = Callable[[Image, Segmentation, Rng], Image]


def painted(spoiler: degrade.Spoiler) -> Change:
    """What comes between the iris and the camera."""
    return lambda image, found, rng: degrade.spoiled(image, found, spoiler, rng)


def slanted(least: float, most: float) -> Change:
    """By so many degrees, on any axis."""
    return lambda image, _, rng: foreshortened(image, rng.uniform(least, most), np.exp(2j * np.pi * rng.random()))


def another_pupil(image: Image, found: Segmentation, rng: Rng) -> Image:
    """Up to a quarter of the iris's radius wider or narrower. The more it changes, the less evenly the ring follows."""
    change = np.clip(found.dilation + rng.uniform(-0.25, 0.25), 0.2, 0.7) - found.dilation
    return dilated(image, found, found.dilation + change, (1.2 + 1.6 * abs(change)) ** rng.choice([-1, 1]))


_PAINTS = (degrade.blur, degrade.shake, degrade.haze, degrade.veil, degrade.cover, degrade.lashes)
SPOILERS = {paint.__name__: painted(paint) for paint in _PAINTS} | {"slant": slanted(15, 60), "pupil": another_pupil}


@dataclass(frozen=True)
class Capture:
    """Both templates claim to be of living eyes in near-infrared, so that nothing unknown rules a conflict out."""

    path: Path
    eye: str
    spoiler: str
    clean: Template | None
    spoiled: Template | None


def enrol_with_spoiled_copy(path: Path, seed: int, spoilers: dict[str, Change] = SPOILERS) -> Capture:
    """The seed also picks the spoiler."""
    (name, spoil), clean, spoiled = list(spoilers.items())[seed % len(spoilers)], None, None
    with suppress(NoIrisError):
        found = segment(image := read_image(path))
        clean = enroll(image, spectrum="nir", origin="living", segmentation=found)
        spoiled = enroll(spoil(image, found, np.random.default_rng(seed)), spectrum="nir", origin="living")
    return Capture(path, f"{path.parts[-4]}-{path.parent.name}", name, clean, spoiled)


def stored(template: Template) -> Template:
    """Without its image."""
    return replace(template, unwrapped=None)


def same_eye_results(captures: Sequence[Capture], calibration: Calibration) -> Iterator[tuple[str, Result]]:
    """Each capture, clean and spoiled, against each other clean one of its eye. Either may be the stored one."""
    by_eye = defaultdict(list)
    for capture in captures:
        by_eye[capture.eye].append(capture)
    for group in by_eye.values():
        fresh = {capture.path: [t and replace(t) for t in (capture.clean, capture.spoiled)] for capture in group}
        for one, other in permutations(group, 2):
            (clean, spoiled), (theirs, _) = fresh[one.path], fresh[other.path]
            pairs = [("clean", clean, theirs), (one.spoiler, spoiled, theirs), (one.spoiler, theirs, spoiled)]
            yield from ((name, compare(a, stored(b), calibration=calibration)) for name, a, b in pairs if a and b)
