"""StyleGAN2's layers (Karras et al., 2020). Weights are stored with unit spread and scaled when run."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SMALLEST = 4  # the side of the generator's first map and of the discriminator's last
EPSILON = 1e-8


def activate(x: Tensor) -> Tensor:
    """In place."""
    return F.leaky_relu_(x.mul_(math.sqrt(2)), 0.2)


def equalised(weight: Tensor) -> Tensor:
    return weight / math.sqrt(weight[0].numel())


def binomial(total: float) -> Tensor:
    """The 4 by 4 kernel of every blur, summing to `total`."""
    taps = (1, 3, 3, 1)
    return torch.tensor([[total * row * column / 64 for column in taps] for row in taps])


def first_weights(*shape: int, rate: float = 1.0) -> Tensor:
    """Weights are loaded on the meta device, where any arithmetic costs seconds of imports."""
    empty = torch.empty(shape)
    return empty if empty.is_meta else empty.normal_() / rate


class Linear(nn.Module):
    """`rate` scales how fast it learns."""

    def __init__(
        self, inputs: int, outputs: int, bias: float = 0.0, rate: float = 1.0, activated: bool = False
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(first_weights(outputs, inputs, rate=rate))
        self.bias = nn.Parameter(torch.full([outputs], bias / rate))
        self.rate, self.activated = rate, activated

    def forward(self, x: Tensor) -> Tensor:
        h = self.rate * F.linear(x, equalised(self.weight), self.bias)
        return activate(h) if self.activated else h


class Conv(nn.Module):
    """Without a bias. With a stride it has no padding, which is left to the blur before it."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(first_weights(outputs, inputs, kernel, kernel))
        self.stride, self.padding = stride, kernel // 2 if stride == 1 else 0

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, equalised(self.weight), None, self.stride, self.padding)


class Activation(nn.Module):
    """It holds the bias of the convolution before it, and works in place."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return activate(x.add_(self.bias[:, None, None]))


class Blur(nn.Module):
    kernel: Tensor

    def __init__(self, padding: int, total: float = 1.0) -> None:
        super().__init__()
        self.register_buffer("kernel", binomial(total))
        self.padding = padding

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.kernel.expand(x.shape[1], 1, -1, -1), padding=self.padding, groups=x.shape[1])


class Enlarge(nn.Module):
    """Doubles a picture: zeros between its pixels, then the blur."""

    kernel: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("kernel", binomial(4))

    def forward(self, rgb: Tensor) -> Tensor:
        return F.conv_transpose2d(rgb, self.kernel.expand(3, 1, -1, -1), stride=2, padding=1, groups=3)
