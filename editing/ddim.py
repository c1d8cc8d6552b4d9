"""Diff-AE's diffusion process, and DDIM (Song et al., 2021) along it in either direction."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import torch
from torch import Tensor

from ..networks.diffae import Control, DiffAE
from .spectrum import corrected

T = 1000
ALPHAS = (1 - torch.linspace(1e-4, 0.02, T, dtype=torch.float64)).cumprod(0)
Denoiser = Callable[[Tensor, int], Tensor]
"""From a sample and its timestep to the clean picture that it suggests."""


def timesteps(steps: int) -> list[int]:
    """Rising from 0. They are Diff-AE's own wherever its stride gives exactly that many."""
    strided = list(range(0, T, math.ceil(T / steps)))
    return strided if len(strided) == steps else [index * T // steps for index in range(steps)]


@cache
@torch.inference_mode(False)
def _levels(device: torch.device) -> Tensor:
    return torch.stack([ALPHAS, 1 - ALPHAS]).sqrt().float()[..., None, None, None].to(device)


def levels(t: Tensor) -> tuple[Tensor, Tensor]:
    """The strengths of signal and of noise at `[B]` timesteps, each `[B, 1, 1, 1]`."""
    signal, spread = _levels(t.device)[:, t]
    return signal, spread


def noised(clean: Tensor, noise: Tensor, t: Tensor) -> Tensor:
    signal, spread = levels(t)
    return signal * clean + spread * noise


def cleaned(answer: Tensor, x: Tensor, t: Tensor, predicts: str) -> Tensor:
    """The pictures that a network's answer for `x` stands for."""
    signal, spread = levels(t)
    return (x - spread * answer) / signal if predicts == "noise" else corrected(answer, x, signal, spread)


def error(answer: Tensor, clean: Tensor, noise: Tensor, t: Tensor, predicts: str) -> Tensor:
    """What training squares. A picture's error is weighed as a velocity's is (Salimans and Ho, 2022)."""
    if predicts == "noise":
        return answer - noise
    return (cleaned(answer, noised(clean, noise, t), t, predicts) - clean) / levels(t)[1]


def denoise(network: DiffAE, x: Tensor, t: int, z: Tensor, control: Control | None = None) -> Tensor:
    """The network works in the code's precision, and the process in float32."""
    at = torch.full((len(x),), t, device=x.device)
    return cleaned(network(x.to(z.dtype), at, z, control).float(), x, at, network.config.predicts)


def step(x: Tensor, clean: Tensor, alpha: float, next_alpha: float) -> Tensor:
    noise = (x - math.sqrt(alpha) * clean) / math.sqrt(1 - alpha)
    return math.sqrt(next_alpha) * clean + math.sqrt(1 - next_alpha) * noise


def walk(denoiser: Denoiser, x: Tensor, times: Sequence[int], end: float) -> Iterator[tuple[Tensor, Tensor]]:
    """The sample after each of `times`, with the clean picture that led to it. `end` is the last alpha."""
    alphas = [*ALPHAS[list(times)].tolist(), end]
    for index, t in enumerate(times):
        clean = denoiser(x, t).clamp(-1, 1)
        x = step(x, clean, alphas[index], alphas[index + 1])
        yield x, clean


def decode(denoiser: Denoiser, x: Tensor, times: Sequence[int]) -> Iterator[tuple[Tensor, Tensor]]:
    """From the sample at the last of the rising `times` to a picture."""
    return walk(denoiser, x, times[::-1], 1.0)


def invert(denoiser: Denoiser, picture: Tensor, times: Sequence[int]) -> Iterator[tuple[Tensor, Tensor]]:
    """From a picture to the noise that decodes to it."""
    return walk(denoiser, picture, times, 0.0)
