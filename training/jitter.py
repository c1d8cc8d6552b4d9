"""Cheap changes to small aligned faces. Each is `[4, S, S]` in 0..1: the picture, and a mask of the head."""

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from ..renderers.filters import blur
from .chance import happens


def _field(channels: int, cells: int, size: int, chance: Generator) -> Tensor:
    noise = torch.randn(1, channels, cells, cells, generator=chance)
    return F.interpolate(noise, size, mode="bicubic", align_corners=True)[0]


def moved(faces: Tensor, slip: float, bend: float, chance: Generator, mirrors: bool = True) -> Tensor:
    """A batch, all misaligned, bent and perhaps mirrored alike. `slip` and `bend` are shares of the side."""
    size, mirror = faces.shape[-1], torch.tensor([-1.0, 1])
    grow, turn, x, y = (2 * slip * torch.randn(4, generator=chance)).tolist()
    matrix = torch.tensor([[[1 + grow, -turn, x], [turn, 1 + grow, y]]])
    grid = F.affine_grid(matrix, [1, 1, size, size], align_corners=False)
    if bend:  # nearly the same on both sides, as another person's face would be
        flow = (_field(2, 5, size, chance) + 0.5 * _field(2, 10, size, chance)).permute(1, 2, 0)
        grid = grid + 2 * bend * (flow + 0.8 * flow.flip(1) * mirror)
    grid = grid * mirror if mirrors and happens(0.5, chance) else grid
    return F.grid_sample(faces, grid.expand(len(faces), -1, -1, -1), "bicubic", "border", False).clamp(0, 1)


def tinted(face: Tensor, amount: float, chance: Generator) -> Tensor:
    """Another exposure, contrast, saturation and white balance."""
    exposure, gamma, saturation, *balance = (amount * torch.randn(6, generator=chance)).tolist()
    picture = face[:3].mean(0).lerp(face[:3], 1 + 1.5 * saturation).clamp(0, 1) ** (2.0 ** (1.5 * gamma))
    gain = (1.5 * exposure + 0.35 * torch.tensor(balance)).exp()[:, None, None]
    return torch.cat([(picture * gain).clamp(0, 1), face[3:]])


def side_lit(face: Tensor, amount: float, chance: Generator) -> Tensor:
    gain = (amount * _field(1, 3, face.shape[-1], chance)).exp()
    return torch.cat([(face[:3] * gain).clamp(0, 1), face[3:]])


def staged(face: Tensor, chance: Generator) -> Tensor:
    """At times, before a plain wall: the training faces stand before few."""
    if not happens(0.3, chance):
        return face
    wall = torch.rand((), generator=chance).sqrt() + 0.06 * torch.randn(3, 1, 1, generator=chance)
    near = (2 * blur(face[3:], face.shape[-1] / 48)).clamp(0, 1)
    return torch.cat([wall.clamp(0, 1).lerp(face[:3], near), face[3:]])


def softened(face: Tensor, chance: Generator) -> Tensor:
    """At times, as blurred as a small generator draws."""
    sigma = 0.3 + 0.8 * float(torch.rand((), generator=chance))
    return blur(face, sigma) if happens(0.4, chance) else face
