"""The networks of DECA (Feng et al., 2021) and EMOCA (Danecek et al., 2022)."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from .resnet import ResNet, ResNetConfig

COARSE = {"shape": 100, "texture": 50, "expression": 50, "pose": 6, "camera": 3, "light": 27}
DETAIL = 128
SEED_SIDE = 8  # of the decoder's first feature map
REACH = 0.01  # metres: the largest displacement


@dataclass(frozen=True)
class DecaConfig:
    """The official sizes by default."""

    trunk: ResNetConfig = ResNetConfig()  # noqa: RUF009 (frozen)
    hidden: int = 1024
    decoder: tuple[int, ...] = (128, 128, 64, 64, 32, 16)  # widths; the side doubles from each to the next


class Encoder(nn.Module):
    def __init__(self, config: DecaConfig, outputs: int) -> None:
        super().__init__()
        self.encoder = ResNet(config.trunk)
        self.layers = nn.Sequential(
            nn.Linear(config.trunk.features, config.hidden), nn.ReLU(), nn.Linear(config.hidden, outputs)
        )

    def forward(self, crops: Tensor) -> Tensor:
        return self.layers(self.encoder(crops))


class DetailDecoder(nn.Module):
    def __init__(self, config: DecaConfig) -> None:
        super().__init__()
        widths = config.decoder
        self.l1 = nn.Sequential(nn.Linear(3 + COARSE["expression"] + DETAIL, widths[0] * SEED_SIDE**2))
        self.conv_blocks = nn.Sequential(nn.BatchNorm2d(widths[0]))
        for inputs, outputs in pairwise(widths):
            self.conv_blocks.append(nn.Upsample(scale_factor=2, mode="bilinear"))
            self.conv_blocks.append(nn.Conv2d(inputs, outputs, 3, padding=1))
            self.conv_blocks.append(nn.BatchNorm2d(outputs, eps=0.8))  # as the weights were trained
            self.conv_blocks.append(nn.LeakyReLU(0.2))
        self.conv_blocks.append(nn.Conv2d(widths[-1], 1, 3, padding=1))

    def forward(self, jaw: Tensor, expression: Tensor, detail: Tensor) -> Tensor:
        """`[B, 1, 256, 256]`: displacement along the normals, in UV space."""
        seed = self.l1(torch.cat([jaw, expression, detail], 1)).unflatten(1, (-1, SEED_SIDE, SEED_SIDE))
        return REACH * self.conv_blocks(seed).tanh()


class Deca(nn.Module):
    """DECA; with an encoder of its own for the expression, EMOCA."""

    def __init__(
        self, coarse: Encoder, detail: Encoder, decoder: DetailDecoder, expression: Encoder | None
    ) -> None:
        super().__init__()
        self.coarse, self.detail, self.decoder, self.expression = coarse, detail, decoder, expression

    def forward(self, crops: Tensor) -> dict[str, Tensor]:
        """The codes of COARSE, and "detail", for `[B, 3, 224, 224]` crops in 0..1."""
        codes = dict(zip(COARSE, self.coarse(crops).split(list(COARSE.values()), 1), strict=True))
        if self.expression is not None:
            codes["expression"] = self.expression(crops)
        return codes | {"light": codes["light"].unflatten(1, (9, 3)), "detail": self.detail(crops)}
