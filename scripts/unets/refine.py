"""Moving coarse beliefs onto a picture's own edges."""

import torch
import torch.nn.functional as F
from pictures import SIZE
from torch import Tensor

REACH = 12
OFFSETS = [(y * d, x * d) for d in (1, 2, 4, 7, REACH) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]


def neighbours(layer: Tensor) -> list[Tensor]:
    padded = F.pad(layer, [REACH] * 4, mode="replicate")
    return [padded[..., REACH + y : REACH + y + SIZE, REACH + x : REACH + x + SIZE] for y, x in OFFSETS]


def affinities(pictures: Tensor) -> Tensor:
    """How alike each pixel's neighbours are. Hue counts for more than brightness, which shadows change."""
    red, green, blue = (pictures + 0.06).log().unbind(1)
    colour = torch.stack([(red + green + blue) / 3, (red - green) * 3, (green - blue) * 2], 1)
    distances = torch.stack([(colour - other).square().sum(1, keepdim=True) for other in neighbours(colour)])
    return (-distances / (0.2 * distances.mean(0) + 1e-3)).softmax(0)


def mend(coarse: Tensor) -> Tensor:
    """Fills specks of background inside the person: DINOv2 keeps global notes in a few patches."""
    stray = (coarse[:, :1] > 0.3) & (F.avg_pool2d(coarse[:, :1], 7, 1, 3, count_include_pad=False) < 0.25)
    around = F.avg_pool2d(coarse * ~stray, 5, 1, 2) + 1e-4 * coarse
    return torch.where(stray, F.normalize(around, p=1, dim=1), coarse)


def refine(pictures: Tensor, logits: Tensor) -> Tensor:
    """Mean-field steps of a local conditional random field, from `[B, K, grid, grid]` logits."""
    prior = (F.interpolate(mend(logits.softmax(1)), SIZE, mode="bilinear") + 2e-3).log()
    weights, belief = affinities(pictures), prior.softmax(1)
    for _ in range(6):
        votes = torch.zeros_like(belief)
        for weight, other in zip(weights, neighbours(belief), strict=True):
            votes.addcmul_(weight, other)
        belief = (0.8 * prior + 5 * votes).softmax(1)
    return belief
