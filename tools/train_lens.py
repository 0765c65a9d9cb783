"""Train the network that notices a patterned contact lens, on drawn lenses over real eyes, as lens.onnx."""

from contextlib import suppress

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from edgeiris.errors import NoIrisError
from edgeiris.iris.segmentation import segment
from edgeiris.iris.unwrap import STRIP_SHAPE, unwrap
from edgeiris.synthetic.lenses import add_printed_lens
from edgeiris.synthetic.scene import Rng, Scene
from tools.training import degrade, loop
from tools.training.encoder_net import RingLayer, prepared
from tools.training.strips import captures, jittered, strips

LENSES_EACH = 2
BARE_WEIGHT = 5  # A false warning costs half of a template, so it must be rare.


class LensFinder(nn.Module):
    """Strips [n, 1, 32, 256] to one logit each. It sees each depth's texture, averaged round the circle."""

    def __init__(self) -> None:
        super().__init__()
        self.texture = nn.Sequential(RingLayer(3, 16, (1, 2)), RingLayer(16, 16, (2, 2)), RingLayer(16, 32, (2, 2)))
        self.verdict = nn.Sequential(nn.Flatten(), nn.Linear(32 * 8, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, grey: Tensor, visibility: Tensor) -> Tensor:
        """The logit."""
        planes = prepared(grey, visibility)
        seen = nn.functional.avg_pool2d(planes[:, 1:2], (4, 8)) ** 4
        logits: Tensor = self.verdict((self.texture(planes) * seen).sum(3) / (seen.sum(3) + 2))
        return logits[:, 0]


def wear_a_lens(scene: Scene, rng: Rng) -> None:
    """Of any print, and from faint to opaque."""
    clear = max(rng.uniform(0.5, 0.78), scene.pupil.radius / scene.iris.radius + 0.08)
    add_printed_lens(scene, rng, 0.15 + 0.75 * rng.random() ** 2, clear)


def main() -> None:
    """Run the command."""
    options = loop.arguments(__doc__, steps=12_000, batch=48, rate=4e-3)
    rng, bare, worn = np.random.default_rng(options.seed), [], []
    for _, image in captures(options.data, options.synthetic):
        bare += list(strips(image, rng))
        with suppress(NoIrisError):
            found = segment(image)
            for copy in (degrade.spoiled(image, found, wear_a_lens, rng) for _ in range(LENSES_EACH)):
                strip = unwrap(copy, segment(copy))
                worn.append(np.dstack([strip.grey, strip.visibility]))
    network, half = LensFinder(), options.batch // 2
    loop.load(network, options.start)
    wanted = loop.tensor([0] * half + [1] * half)

    def loss() -> Tensor:
        chosen = [pool[n] for pool in (bare, worn) for n in rng.integers(len(pool), size=half)]
        batch = [
            jittered(np.roll(strip[:, :: rng.choice([1, -1])], rng.integers(256), axis=1), rng) for strip in chosen
        ]
        with loop.half_precision():
            logits = network(*loop.tensor(batch).split(1, dim=1))
        return cross_entropy(logits.float(), wanted, BARE_WEIGHT - (BARE_WEIGHT - 1) * wanted)

    loop.optimise(network, loss, options)
    example = torch.rand(1, 1, *STRIP_SHAPE)
    loop.export(network, options.export / "lens.onnx", {"grey": 255 * example, "visibility": example})
    loop.write_hashes(options.export)


if __name__ == "__main__":
    main()
