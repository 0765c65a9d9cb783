"""Train the encoder on strips from the packaged segmenter, and export it as encoder.onnx.

New weights make a new encoder, whose templates do not compare with older ones. Run tools.calibrate next.
"""

import numpy as np
import torch
from torch import Tensor

from edgeiris.iris.matching import SHARED_BITS_PRIOR
from edgeiris.iris.unwrap import STRIP_SHAPE
from tools.training import loop
from tools.training.encoder_net import Encoder
from tools.training.separation import correlated, separation_losses
from tools.training.strips import Eyes

PER_EYE = 4


def scores(responses: Tensor, ratings: Tensor) -> Tensor:
    """Every pair's score at every rotation, [n, n, 128]: hard bits forwards, and soft ones backwards."""
    bits, kept = torch.tanh(2 * responses), torch.sigmoid(ratings)
    bits = bits + (responses.sign() - bits).detach()
    kept = kept + ((ratings > 0).float() - kept).detach()
    return correlated(bits * kept, bits * kept) / (correlated(kept, kept).clamp(min=0) + SHARED_BITS_PRIOR).sqrt()


def main() -> None:
    """Run the command."""
    options = loop.arguments(__doc__, steps=5000, batch=64, rate=2e-3)
    eyes, network = Eyes(options.data, options.synthetic, np.random.default_rng(options.seed)), Encoder()
    loop.load(network, options.start)
    owner = torch.arange(options.batch // PER_EYE * PER_EYE, device=loop.DEVICE) // PER_EYE

    def loss() -> Tensor:
        batch, _ = eyes.batch(options.batch // PER_EYE, PER_EYE)
        with loop.half_precision():
            responses, ratings = network(*loop.tensor(list(batch)).flatten(0, 1).split(1, dim=1))
        every, same = scores(responses, ratings), owner[:, None] == owner
        upper = torch.ones_like(same).triu(1)
        different = every[upper & ~same]
        spread = different.square().mean().sqrt()
        losses = separation_losses(every[upper & same] / spread, different / spread).reshape(len(batch), -1).mean(1)
        eyes.note(losses.detach().cpu().numpy())
        return losses.mean()

    shapes = network.wavelets.shapes
    others = [parameter for parameter in network.parameters() if parameter is not shapes]
    loop.optimise(network, loss, options, [{"params": others}, {"params": [shapes], "weight_decay": 0.0}])
    example = torch.rand(1, 1, *STRIP_SHAPE)
    loop.export(network, options.export / "encoder.onnx", {"grey": 255 * example, "visibility": example})
    loop.write_hashes(options.export)


if __name__ == "__main__":
    main()
