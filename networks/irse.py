"""The IR-SE trunk of ArcFace (Deng et al., 2019) and of e4e. Its names are the official checkpoints' keys."""

from dataclasses import dataclass
from itertools import accumulate

from torch import Tensor, nn

from .bounds import check_config, within
from .resnet import conv, excitation, projection

STRIDE = 16  # of the whole trunk


@dataclass(frozen=True)
class TrunkConfig:
    """IR-SE50 by default."""

    units: tuple[int, int, int, int] = (3, 4, 14, 3)
    widths: tuple[int, int, int, int] = (64, 128, 256, 512)
    squeeze: int = 16  # how many times narrower a unit's gate is

    def __post_init__(self) -> None:
        checks = {
            "units": len(self.units) == 4 and within(self.units, 1, 32),
            "widths": len(self.widths) == 4 and within(self.widths, 1, 1024),
            "squeeze": within([self.squeeze], 1, min(self.widths, default=0)),
        }
        check_config(self, "An IR-SE trunk", checks)


class Gate(nn.Module):
    def __init__(self, width: int, squeeze: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = conv(width, width // squeeze, 1), conv(width // squeeze, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * excitation(x, self.fc1, self.fc2)


class Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, squeeze: int) -> None:
        super().__init__()
        subsampling = nn.MaxPool2d(1, stride) if stride > 1 else nn.Identity()
        self.shortcut_layer = subsampling if inputs == outputs else projection(inputs, outputs, stride)
        self.res_layer = nn.Sequential(
            nn.BatchNorm2d(inputs),
            conv(inputs, outputs, 3),
            nn.PReLU(outputs),
            conv(outputs, outputs, 3, stride),
            nn.BatchNorm2d(outputs),
            Gate(outputs, squeeze),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.res_layer(x) + self.shortcut_layer(x)


class Trunk(nn.Module):
    def __init__(self, config: TrunkConfig) -> None:
        super().__init__()
        width = config.widths[0]
        self.input_layer = nn.Sequential(conv(3, width, 3), nn.BatchNorm2d(width), nn.PReLU(width))
        self.body, self.stage_ends = nn.ModuleList(), set(accumulate(config.units))
        for units, outputs in zip(config.units, config.widths, strict=True):
            for index in range(units):
                self.body.append(Unit(width, outputs, 1 if index else 2, config.squeeze))
                width = outputs

    def pyramid(self, x: Tensor) -> list[Tensor]:
        """The features at 1/2, 1/4, 1/8 and 1/16 of the size."""
        h, maps = self.input_layer(x), []
        for done, unit in enumerate(self.body, 1):
            h = unit(h)
            if done in self.stage_ends:
                maps.append(h)
        return maps
