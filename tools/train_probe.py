"""Train the probe network against an encoder's stored codes, and export it as probe.onnx.

The encoder does not change, so every stored template stays as good as it was. Run tools.calibrate next.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from edgeiris.iris.matching import LAMP_HARMONICS
from edgeiris.iris.second_look import SHIFTS, WEIGHT_PRIOR
from edgeiris.iris.unwrap import STRIP_SHAPE
from tools.training import loop
from tools.training.encoder_net import Encoder
from tools.training.probe_net import Probe
from tools.training.separation import correlated, separation_losses
from tools.training.strips import Eyes

ENCODER = Path(__file__).with_name("checkpoints") / "encoder.pt"
PER_EYE = 3  # Probes, and as many stored codes.
PIGMENTED_SHARE = 0.06
UPRIGHT_WEIGHT = 20


def unlit(weights: Tensor) -> Tensor:
    """Without what a lamp would put there."""
    spectra = torch.fft.rfft(weights)
    return torch.fft.irfft(spectra * (torch.arange(spectra.shape[-1], device=weights.device) >= LAMP_HARMONICS))


def main() -> None:
    """Run the command."""
    options = loop.arguments(__doc__, steps=12_000, batch=72, rate=2e-3)
    eyes = Eyes(options.data, options.synthetic, np.random.default_rng(options.seed))
    encoder, network = Encoder(), Probe()
    loop.load(encoder.eval(), ENCODER)
    network.encoder.load_state_dict(encoder.state_dict())
    loop.load(network, options.start)
    count = max(2, options.batch // (2 * PER_EYE))  # Each needs a stranger.
    owner = torch.arange(count * PER_EYE, device=loop.DEVICE) // PER_EYE
    same = owner[:, None] == owner

    def loss() -> Tensor:
        batch, sources = eyes.batch(count, 2 * PER_EYE, PIGMENTED_SHARE)
        probes, stored = (half.flatten(0, 1).split(1, dim=1) for half in loop.tensor(list(batch)).chunk(2, 1))
        with loop.half_precision():
            with torch.no_grad():
                responses, ratings = encoder(*stored)
            weights, factors = network(*probes)
        kept = (ratings > 0).float()
        sums = correlated(unlit(weights), responses.sign() * kept)
        # The factors learn only to be true, so that they cannot be bent to flatter a score.
        fitted, variance = (
            correlated(squares, kept).clamp(min=0) + WEIGHT_PRIOR
            for squares in (weights.detach() ** 2 * factors, weights**2 * factors.detach())
        )
        misfit = (sums.detach() ** 2 / fitted + fitted.log())[~same].mean()
        every = sums / variance.sqrt()
        # As in the product, where each pair's own spread sets the scale.
        every = every / ((every.square().mean(-1) * ~same).sum(1) / (~same).sum(1) + 1e-3).sqrt()[:, None, None]
        apart = loop.tensor(list(sources[:, :PER_EYE, None] != sources[:, None, PER_EYE:])).flatten(1)
        # What one camera does to every eye shows when both are upright, so those rotations count many times over.
        strangers = torch.cat([every[~same], *[every[~same][:, [-1, 0, 1]]] * UPRIGHT_WEIGHT], 1)
        losses = separation_losses(every[same], strangers).reshape(count, -1)
        losses = (losses * apart).sum(1) / apart.sum(1).clamp(min=1)
        eyes.note(losses.detach().cpu().numpy())
        tidiness = (weights - unlit(weights)).square().mean() + (weights.square().mean() - 0.3) ** 2
        return losses.mean() + misfit + tidiness

    loop.optimise(network, loss, options, [{"params": list(network.parameters()), "weight_decay": 0.0}])
    network.shifts, example = SHIFTS, torch.rand(1, 1, *STRIP_SHAPE)
    loop.export(network, options.export / "probe.onnx", {"grey": 255 * example, "visibility": example})
    loop.write_hashes(options.export)


if __name__ == "__main__":
    main()
