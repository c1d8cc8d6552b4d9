"""A small U-Net that tells skin, hair, what is worn and glasses from the background."""

from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CLASSES = ("background", "skin", "hair", "wear", "glasses")
COVERS = ("clear", "hair", "thing")  # what a second such network sees in front of a face


@dataclass(frozen=True)
class ParserConfig:
    """Channels and residual blocks at each level, from half the picture's size downwards."""

    widths: tuple[int, ...] = (24, 40, 64, 96, 112)
    depths: tuple[int, ...] = (0, 1, 1, 2, 2)
    classes: int = len(CLASSES)


def _conv(before: int, after: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _conv(width, width), _conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.second(F.relu(self.first(x))))


class Merge(nn.Module):
    """Adds a coarse level to the finer one above it."""

    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        self.narrow, self.mix = _conv(coarse, fine, 1), _conv(fine, fine)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        enlarged = F.interpolate(self.narrow(coarse), scale_factor=2.0, mode="bilinear")
        return F.relu(self.mix(F.relu(fine + enlarged)))


class Parser(nn.Module):
    """`[B, 3, H, W]` RGB in 0..1 to `[B, 5, H, W]` logits, in the order of `CLASSES`.

    Any size runs. The shipped weights expect an upright face whose eye span is about 71 pixels.
    """

    def __init__(self, config: ParserConfig, inputs: int = 3) -> None:
        super().__init__()
        self.config = config
        self.down = nn.ModuleList(
            nn.Sequential(_conv(before, after, 3, 2), nn.ReLU(), *(Residual(after) for _ in range(depth)))
            for (before, after), depth in zip(pairwise((inputs, *config.widths)), config.depths, strict=True)
        )
        self.up = nn.ModuleList(Merge(fine, coarse) for fine, coarse in pairwise(config.widths))
        self.head = nn.Sequential(_conv(config.widths[0], 4 * config.classes), nn.PixelShuffle(2))

    def forward(self, picture: Tensor) -> Tensor:
        height, width = picture.shape[-2:]
        stride = 2 ** len(self.down)
        x = F.pad(picture * 2 - 1, (0, -width % stride, 0, -height % stride), mode="replicate")
        x = x.contiguous(memory_format=torch.channels_last)
        levels = []
        for stage in self.down:
            x = stage(x)
            levels.append(x)
        for merge, fine in zip(self.up[::-1], levels[-2::-1], strict=True):
            x = merge(fine, x)
        return self.head(x)[..., :height, :width].contiguous()
