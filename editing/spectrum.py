"""What a picture's spectrum alone says of it under noise, which a narrow network then need not learn."""

import math
from functools import lru_cache

import torch
from torch import Tensor

from ..networks.precision import unmixed

# Stored weights were trained with these numbers. Other ones would need a new value of `predicts`.
COLOURS = (1.0, 0.05, 0.01)  # the variance of brightness, and of two opponent colours
FALL, UNIT = 3.5, 11  # in faces it falls by that power of the frequency; at 64 px, half is 1 at this one
MOST = 0.5  # the most variance that a network's guess is taken to leave in doubt
ROUGH = 4e-3  # the variance of its slips, which drown whatever is fainter


def _cosines(count: int) -> Tensor:
    """The orthonormal DCT, with a frequency to a row."""
    waves = (math.pi / count * torch.arange(count)[:, None] * (torch.arange(count) + 0.5)).cos()
    return waves / waves.norm(dim=1, keepdim=True)


@lru_cache(maxsize=4)
@torch.inference_mode(False)
def _bases(size: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    frequency = torch.arange(size).float().hypot(torch.arange(size).float()[:, None])
    natural = torch.tensor(COLOURS)[:, None, None] * (size / 64) ** 2 * (UNIT / frequency) ** FALL
    doubt = 1 / (1 / MOST + 1 / natural)
    return _cosines(3).to(device), _cosines(size).to(device), doubt.to(device)


def corrected(guess: Tensor, x: Tensor, signal: Tensor, spread: Tensor) -> Tensor:
    """A guess at `[B, 3, S, S]` pictures, plus the Wiener estimate of what it missed in their samples `x`."""
    colours, waves, doubt = _bases(x.shape[-1], x.device)
    with unmixed(x):
        guessed, seen = torch.einsum("kc,nbchw->nbkhw", colours, waves @ torch.stack([guess, x]) @ waves.T)
        guessed = guessed * doubt / (doubt + ROUGH)
        best = guessed + signal * doubt / (signal**2 * doubt + spread**2) * (seen - signal * guessed)
        return waves.T @ torch.einsum("kc,bkhw->bchw", colours, best) @ waves
