"""StyleGAN2's generator (Karras et al., 2020). Its names are the official checkpoint's keys."""

from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .bounds import check_config, within
from .equalised import EPSILON, SMALLEST, Activation, Blur, Conv, Enlarge, Linear, equalised, first_weights

CANVAS = 2 * SMALLEST


@dataclass(frozen=True)
class GeneratorConfig:
    """The official 1024 px model by default."""

    widths: tuple[int, ...] = (512, 512, 512, 512, 512, 256, 128, 64, 32)  # at 4 px, 8 px and so on
    latent: int = 512
    mapping: int = 8  # layers from z to w
    # Each row of W+ is also a channel of an 8 px map, which is added to that level. A small generator learns
    # in minutes so, where styles alone would take days on a CPU.
    painted: bool = False

    def __post_init__(self) -> None:
        checks = {
            "widths": within([len(self.widths)], 2, 9)
            and all(
                within([width], 1, min(2**15 // (SMALLEST << n), 512)) for n, width in enumerate(self.widths)
            ),
            "latent": within([self.latent], 1, 1024),
            "mapping": within([self.mapping], 0, 16),
            "painted": not self.painted or self.latent == CANVAS**2,
        }
        check_config(self, "A generator", checks)

    @property
    def rows(self) -> int:
        """Of W+."""
        return 2 * len(self.widths)


class Modulated(nn.Module):
    """A style scales the activations, so that one convolution serves the whole batch. For a single large
    picture the weights are fewer, and it scales those."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, latent: int, demodulated: bool, doubles: bool = False
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(first_weights(outputs, inputs, kernel, kernel))
        self.modulation, self.demodulated = Linear(latent, inputs, bias=1.0), demodulated
        self.blur = Blur(1, total=4) if doubles else None

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        weight, style, scale = equalised(self.weight), self.modulation(w), w.new_ones(1, 1)
        if self.demodulated:
            scale = (style.square() @ weight.square().sum((2, 3)).T + EPSILON).rsqrt()
        if len(w) == 1 and weight.numel() < x.numel() and not style.requires_grad:
            return self._convolved(x, weight * (scale.T * style)[..., None, None])
        return self._convolved(x * style[..., None, None], weight) * scale[..., None, None]

    def _convolved(self, x: Tensor, weight: Tensor) -> Tensor:
        if self.blur is None:
            return F.conv2d(x, weight, padding=weight.shape[-1] // 2)
        x = x.contiguous(memory_format=torch.channels_last)
        return self.blur(F.conv_transpose2d(x, weight.transpose(0, 1), stride=2))


class Styled(nn.Module):
    def __init__(self, inputs: int, outputs: int, latent: int, doubles: bool = False) -> None:
        super().__init__()
        self.conv = Modulated(inputs, outputs, 3, latent, demodulated=True, doubles=doubles)
        self.noise, self.activate = nn.ParameterDict({"weight": torch.zeros(1)}), Activation(outputs)

    def forward(self, x: Tensor, w: Tensor, noise: Tensor) -> Tensor:
        return self.activate(self.conv(x, w).add_(self.noise["weight"] * noise))


class ToRGB(nn.Module):
    """Adds a level's colours to the picture so far, which the first level lacks."""

    def __init__(self, width: int, latent: int, first: bool = False) -> None:
        super().__init__()
        self.conv = Modulated(width, 3, 1, latent, demodulated=False)
        self.bias, self.upsample = nn.Parameter(torch.zeros(1, 3, 1, 1)), None if first else Enlarge()

    def forward(self, x: Tensor, w: Tensor, coarser: Tensor | None = None) -> Tensor:
        rgb = self.conv(x, w) + self.bias
        return rgb if self.upsample is None else rgb + self.upsample(coarser)


class PixelNorm(nn.Module):
    def forward(self, z: Tensor) -> Tensor:
        return z * (z.square().mean(1, keepdim=True) + EPSILON).rsqrt()


class Generator(nn.Module):
    """`style` maps `[B, latent]` noise to a row of W+."""

    precisions = (torch.float32, torch.bfloat16)  # float16 may not hold its unnormalised activations

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        self.config, first, latent = config, config.widths[0], config.latent
        mapping = (Linear(latent, latent, rate=0.01, activated=True) for _ in range(config.mapping))
        self.style = nn.Sequential(PixelNorm(), *mapping)
        self.input = nn.ParameterDict({"input": first_weights(1, first, SMALLEST, SMALLEST)})
        self.paint = Conv(config.rows, config.widths[1], 3) if config.painted else None
        self.conv1, self.to_rgb1 = Styled(first, first, latent), ToRGB(first, latent, first=True)
        self.convs, self.to_rgbs, self.noises = nn.ModuleList(), nn.ModuleList(), nn.Module()
        for inputs, outputs in pairwise(config.widths):
            self.convs += [Styled(inputs, outputs, latent, doubles=True), Styled(outputs, outputs, latent)]
            self.to_rgbs.append(ToRGB(outputs, latent))
        for layer in range(config.rows - 1):
            side = SMALLEST << (layer + 1) // 2
            self.noises.register_buffer(f"noise_{layer}", first_weights(1, 1, side, side))

    def forward(self, w: Tensor) -> Tensor:
        """`[B, rows, latent]` to pictures in about -1..1. The noise is the stored one, so they repeat."""
        noises = list(self.noises.buffers())
        h = self.conv1(self.input["input"], w[:, 0], noises[0])
        rgb = self.to_rgb1(h, w[:, 1])
        for row, layer in enumerate(self.convs, 1):
            h = layer(h, w[:, row], noises[row])
            if row == 1 and self.paint:
                h = h + 2 * self.paint(w.unflatten(2, (CANVAS, CANVAS)))
            if row % 2 == 0:
                rgb = self.to_rgbs[row // 2 - 1](h, w[:, row + 1], rgb)
        return rgb
