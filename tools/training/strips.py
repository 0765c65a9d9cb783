"""Unwrapped irises to train on, in batches that favour the hard eyes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from edgeiris.arrays import Floats, Image, Integers
from edgeiris.errors import NoIrisError
from edgeiris.images import read_image
from edgeiris.iris.sampling import grid, sample
from edgeiris.iris.segmentation import segment
from edgeiris.iris.unwrap import STRIP_SHAPE, unwrap
from edgeiris.synthetic import Conditions, capture
from edgeiris.synthetic.scene import Rng, blurred, ramp, smooth_noise
from tools.training import degrade, loop
from tools.training.segmenter_views import FIRST_IDENTITY

SPOILERS = (degrade.lashes, degrade.lashes, degrade.lashes, degrade.haze, degrade.haze, degrade.blur, degrade.cover)
SET_WEIGHTS = {"lamp": 4.0, "mmu1": 3.0, "utiris": 2.0}  # The hard sets have the fewest eyes.
GRID = grid(STRIP_SHAPE)


def captures(data: Path | None, synthetic: int) -> Iterator[tuple[tuple[str, str], Image]]:
    """((set, eye), image) for each real and drawn capture."""
    for path in track(loop.training_files(data), "Unwrapping"):
        yield (path.parts[-4], path.parent.name), read_image(path)
    for n in track(range(synthetic), "Drawing"):
        conditions = Conditions.living(n) if n % 2 else Conditions.postmortem(n, decay=n % 7 / 12)
        yield ("synthetic", str(n // 5)), capture(FIRST_IDENTITY + n // 5, replace(conditions, shape=(330, 400)))


def strips(image: Image, rng: Rng) -> Iterator[Floats]:
    """(grey, visibility) of a capture, and of a spoiled copy with the segmenter's own mistakes on it."""
    with suppress(NoIrisError):
        found = segment(image)
        strip = unwrap(image, found)
        yield np.dstack([strip.grey, strip.visibility])
        image = degrade.spoiled(image, found, SPOILERS[rng.integers(len(SPOILERS))], rng)
        strip = unwrap(image, segment(image))
        yield np.dstack([strip.grey, strip.visibility])


def jittered(strip: Floats, rng: Rng) -> Floats:
    """The strip as slightly wrong contours and another camera would give it."""
    around, across = (rng.uniform(0, 0.2) * smooth_noise(rng, STRIP_SHAPE, 55) for _ in range(2))
    points = GRID + 8 + rng.integers(-1, 2) + around + 1j * across
    padded = np.pad(strip, ((0, 0), (8, 8), (0, 0)), "wrap")
    grey, visibility = sample(padded[..., 0], points), sample(padded[..., 1], points)
    if rng.random() < 0.25:
        grey = blurred(grey, rng.uniform(0.3, 0.9))
    grey = 255 * (grey.clip(1, 255) / 255) ** rng.uniform(0.7, 1.4)
    grey += 2 * rng.random() ** 2 * rng.standard_normal(STRIP_SHAPE, dtype=np.float32)
    if rng.random() < 0.2:
        visibility = visibility * (smooth_noise(rng, STRIP_SHAPE, 32) < rng.uniform(0.3, 1.5))
    return np.stack([grey.clip(0, 255), visibility], dtype=np.float32)


def behind_lashes(strip: Floats, donor: Floats) -> Floats:
    """Another capture's real lashes and lids, laid over this one."""
    grey = np.ascontiguousarray(donor[0])
    darkness = grey / (cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((3, 9), np.uint8)) + 1)
    shadow = 1 - (1 - darkness) * ramp(0.87 - blurred(darkness, 0.7), 0.1)
    return np.stack([strip[0] * shadow, strip[1] * donor[1]])


def pigmented(strip: Floats, donor: Floats, rng: Rng) -> Floats:
    """As in another spectrum: its own texture fades towards the sclera, and an unrelated one shows."""
    own, other = (np.log(grey + 8) for grey in (strip[0], donor[0][:, ::-1]))
    own_texture, other_texture = own - blurred(own, 4), (other - blurred(other, 4)) * donor[1][:, ::-1]
    share = np.clip(rng.uniform(0, 0.5) + rng.uniform(0, 0.6) * GRID.imag / STRIP_SHAPE[0], 0, 0.8)
    grey = np.exp(own + share * (other_texture - own_texture)) - 8
    return np.stack([grey.clip(0, 255), strip[1]], dtype=np.float32)


class Eyes:
    """Each eye's strips. Most eyes are soon easy and teach nothing, so the hard ones are drawn more often."""

    def __init__(self, data: Path | None, synthetic: int, rng: Rng) -> None:
        by_eye: dict[tuple[str, str], list[tuple[int, Floats]]] = defaultdict(list)
        for n, (eye, image) in enumerate(captures(data, synthetic)):
            by_eye[eye] += [(n, strip) for strip in islice(strips(image, rng), 1 + (n % 3 == 0))]
        kept = {eye: found for eye, found in by_eye.items() if len({n for n, _ in found}) > 2}
        self._rng, self._eyes = rng, list(kept.values())
        self._sets = np.array([name for name, _ in kept])
        self._weights = np.array([SET_WEIGHTS.get(name, 1.0) for name, _ in kept])
        self._difficulty, self._chosen = np.ones(len(kept)), np.zeros(0, np.intp)
        self._lashes = [strip for (name, _), found in kept.items() if name == "lamp" for _, strip in found]

    def batch(self, eyes: int, each: int, pigment: float = 0) -> tuple[Floats, Integers]:
        """[eye, strip, grey and visibility, row, column], and the capture that each strip came from."""
        rng, odds = self._rng, self._weights * self._difficulty
        one_camera = self._sets == self._sets[rng.choice(len(odds), p=odds / odds.sum())]
        odds = odds * np.where(one_camera, 20 if rng.random() < 0.6 else 1, 1)  # Its strangers are the most alike.
        self._chosen = rng.choice(len(odds), eyes, replace=False, p=odds / odds.sum())
        # Few donors to a batch, so that different eyes often share their lashes.
        donors = [self._lashes[n] for n in rng.integers(len(self._lashes), size=3)] if self._lashes else []
        batch, sources = [], []
        for found in (self._eyes[n] for n in self._chosen):
            mirror = rng.choice([1, -1])  # A mirrored iris is a new one.
            for source, whole in (found[n] for n in rng.choice(len(found), each, replace=len(found) < each)):
                strip = jittered(np.roll(whole[:, ::mirror], (mirror < 0) * STRIP_SHAPE[1] // 2, axis=1), rng)
                if rng.random() < pigment:
                    other = self._eyes[rng.integers(len(self._eyes))][0][1]
                    strip = pigmented(strip, jittered(np.roll(other, rng.integers(256), axis=1), rng), rng)
                elif donors and rng.random() < 0.12:
                    strip = behind_lashes(strip, jittered(donors[rng.integers(len(donors))], rng))
                batch.append(strip)
                sources.append(source)
        return np.reshape(batch, (eyes, each, 2, *STRIP_SHAPE)), np.reshape(sources, (eyes, each))

    def note(self, losses: Floats) -> None:
        """How hard each eye of the last batch was."""
        self._difficulty[self._chosen] += 0.3 * (losses.clip(0.1, 1) - self._difficulty[self._chosen])
