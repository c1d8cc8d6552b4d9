"""Random numbers, colours and fields for a batch, shaped to broadcast over `[B, C, H, W]`."""

import math

import torch
import torch.nn.functional as F
from pictures import SIZE
from torch import Tensor


def luminance(picture: Tensor) -> Tensor:
    return 0.3 * picture[:, :1] + 0.59 * picture[:, 1:2] + 0.11 * picture[:, 2:3]


def step(distance: Tensor, width: Tensor | float = 0.016) -> Tensor:
    """0 where `distance` is negative and 1 where positive. The default ramp is a pixel, in eye spans."""
    return (distance / width + 0.5).clamp(0, 1)


def mean_over(picture: Tensor, mask: Tensor) -> Tensor:
    return ((picture * mask).sum((2, 3), keepdim=True) + 0.2) / (mask.sum((2, 3), keepdim=True) + 1)


def soften(layer: Tensor, radius: int) -> Tensor:
    """A box blur. Sums of shifted copies are several times quicker on a CPU than pooling."""
    layer = F.pad(layer, (radius,) * 4, mode="replicate")
    for axis in (-2, -1):
        length = layer.shape[axis] - 2 * radius
        layer = sum(
            (layer.narrow(axis, k + 1, length) for k in range(2 * radius)), layer.narrow(axis, 0, length)
        )
    return layer / (2 * radius + 1) ** 2


class Chance:
    def __init__(self, batch: int, device: torch.device, size: int = SIZE) -> None:
        self.batch, self.device, self.size = batch, device, size
        line = torch.linspace(-1, 1, size, device=device)
        self.x, self.y = line.view(1, 1, 1, -1), line.view(1, 1, -1, 1)

    def between(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(self.batch, channels, 1, 1, device=self.device).uniform_(low, high)

    def factor(self, low: float, high: float, channels: int = 1) -> Tensor:
        return self.between(math.log(low), math.log(high), channels).exp()

    def coin(self, probability: float) -> Tensor:
        return torch.empty(self.batch, 1, 1, 1, device=self.device).bernoulli_(probability)

    def noise(self, rows: int, columns: int | None = None, channels: int = 1) -> Tensor:
        """A smooth field of about unit variance."""
        coarse = torch.randn(self.batch, channels, rows, columns or rows, device=self.device)
        return F.interpolate(coarse, self.size, mode="bilinear") * 1.4

    def ramp(self) -> Tensor:
        """From about -1 to 1 across the picture, in any direction."""
        angle = self.between(0, 2 * math.pi)
        return self.x * angle.cos() + self.y * angle.sin()

    def streaks(self, along: Tensor, across: Tensor) -> Tensor:
        """Noise that changes 64 times in a unit of `across`, and 3 times in a unit of `along`."""
        table = torch.randn(self.batch, 1, 12, 256, device=self.device)
        grid = torch.cat(torch.broadcast_tensors(across, along), 1).permute(0, 2, 3, 1) / 2
        return F.grid_sample(table, grid, padding_mode="reflection", align_corners=False) * 1.4

    def colour(self) -> Tensor:
        """Mostly muted, often near black or white."""
        grey = self.between(-0.1, 1.1).clamp(0.03, 0.97)
        return grey.lerp(self.between(0, 1, 3), self.between(-0.3, 1).clamp(min=0) ** 1.5)

    def warm(self, low: float, high: float) -> Tensor:
        """Between grey and the hues of skin, wood and blond hair, with red from `low` to `high`."""
        red, depth = self.between(low, high), self.between(0, 0.6)
        return torch.cat([red, red * (1 - depth * self.between(0.35, 0.7)), red * (1 - depth)], 1)
