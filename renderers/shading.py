"""Lambertian shading under second-order spherical-harmonic light (Ramamoorthi and Hanrahan, 2001).

A light is `[9, 3]`: coefficients of irradiance per colour, in camera axes (x right, y down, z away),
on the unnormalised basis of `harmonics`. Even white light of strength 1 is 1 in the first row.
"""

import cmath

import torch
import torch.nn.functional as F
from torch import Tensor

from .filters import smoothstep
from .frames import pixel_grid
from .resample import sample

SHADOW_STEPS = 12


def harmonics(normals: Tensor) -> Tensor:
    """`[3, ...]` unit normals as `[9, ...]` basis values."""
    x, y, z = normals
    return torch.stack([torch.ones_like(x), x, y, z, x * y, x * z, y * z, x * x - y * y, 3 * z * z - 1])


def shade(normals: Tensor, light: Tensor) -> Tensor:
    """Irradiance, `[3, ...]`."""
    return torch.tensordot(light.T, harmonics(normals), 1)


def even_light() -> Tensor:
    return torch.cat([torch.ones(1, 3), torch.zeros(8, 3)])


def rolled(light: Tensor, angle: float) -> Tensor:
    """Turned clockwise about the camera's axis."""
    turned = light.clone()
    for cosine, sine, order, scale in ((1, 2, 1, 1), (5, 6, 1, 1), (7, 4, 2, 2)):
        pair = torch.complex(light[cosine], light[sine] / scale) * cmath.exp(1j * order * angle)
        turned[cosine], turned[sine] = pair.real, scale * pair.imag
    return turned


def lamp(direction: Tensor, softness: float = 0.0) -> Tensor:
    """A white lamp in a unit `direction`. Hard, it shades as max(0, n·d); soft, as (1 + n·d) / 2."""
    norms = torch.tensor([1, 1, 1, 1, 3, 3, 3, 3 / 4, 1 / 4])  # the addition theorem, on this basis
    bands = torch.tensor([(1 + softness) / 4] + [1 / 2] * 3 + [5 / 16 * (1 - softness)] * 5)
    return (harmonics(direction) * norms * bands)[:, None].expand(9, 3)


def gloss(normals: Tensor, towards: Tensor) -> Tensor:
    """`[1, H, W]`: skin's highlight, in two lobes, from a lamp as strong as `towards` is long."""
    halfway = F.normalize(F.normalize(towards, dim=0) + torch.tensor([0, 0, -1.0]), dim=0)
    off = torch.tensordot(halfway, normals, 1)[None] - 1
    return towards.norm().clamp(max=1) * (0.8 * (45 * off).exp() + 0.2 * (12 * off).exp())


def cast_shadow(depth: Tensor, direction: Tensor, reach: float) -> Tensor:
    """1 where a `[1, H, W]` depth map hides a pixel from a light in `direction`, softening with distance.

    `depth` and `reach`, the longest shadow, are in pixels.
    """
    grid, shadow = pixel_grid(depth.shape[1], depth.shape[2], depth.device), torch.zeros_like(depth)
    for distance in torch.linspace(reach / SHADOW_STEPS, reach, SHADOW_STEPS).tolist():
        buried = depth + distance * direction[2] - sample(depth, grid + distance * direction[:2])
        shadow = torch.maximum(shadow, smoothstep(buried / distance, -0.12, 0.3))
    return shadow
