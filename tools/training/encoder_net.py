"""The encoder: Gabor wavelets make the bits; a network only weights pixels and rates each bit."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeiris.iris.template import RINGS, ROWS
from edgeiris.iris.unwrap import STRIP_SHAPE

WAVELETS_PER_RING = ROWS // RINGS
REACH = 16  # No wavelet or network looks further round, so this much wrapping leaves no seam.


def wrapped(x: Tensor, columns: int) -> Tensor:
    """Pad by going round the circle."""
    return torch.cat([x[..., -columns:], x, x[..., :columns]], -1)


class RingLayer(nn.Module):
    """A convolution that can reach further round the circle than across it."""

    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int] = (1, 1), dilation: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, 3, stride, (1, dilation), (1, dilation), bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.norm(self.convolution(x)), inplace=True)


class Wavelets(nn.Module):
    """Sixteen Gabor wavelets, each with its own place, size, tilt and phase, and then their mirror images.

    So a mirrored eye gives the same code with its halves swapped and its columns reversed.
    """

    def __init__(self) -> None:
        super().__init__()
        rows = [
            (4 * ring + 2, math.log(wavelength), math.log(width), math.log(1.5), 0.45, 0.7)
            for wavelength, width in ((7, 2.4), (21, 3))
            for ring in range(RINGS)
        ]
        self.shapes = nn.Parameter(torch.tensor(rows))

    def forward(self, strip: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """From a wrapped strip: the responses, and the weight that each rests on."""
        row, log_wavelength, log_width, log_height, tilt, phase = self.shapes.T[:, :, None, None]
        x = torch.arange(-REACH, REACH + 1, device=strip.device)
        y = torch.arange(STRIP_SHAPE[0], device=strip.device)[:, None] - row
        envelopes = torch.exp(-((x / log_width.exp()) ** 2 + (y / log_height.exp()) ** 2) / 2)
        envelopes = envelopes / envelopes.sum((1, 2), True)
        waves = envelopes * torch.cos(2 * math.pi * x / log_wavelength.exp() + tilt * y - phase)
        kernels = torch.cat([waves, waves.flip(2), envelopes])

        # Each response is a weighted covariance with the wave, so a gap left by a lash leaves no mark.
        sums = functional.conv1d(torch.cat([strip * weights, weights])[:, 0], kernels, stride=2)
        signal, support = sums.reshape(2, -1, 3, 2 * RINGS, STRIP_SHAPE[1] // 2)
        responses = signal[:, :2] - support[:, :2] * signal[:, 2:] / (support[:, 2:] + 1e-3)
        shape = (RINGS, STRIP_SHAPE[1] // 2)
        return responses.reshape(-1, WAVELETS_PER_RING, *shape), support[:, 2].reshape(-1, 2, *shape)


def _local_mean(x: Tensor) -> Tensor:
    """Over 7 rows and 25 columns, as two matrix products, which are far quicker than pooling."""
    rows, columns = (torch.arange(size, device=x.device) for size in STRIP_SHAPE)
    across = ((rows[:, None] - rows).abs() <= 3) / 7
    around = ((columns[:, None] - columns + 12) % len(columns) <= 24) / 25
    return across @ x @ around


def prepared(grey: Tensor, visibility: Tensor) -> Tensor:
    """Texture less the lighting, visibility and depth, as three wrapped planes."""
    visible = (visibility > 0.5).float()
    with torch.autocast(grey.device.type, enabled=False):
        x = torch.log(grey + 8)
        x = x - _local_mean(x * visible) / (_local_mean(visible) + 1e-3)
    contrast = (x.abs() * visible).sum((2, 3), True) / (visible.sum((2, 3), True) + 1)
    x = (x / (1.5 * contrast + 1e-3)).clamp(-6, 6)
    depth = torch.linspace(-1, 1, STRIP_SHAPE[0], device=x.device)[:, None].expand_as(x)
    return wrapped(torch.cat([x, visible, depth], 1), REACH).contiguous(memory_format=torch.channels_last)


def usable_cells(visible: Tensor) -> Tensor:
    """Which of the code's cells are mostly iris, from a wrapped plane."""
    return (functional.avg_pool2d(visible[..., REACH:-REACH], (4, 2)) > 0.5).float()


def normalised(responses: Tensor, usable: Tensor) -> Tensor:
    """Each wavelet to unit power."""
    power = (responses * responses * usable).sum((2, 3), True) / (usable.sum((2, 3), True) + 1)
    return responses / (power + 1e-7).sqrt()


class Encoder(nn.Module):
    """Strips [n, 1, 32, 256] to responses and ratings [n, 4, 8, 128]. Their signs are the code and the mask."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Sequential(RingLayer(3, 16), RingLayer(16, 16, dilation=2))
        self.pixel_weight = nn.Conv2d(16, 1, 1)
        self.wavelets = Wavelets()
        self.far = nn.Sequential(
            RingLayer(16, 32, (2, 2)),
            RingLayer(32, 32, dilation=2),
            RingLayer(32, 48, (2, 1)),
            RingLayer(48, 48, dilation=3),
        )
        self.from_features = nn.Conv2d(48, 32, 1)
        self.from_responses = nn.Conv2d(WAVELETS_PER_RING + 2, 32, (3, 5), padding=(1, 0), bias=False)
        self.rate = nn.Conv2d(32, WAVELETS_PER_RING, 1)

    def forward(self, grey: Tensor, visibility: Tensor) -> tuple[Tensor, Tensor]:
        planes = prepared(grey, visibility)
        features = self.near(planes)
        weights = planes[:, 1:2] * torch.sigmoid(self.pixel_weight(features).float() + 2)
        with torch.autocast(grey.device.type, enabled=False):
            responses, support = self.wavelets(planes[:, :1], weights)

        usable = usable_cells(planes[:, 1:2])
        responses = normalised(responses, usable)
        strength = responses.abs()
        evidence = self.from_features(self.far(features))[..., REACH // 2 : -REACH // 2]
        evidence = evidence + self.from_responses(wrapped(torch.cat([strength, support], 1), 2))
        ratings = self.rate(evidence.relu()).float() + 4 * (strength - 0.25)
        return responses, ratings * usable - 30 * (1 - usable)
