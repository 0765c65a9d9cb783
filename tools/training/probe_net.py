"""The probe network: from a fresh capture, how much to expect each bit of a stored code of the same eye."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from edgeiris.iris.second_look import shifted_depths
from edgeiris.iris.template import RINGS, ROWS
from edgeiris.iris.unwrap import STRIP_SHAPE
from tools.training.encoder_net import (
    REACH,
    WAVELETS_PER_RING,
    Encoder,
    RingLayer,
    normalised,
    prepared,
    usable_cells,
    wrapped,
)

EXTRA = 4  # Filters to each ring, beside the encoder's wavelets.


def _zeroed(layer: nn.Module) -> nn.Module:
    """So that training starts from what the encoder does."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _resampling(shifts: Sequence[float], rows: int) -> Tensor:
    """[shift, new row, old row]: linear interpolation, as a matrix."""
    depths = (torch.arange(rows).numpy() + 0.5) / rows
    places = torch.stack([torch.from_numpy(shifted_depths(depths, shift) * rows - 0.5) for shift in shifts]).float()
    return (1 - (places[..., None].clamp(min=0) - torch.arange(rows)).abs()).relu()


class Probe(nn.Module):
    """Strips [n, 1, 32, 256] to weights and factors [n * shifts, 4, 8, 128]. The costly part runs once for all shifts.

    A weight's square times its factor is the variance that it adds against a stranger.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.middle = nn.Sequential(RingLayer(16, 16), RingLayer(16, 16, dilation=3))
        self.to_features = _zeroed(nn.Conv2d(16, 16, 1))
        self.cleaning = _zeroed(nn.Conv2d(16, 2, 1))
        self.filters = nn.Conv2d(1, EXTRA, (8, 17), (4, 2), (2, 0), bias=False)
        self.from_signs = nn.Conv2d(WAVELETS_PER_RING + EXTRA, 24, (3, 5), padding=(1, 0), bias=False)
        self.gate = nn.Conv2d(32, 24, 1)
        self.from_gated = _zeroed(nn.Conv2d(24, WAVELETS_PER_RING, 1, bias=False))
        self.mixing = _zeroed(nn.Conv1d(ROWS, ROWS, 9, bias=False))
        self.variance = _zeroed(nn.Conv2d(32, WAVELETS_PER_RING, 1))
        self.row_variance = nn.Parameter(torch.zeros(WAVELETS_PER_RING, RINGS, 1))
        self.ring_bias = nn.Parameter(torch.zeros(WAVELETS_PER_RING, RINGS, 1))
        self.sharpness = nn.Parameter(torch.tensor([4.0, 1.0]))
        self.shifts: Sequence[float] = (0,)

    def forward(self, grey: Tensor, visibility: Tensor) -> tuple[Tensor, Tensor]:
        encoder, planes = self.encoder, prepared(grey, visibility)
        near = encoder.near(planes)
        middle = self.middle(near)
        trust, texture = self.cleaning(middle).float().split(1, 1)
        weights = planes[:, 1:2] * torch.sigmoid(encoder.pixel_weight(near).float() + 2 + trust)
        context = encoder.from_features(encoder.far(near + self.to_features(middle)))[..., REACH // 2 : -REACH // 2]
        with torch.autocast(grey.device.type, enabled=False):
            maps = self._shifted(torch.cat([planes[:, :1] + texture, weights, planes[:, 1:2]], 1), STRIP_SHAPE[0])
            context = self._shifted(context.float(), RINGS)
            texture, weights, visible = maps.split(1, 1)
            responses, support = encoder.wavelets(texture, weights)
            extra = self.filters((texture * weights)[..., REACH // 2 : -REACH // 2])
        usable = usable_cells(visible)
        responses, extra = normalised(responses, usable), normalised(extra, usable)
        evidence = (context + encoder.from_responses(wrapped(torch.cat([responses.abs(), support], 1), 2))).relu()
        ratings = encoder.rate(evidence).float() + 4 * (responses.abs() - 0.25) + self.ring_bias
        expected = torch.tanh(self.sharpness[0] * responses) * torch.sigmoid(self.sharpness[1] * ratings)
        signs = torch.tanh(self.from_signs(wrapped(torch.cat([expected, torch.tanh(extra)], 1), 2)))
        expected = (expected + self.from_gated(signs * torch.sigmoid(self.gate(evidence))).float()) * usable
        mixed: Tensor = self.mixing(wrapped(expected.flatten(1, 2), 4)).float()
        expected = expected + mixed.reshape(expected.shape)
        # Neighbouring bits are not independent, so the variance is not simply the weight squared.
        scale = torch.exp(self.variance(evidence.detach()).float() + self.row_variance)
        return expected, scale

    def _shifted(self, x: Tensor, rows: int) -> Tensor:
        if tuple(self.shifts) == (0,):
            return x
        return (_resampling(self.shifts, rows).to(x.device)[:, None] @ x[:, None]).flatten(0, 1)
