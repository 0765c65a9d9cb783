"""Cosmetic contact lenses, whose print is the same on everybody who wears one."""

import cv2
import numpy as np

from edgeiris.arrays import Floats
from edgeiris.iris.sampling import grid, sample
from edgeiris.synthetic.effects import cornea_of, strokes
from edgeiris.synthetic.scene import Rng, Scene, ramp, smooth_noise

_PRINT_RADIUS, _MIDDLE = 150, 1.1 + 1.1j
_PRINT = grid((330, 330)) / _PRINT_RADIUS - _MIDDLE  # In iris radii.


def add_printed_lens(scene: Scene, rng: Rng, opacity: float, clear_share: float = 0.6) -> None:
    """A cosmetic contact lens, clear in the middle. Generators in one state give one pattern, on any eye."""
    place = (grid(scene.pixels.shape) - scene.iris.centre) / scene.iris.radius
    ink = sample(_LENS_PRINTS[rng.integers(len(_LENS_PRINTS))](rng), _PRINT_RADIUS * (place + _MIDDLE))
    dark, light = rng.uniform(0, 0.3), rng.uniform(0.4, 1)
    zone = (
        ramp(np.abs(place) - clear_share, rng.uniform(0.01, 0.1)) * ramp(1.02 - np.abs(place), 0.02) * cornea_of(scene)
    )
    hidden = np.zeros_like(zone)  # No segmenter takes a print for anything but iris.
    if rng.random() < 0.5:
        scene.paint(dark + (light - dark) * ink, opacity * zone, hidden)
    else:
        scene.paint(light + 0.1 if rng.random() < 0.4 else dark, opacity * zone * ink, hidden)


def _dots(rng: Rng) -> Floats:
    canvas, size = np.zeros(_PRINT.shape, np.uint8), rng.uniform(1.2, 6)
    for x, y in rng.uniform(0, 330, (int(rng.uniform(3000, 22_000) / size**2), 2)):
        cv2.circle(canvas, (int(x), int(y)), round(size * rng.uniform(0.7, 1.3)), 255, -1, cv2.LINE_AA)
    return canvas / np.float32(255)


def _halftone(rng: Rng) -> Floats:
    turned = _PRINT * np.exp(2j * np.pi * rng.random()) * rng.uniform(20, 110)
    return ramp(np.sin(turned.real) * np.sin(turned.imag) - 0.3 * smooth_noise(rng, _PRINT.shape, 25), 0.5)


def _spokes(rng: Rng) -> Floats:
    count = int(rng.integers(40, 400))
    rays = np.exp(2j * np.pi * rng.random((count, 1)) + 1j * rng.normal(0, rng.uniform(0, 0.06), (count, 2)))
    lengths = np.c_[rng.uniform(0.45, 0.85, count), rng.uniform(0.8, 1.05, count)]
    return strokes(_PRINT.shape, _PRINT_RADIUS * (rays * lengths + _MIDDLE), rng.uniform(1, 4))


def _blotches(rng: Rng) -> Floats:
    return ramp(smooth_noise(rng, _PRINT.shape, rng.uniform(2.5, 14)) - rng.uniform(0, 0.7), rng.uniform(0.2, 4))


def _fibres(rng: Rng) -> Floats:
    around, across = rng.uniform(40, 300), rng.uniform(4, 25)
    cells = rng.standard_normal((30, 302), dtype=np.float32)
    return ramp(
        sample(cells, (np.angle(_PRINT) / (2 * np.pi) + 0.5) * around + 1j * across * np.abs(_PRINT)),
        rng.uniform(0.2, 3),
    )


def _waves(rng: Rng) -> Floats:
    around, across = np.angle(_PRINT) * rng.integers(12, 90), np.abs(_PRINT) * rng.uniform(0, 90)
    return ramp(np.sin(around + across * rng.random()) * np.cos(across), rng.uniform(0.2, 2))


_LENS_PRINTS = (_dots, _dots, _halftone, _spokes, _blotches, _fibres, _waves)
