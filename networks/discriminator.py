"""StyleGAN2's discriminator (Karras et al., 2020). Its names are the official checkpoint's keys."""

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from .equalised import EPSILON, SMALLEST, Activation, Blur, Conv, Linear

GROUP = 4


@dataclass(frozen=True)
class DiscriminatorConfig:
    """The 256 px model by default."""

    widths: tuple[int, ...] = (512, 512, 512, 512, 512, 256, 128)  # at 4 px, 8 px and so on

    @property
    def size(self) -> int:
        return SMALLEST << len(self.widths) - 1


def deviation(features: Tensor) -> Tensor:
    """`[B]`: how much each picture's group varies. Groups are strided, and as large as divides the batch."""
    group = max(size for size in range(1, GROUP + 1) if len(features) % size == 0)
    variance = features.unflatten(0, (group, -1)).var(0, correction=0)
    return (variance + EPSILON).sqrt().mean((1, 2, 3)).repeat(group)


def _layer(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(Conv(inputs, outputs, kernel), Activation(outputs))


class Halving(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = _layer(inputs, inputs, 3)
        self.conv2 = nn.Sequential(Blur(2), Conv(inputs, outputs, 3, stride=2), Activation(outputs))
        self.skip = nn.Sequential(Blur(1), Conv(inputs, outputs, 1, stride=2))

    def forward(self, x: Tensor) -> Tensor:
        return (self.conv2(self.conv1(x)) + self.skip(x)) / math.sqrt(2)


class Discriminator(nn.Module):
    def __init__(self, config: DiscriminatorConfig) -> None:
        super().__init__()
        self.config, widths, last = config, config.widths[::-1], config.widths[0]
        self.convs = nn.Sequential(_layer(3, widths[0], 1), *(Halving(*pair) for pair in pairwise(widths)))
        self.final_conv = _layer(last + 1, last, 3)
        self.final_linear = nn.Sequential(Linear(last * SMALLEST**2, last, activated=True), Linear(last, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        """`[B, 3, S, S]` in -1..1 to `[B, 1]` logits. Each depends on the others in its group."""
        h = self.convs(pictures)
        varied = deviation(h).view(-1, 1, 1, 1).expand_as(h[:, :1])
        return self.final_linear(self.final_conv(torch.cat([h, varied], 1)).flatten(1))
