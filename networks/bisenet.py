"""BiSeNet (Yu et al., 2018) as a face parser. Its names are the official checkpoint's keys."""

from collections import OrderedDict
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .resnet import ResNet, ResNetConfig, conv, excitation

CLASSES = (
    *("background", "skin", "left brow", "right brow", "left eye", "right eye", "glasses", "left ear"),
    *("right ear", "earring", "nose", "mouth", "upper lip", "lower lip", "neck", "necklace", "clothes"),
    *("hair", "hat"),
)
SIZE = 512  # of the pictures that the official model learnt from
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # each colour's mean and spread


@dataclass(frozen=True)
class BiSeNetConfig:
    """The official model by default."""

    trunk: ResNetConfig = ResNetConfig((2, 2, 2, 2), bottleneck=False)  # noqa: RUF009 (frozen)
    classes: int = len(CLASSES)


def _block(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    layers = OrderedDict(conv=conv(inputs, outputs, kernel), bn=nn.BatchNorm2d(outputs), relu=nn.ReLU())
    return nn.Sequential(layers)


def _head(inputs: int, width: int, classes: int) -> nn.Sequential:
    return nn.Sequential(OrderedDict(conv=_block(inputs, width), conv_out=conv(width, classes, 1)))


class Refinement(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.conv = _block(inputs, width)
        self.conv_atten, self.bn_atten = conv(width, width, 1), nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        h = self.conv(x)
        return h * self.bn_atten(self.conv_atten(h.mean((2, 3), keepdim=True))).sigmoid()


class Context(nn.Module):
    def __init__(self, trunk: ResNetConfig) -> None:
        super().__init__()
        _, width, middle, coarse = trunk.widths
        self.resnet, self.conv_avg = ResNet(trunk), _block(coarse, width, 1)
        self.arm32, self.conv_head32 = Refinement(coarse, width), _block(width, width)
        self.arm16, self.conv_head16 = Refinement(middle, width), _block(width, width)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The trunk's features at 1/8 of the size, and the context at 1/8 and at 1/16."""
        fine, middle, coarse = self.resnet.pyramid(x)
        whole = self.conv_avg(coarse.mean((2, 3), keepdim=True))
        far = self.conv_head32(F.interpolate(self.arm32(coarse) + whole, middle.shape[2:]))
        return fine, self.conv_head16(F.interpolate(self.arm16(middle) + far, fine.shape[2:])), far


class Fusion(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convblk = _block(width, width, 1)
        self.conv1, self.conv2 = conv(width, width // 4, 1), conv(width // 4, width, 1)

    def forward(self, fine: Tensor, context: Tensor) -> Tensor:
        h = self.convblk(torch.cat([fine, context], 1))
        return h * (1 + excitation(h, self.conv1, self.conv2))


class BiSeNet(nn.Module):
    def __init__(self, config: BiSeNetConfig) -> None:
        super().__init__()
        self.config, width = config, config.trunk.widths[1]
        self.cp, self.ffm = Context(config.trunk), Fusion(2 * width)
        self.conv_out = _head(2 * width, 2 * width, config.classes)
        self.conv_out16, self.conv_out32 = (_head(width, width // 2, config.classes) for _ in range(2))

    def forward(self, faces: Tensor, auxiliary: bool = False) -> list[Tensor]:
        """`[B, 3, H, W]` in -1..1 to `[B, classes, H, W]` logits, then training's two if `auxiliary`."""
        mean, spread = faces.new_tensor(IMAGENET)[..., None, None]
        fine, near, far = self.cp(((faces + 1) / 2 - mean) / spread)
        heads = [self.conv_out(self.ffm(fine, near))]
        if auxiliary:
            heads += [self.conv_out16(near), self.conv_out32(far)]
        return [F.interpolate(head, faces.shape[2:], mode="bilinear", align_corners=True) for head in heads]
