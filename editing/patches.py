"""Masking patches of the semantic encoder's input (DisControlFace, sections 4.3 and 7.4)."""

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

GRID = 16  # patches to a side: the paper's 16 pixels at 256


def touched(mask: Tensor) -> Tensor:
    """`[1, GRID, GRID]`: the patches that a `[1, S, S]` mask reaches."""
    return F.adaptive_max_pool2d(mask, GRID) > 0.5


def random_patches(ratio: float, generator: Generator, among: Tensor | None = None) -> Tensor:
    """`[1, GRID, GRID]`, true for `ratio` of all patches, or of those that are true in `among`."""
    free = torch.arange(GRID**2) if among is None else among.flatten().nonzero()[:, 0]
    chosen = free[torch.randperm(len(free), generator=generator)[: round(ratio * len(free))]]
    return torch.zeros(GRID**2, dtype=torch.bool).index_fill(0, chosen, True).view(1, GRID, GRID)


def hidden(picture: Tensor, patches: Tensor) -> Tensor:
    """The picture, in -1..1, with those patches grey."""
    side = picture.shape[-1] // GRID
    return picture.masked_fill(patches.repeat_interleave(side, -1).repeat_interleave(side, -2), 0)
