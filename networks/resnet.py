"""ResNets (He et al., 2016) up to their global mean, with torchvision's names for the weights."""

from dataclasses import dataclass

from torch import Tensor, nn

EXPANSION = 4


@dataclass(frozen=True)
class ResNetConfig:
    """ResNet-50 by default."""

    blocks: tuple[int, int, int, int] = (3, 4, 6, 3)
    width: int = 64
    bottleneck: bool = True

    @property
    def widths(self) -> list[int]:
        """Of each stage's output."""
        return [self.width * (EXPANSION if self.bottleneck else 1) << stage for stage in range(4)]

    @property
    def features(self) -> int:
        return self.widths[-1]


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    """Without a bias, and padded so that only the stride changes the size."""
    return nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)


def projection(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    """The shortcut of a block that changes the width."""
    return nn.Sequential(conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))


def excitation(x: Tensor, narrow: nn.Module, widen: nn.Module) -> Tensor:
    """A gate for each channel, from the global means (Hu et al., 2018)."""
    return widen(narrow(x.mean((2, 3), keepdim=True)).relu()).sigmoid()


class Basic(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = conv(outputs, outputs, 3), nn.BatchNorm2d(outputs)
        self.downsample = nn.Identity() if inputs == outputs else projection(inputs, outputs, stride)

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        width = outputs // EXPANSION
        self.conv1, self.bn1 = conv(inputs, width, 1), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = conv(width, width, 3, stride), nn.BatchNorm2d(width)
        self.conv3, self.bn3 = conv(width, outputs, 1), nn.BatchNorm2d(outputs)
        self.downsample = nn.Identity() if inputs == outputs else projection(inputs, outputs, stride)

    def forward(self, x: Tensor) -> Tensor:
        h = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())).relu()
        return (self.bn3(self.conv3(h)) + self.downsample(x)).relu()


def _stage(config: ResNetConfig, index: int) -> nn.Sequential:
    block = Bottleneck if config.bottleneck else Basic
    inputs, outputs = [config.width, *config.widths][index : index + 2]
    rest = (block(outputs, outputs) for _ in range(config.blocks[index] - 1))
    return nn.Sequential(block(inputs, outputs, 2 if index else 1), *rest)


class ResNet(nn.Module):
    def __init__(self, config: ResNetConfig) -> None:
        super().__init__()
        width = config.width
        self.conv1, self.bn1, self.pool = conv(3, width, 7, 2), nn.BatchNorm2d(width), nn.MaxPool2d(3, 2, 1)
        self.layer1, self.layer2, self.layer3, self.layer4 = (_stage(config, index) for index in range(4))

    def pyramid(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features at 1/8, 1/16 and 1/32 of the size."""
        fine = self.layer2(self.layer1(self.pool(self.bn1(self.conv1(pictures)).relu())))
        middle = self.layer3(fine)
        return fine, middle, self.layer4(middle)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.pyramid(pictures)[-1].mean((2, 3))
