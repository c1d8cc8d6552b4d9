"""The guided filter (He, Sun and Tang, 2010), for drawing a coarse mask to a picture's edges."""

import torch
from torch import Tensor

from .filters import blur, resize

NOISE = 0.02  # differences of colour below this are not edges


def guided(mask: Tensor, guide: Tensor, sigma: float) -> Tensor:
    """`mask` as a locally linear function of the RGB `guide`. It may be smaller than the guide, and
    `sigma` is in its pixels; the result has the guide's size."""
    size = tuple(max(round(n / max(sigma / 1.5, 1)), 1) for n in mask.shape[-2:])
    colour = resize(guide, mask.shape[-2:])
    products = (colour[:, None] * torch.cat([colour, mask])).flatten(0, 1)
    means = blur(resize(torch.cat([colour, mask, products]), size), min(sigma, 1.5))
    mean, mean_mask = means[:3], means[3:4]
    moments = means[4:].unflatten(0, (3, 4)) - mean[:, None] * means[:4]
    a, b, c = moments[:, :3] + NOISE**2 * torch.eye(3, device=mask.device)[..., None, None]
    adjugate = torch.stack([torch.linalg.cross(u, v, dim=0) for u, v in ((b, c), (c, a), (a, b))])
    slope = (adjugate * moments[:, 3]).sum(1) / (a * adjugate[0]).sum(0)
    line = blur(torch.cat([slope, mean_mask - (slope * mean).sum(0, keepdim=True)]), min(sigma, 1.5))
    line = resize(line, guide.shape[-2:])
    return ((line[:3] * guide).sum(0, keepdim=True) + line[3:]).clamp_(0, 1)
