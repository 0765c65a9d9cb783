"""Scoring every pair of a batch at every rotation, and the loss that pulls true pairs clear of strangers."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from edgeiris.iris.matching import PEAK_GAIN


def correlated(a: Tensor, b: Tensor) -> Tensor:
    """[n, wavelet, ring, column] twice, to [n, n, rotation]."""
    one, other = (torch.fft.rfft(x.flatten(1, 2)).permute(2, 0, 1).contiguous() for x in (a, b))
    pairs: Tensor = torch.fft.irfft((one @ other.mH).permute(1, 2, 0))
    return pairs


def separation_losses(genuine: Tensor, different: Tensor) -> Tensor:
    """How far each same-eye curve's peak is from clearing the different-eye curves, which have unit spread."""
    best = genuine.argmax(-1, keepdim=True)
    before, peak, after = (genuine.gather(-1, (best + n) % genuine.shape[-1])[..., 0] for n in (-1, 0, 1))
    peak = peak + PEAK_GAIN * (before - after).abs()
    tail = (torch.logsumexp(2 * different.flatten(), 0) - math.log(different.numel())) / 2
    return functional.softplus((3 * tail + 4.5 - peak) / 1.5) + 0.02 * (25 - peak).relu()
