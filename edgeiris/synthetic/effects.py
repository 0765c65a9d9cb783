"""What comes between an iris and the camera. Each effect works on drawn and on real eyes."""

from collections.abc import Iterable

import cv2
import numpy as np

from edgeiris.arrays import Floats, Points
from edgeiris.iris.sampling import grid
from edgeiris.synthetic.scene import Rng, Scene, blurred, ramp, smooth_noise

OPAQUE = 0.78  # A cornea hazier than this hides the iris.


def strokes(shape: tuple[int, ...], curves: Iterable[Points], width: float) -> Floats:
    """The opacity of anti-aliased curves."""
    canvas = np.zeros(shape, np.uint8)
    lines = [np.rint(16 * np.stack([curve.real, curve.imag], axis=1)).astype(np.int32) for curve in curves]
    cv2.polylines(canvas, lines, False, 255, max(1, round(width)), cv2.LINE_AA, shift=4)
    return canvas.astype(np.float32) * float(min(1, 0.45 + width / 2) / 255)


def add_lashes(scene: Scene, rng: Rng, roots: Points, growth: Points) -> None:
    """Curved hairs, each from its root, with about the given direction and length."""
    along = np.linspace(0, 1, 6)
    count = len(roots)
    growth = growth * rng.uniform(0.5, 1.2, count) * np.exp(1j * rng.normal(0, 0.2, count))
    curl = np.exp(1j * np.outer(rng.normal(rng.normal(0, 0.25), 0.15, count), along))
    hairs = strokes(scene.pixels.shape, roots[:, None] + growth[:, None] * along * curl, scene.iris.radius / 70)
    hairs = blurred(hairs, scene.iris.radius * rng.uniform(0.003, 0.012))
    scene.paint(scene.pixels * rng.uniform(0.1, 0.4), hairs, hides=ramp(hairs - 0.4, 0.3))


def add_glints(scene: Scene, rng: Rng, count: int, spread: float) -> None:
    """Reflections of the lamps, scattered by `spread` iris radii."""
    radius = scene.iris.radius
    spots = np.zeros(scene.pixels.shape, np.uint8)
    for x, y in rng.normal(0, spread * radius, (count, 2)):
        size = 2 * radius * rng.uniform(0.015, 0.055)
        centre = (scene.pupil.centre.real + x, scene.pupil.centre.imag + y)
        cv2.ellipse(spots, (centre, (size, size * rng.uniform(1, 1.8)), rng.uniform(0, 180)), 255, -1, cv2.LINE_AA)
    glow = blurred(spots.astype(np.float32) / 255, radius * 0.008)
    scene.paint(1.1, glow, hides=ramp(glow - 0.3, 0.3))


def add_retractor(scene: Scene, rng: Rng, grip: complex, pull: complex) -> None:
    """A wire hook that holds a lid at `grip` and leaves in the direction of `pull`."""
    radius = scene.iris.radius
    half_width, length = rng.uniform(0.5, 0.9), rng.uniform(0.8, 2.5)
    outline = np.array([length, 0.1, 0, 0, 0.1, length]) + 1j * half_width * np.array([1.1, 1, 0.85, -0.85, -1, -1.1])
    wire = grip + radius * pull * outline
    curves = [wire] if rng.random() < 0.5 else [wire[:3], wire[3:]]
    width = radius * rng.uniform(0.06, 0.16)
    shine = blurred(strokes(scene.pixels.shape, curves, width / 4), width / 8)
    shade = rng.uniform(0.03, 0.3) + shine * (0.5 + 0.3 * smooth_noise(rng, shine.shape, radius / 2))
    scene.paint(shade, strokes(scene.pixels.shape, curves, width))


def cornea_of(scene: Scene) -> Floats:
    """Where the clear front of the eye shows, over iris and pupil."""
    return np.maximum(scene.visible, ramp(1 - scene.pupil.distance(grid(scene.pixels.shape))))


def add_haze(scene: Scene, rng: Rng, density: float) -> None:
    """A cornea that clouds unevenly after death, from clear at 0 to nearly opaque at 1."""
    radius = scene.iris.radius
    opacity = np.clip(density * (0.75 + 0.2 * smooth_noise(rng, scene.pixels.shape, 0.6 * radius)), 0, 0.97)
    cornea = cornea_of(scene)
    scene.pixels += cornea * min(1, 2 * density) * (blurred(scene.pixels, density * radius / 50) - scene.pixels)
    scene.paint(scene.iris_shade() + rng.uniform(0, 0.15), opacity * cornea, hides=ramp(opacity - OPAQUE, 0.08))


def add_cloudy_lens(scene: Scene, rng: Rng, density: float) -> None:
    """A pupil that turns grey, or shows a reflection from behind it."""
    inside = ramp(-scene.pupil.distance(grid(scene.pixels.shape)))
    cloud = density * (1 + rng.uniform(0, 0.4) * smooth_noise(rng, inside.shape, scene.pupil.radius + 1))
    scene.paint(scene.iris_shade(), inside * np.clip(cloud, 0, 1.3))


def add_wrinkles(scene: Scene, rng: Rng, depth: float) -> None:
    """Folds in a cornea that has dried and lost its pressure."""
    radius, shape = scene.iris.radius, scene.pixels.shape
    across = (grid(shape) * np.complex64(np.exp(2j * np.pi * rng.random()))).real / radius
    folds = np.sin(across * rng.uniform(10, 24) + 3 * smooth_noise(rng, shape, 0.6 * radius))
    relief = depth * cornea_of(scene) * np.clip(smooth_noise(rng, shape, 0.8 * radius), 0, 1)
    scene.pixels *= 1 + 0.5 * relief * folds**3
    scene.visible *= 1 - ramp(relief - 0.45, 0.1)
