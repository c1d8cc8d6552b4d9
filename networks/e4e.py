"""e4e (Tov et al., 2021): an encoder into W+, with its generator. The names are the official keys."""

from bisect import bisect
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .bounds import check_config
from .equalised import SMALLEST, Linear
from .generator import CANVAS, Generator, GeneratorConfig
from .irse import STRIDE, Trunk, TrunkConfig
from .windows import WHOLE, resized, window_checks

WAYS = 48


@dataclass(frozen=True)
class E4EConfig:
    """The official FFHQ model by default."""

    trunk: TrunkConfig = TrunkConfig()  # noqa: RUF009 (frozen)
    generator: GeneratorConfig = GeneratorConfig()  # noqa: RUF009 (frozen)
    size: int = 256  # of the encoder's input: a power of two, from 32
    splits: tuple[int, int] = (3, 7)  # the first rows of W+ that read the middle map and the fine one
    framing: float = 1.0

    def __post_init__(self) -> None:
        checks = {"size": self.size in (32, 64, 128, 256), "splits": len(self.splits) == 2}
        check_config(self, "An e4e", checks | window_checks(WHOLE, self.framing))


class Head(nn.Module):
    """Halves a map down to one cell, which gives a row of W+."""

    def __init__(self, width: int, side: int, latent: int) -> None:
        super().__init__()
        self.convs, self.linear = nn.Sequential(), Linear(width, latent)
        for _ in range(side.bit_length() - 1):
            self.convs.extend([nn.Conv2d(width, width, 3, 2, 1), nn.LeakyReLU(0.01)])

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(self.convs(x).flatten(1))


def _merged(coarse: Tensor, fine: Tensor) -> Tensor:
    return fine + F.interpolate(coarse, fine.shape[2:], mode="bilinear", align_corners=True)


class Encoder(Trunk):
    def __init__(self, config: E4EConfig) -> None:
        super().__init__(config.trunk)
        (_, fine, middle, width), side = config.trunk.widths, config.size // STRIDE
        self.levels = [bisect(config.splits, row) for row in range(config.generator.rows)]
        self.styles = nn.ModuleList(Head(width, side << n, config.generator.latent) for n in self.levels)
        self.latlayer1, self.latlayer2 = nn.Conv2d(middle, width, 1), nn.Conv2d(fine, width, 1)

    def forward(self, faces: Tensor) -> Tensor:
        """W+ less its average. Every row after the first is a change to the first."""
        _, fine, middle, coarse = self.pyramid(faces)
        middle = _merged(coarse, self.latlayer1(middle))
        maps = coarse, middle, _merged(middle, self.latlayer2(fine))
        first, *changes = (head(maps[level]) for head, level in zip(self.styles, self.levels, strict=True))
        return torch.stack([first, *(first + change for change in changes)], 1)


class MapEncoder(Trunk):
    """For a painted generator: the rows of W+ are the channels of one map."""

    def __init__(self, config: E4EConfig) -> None:
        super().__init__(config.trunk)
        *_, middle, width = config.trunk.widths
        self.latlayer1 = nn.Conv2d(middle, width, 1)
        self.out = nn.Conv2d(width, config.generator.rows, 3, 1, 1)

    def forward(self, faces: Tensor) -> Tensor:
        *_, middle, coarse = self.pyramid(faces)
        return resized(self.out(_merged(coarse, self.latlayer1(middle))), CANVAS).flatten(2)


class E4E(nn.Module):
    """`decoder` draws a latent."""

    latent_avg: Tensor
    # `[2, WAYS, rows, latent]`, if it is painted: the main ways in which structure and texture differ between
    # people, each one standard deviation long. Most other changes of such a W+ draw no face.
    ways: Tensor | None
    precisions = Generator.precisions

    def __init__(self, config: E4EConfig) -> None:
        super().__init__()
        self.config, self.encoder = config, (MapEncoder if config.generator.painted else Encoder)(config)
        self.decoder = Generator(config.generator)
        self.register_buffer("latent_avg", torch.zeros(config.generator.rows, config.generator.latent))
        ways = torch.zeros(2, WAYS, *self.latent_avg.shape) if config.generator.painted else None
        self.register_buffer("ways", ways)

    @property
    def item_memory(self) -> int:
        """Bytes: a dozen of the generator's largest maps."""
        widths = self.config.generator.widths
        return 48 * max(width * (SMALLEST << level) ** 2 for level, width in enumerate(widths))

    def invert(self, faces: Tensor) -> Tensor:
        """Faces in its framing, of any size and in -1..1, to `[B, rows, latent]`."""
        return self.encoder(resized(faces, self.config.size)) + self.latent_avg
