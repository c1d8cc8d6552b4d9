"""Unsup3D (Wu et al., 2020): a face's frontal depth and albedo. The names are the official keys."""

from dataclasses import dataclass
from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from .bounds import check_config, within
from .resnet import conv
from .windows import Window, window, window_checks

SMALLEST = 4  # the side of the map next to the embedding
GROUP = 4  # channels that are normalised together
RELIEF, BORDER = 0.1, 1.05  # depth lies within the first of 1, and is the second at a map's sides
TIGHT = (64, 39, 177)  # where its authors' crop lies, by the median of 25 aligned faces


@dataclass(frozen=True)
class Unsup3DConfig:
    """The official 64 px model by default."""

    widths: tuple[int, ...] = (64, 128, 256, 512)  # from half the picture's side down to 4 px
    embedding: int = 256
    window: Window = TIGHT
    framing: float = 1.0
    lean: bool = False  # no light or view, and maps that are drawn at half the size and enlarged

    def __post_init__(self) -> None:
        checks = {
            "widths": within([len(self.widths)], 2, 5)
            and within(self.widths, GROUP, 1024)
            and not any(width % GROUP for width in self.widths),
            "embedding": within([self.embedding], 1, 1024),
        }
        check_config(self, "An Unsup3D", checks | window_checks(self.window, self.framing))

    @property
    def size(self) -> int:
        return SMALLEST << len(self.widths)


def _norm(width: int) -> nn.GroupNorm:
    return nn.GroupNorm(width // GROUP, width)


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [layer, _norm(layer.out_channels), nn.ReLU()]


def _gather(inputs: int, outputs: int) -> list[nn.Module]:
    """From the smallest map to one cell."""
    return [nn.Conv2d(inputs, outputs, SMALLEST, bias=False), nn.ReLU()]


def encoder(config: Unsup3DConfig) -> list[nn.Module]:
    *normalised, (before, last) = pairwise((3, *config.widths))
    layers: list[nn.Module] = []
    for inputs, outputs in normalised:
        layers += [conv(inputs, outputs, 4, 2), _norm(outputs), nn.LeakyReLU(0.2)]
    return [*layers, conv(before, last, 4, 2), nn.LeakyReLU(0.2), *_gather(last, config.embedding)]


def _decoder(config: Unsup3DConfig, channels: int) -> list[nn.Module]:
    wide, narrow = config.widths[-1], config.widths[0]
    spread = nn.ConvTranspose2d(config.embedding, wide, SMALLEST, bias=False)
    layers: list[nn.Module] = [spread, nn.ReLU(), conv(wide, wide, 3), nn.ReLU()]
    for inputs, outputs in pairwise(config.widths[::-1]):
        layers += _normalised(nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False))
        layers += _normalised(conv(outputs, outputs, 3))
    if config.lean:
        return [*layers, conv(narrow, channels, 3), nn.Upsample(scale_factor=2, mode="bilinear")]
    full = [*_normalised(conv(narrow, narrow, 3)), *_normalised(conv(narrow, narrow, 5))]
    return [*layers, nn.Upsample(scale_factor=2), *full, conv(narrow, channels, 5)]


class Autoencoder(nn.Module):
    def __init__(self, config: Unsup3DConfig, channels: int) -> None:
        super().__init__()
        inward = encoder(config)
        self.network, self.waist = nn.Sequential(*inward, *_decoder(config, channels)), len(inward)

    def embed(self, faces: Tensor) -> Tensor:
        """`[B, 3, S, S]` tight crops in -1..1 to `[B, embedding]`, none of it negative."""
        return self.network[: self.waist](faces).flatten(1)

    def decode(self, embeddings: Tensor) -> Tensor:
        """`[B, channels, S, S]`, unbounded."""
        return self.network[self.waist :](embeddings[..., None, None])


class Regressor(nn.Module):
    """A few numbers in -1..1 for each face."""

    def __init__(self, config: Unsup3DConfig, outputs: int) -> None:
        super().__init__()
        widths, self.network = [width // 2 for width in config.widths], nn.Sequential()
        for before, after in pairwise((3, *widths)):
            self.network.extend([conv(before, after, 4, 2), nn.ReLU()])
        self.network.extend([*_gather(widths[-1], widths[-1]), conv(widths[-1], outputs, 1)])

    def forward(self, faces: Tensor) -> Tensor:
        return self.network(faces).flatten(1).tanh()


class Unsup3D(nn.Module):
    """`netD` and `netA` embed depth and albedo; `netL` and `netV` give the light and the view."""

    def __init__(self, config: Unsup3DConfig) -> None:
        super().__init__()
        self.config = config
        self.netD, self.netA = Autoencoder(config, 1), Autoencoder(config, 3)
        if not config.lean:
            self.netL, self.netV = Regressor(config, 4), Regressor(config, 6)

    def depth(self, embeddings: Tensor) -> Tensor:
        """`[B, 1, S, S]` about 1, from `netD`'s."""
        raw = self.netD.decode(embeddings).float()  # half precision has few values so near 1
        return 1 + RELIEF * (raw - raw.mean((2, 3), keepdim=True)).tanh()

    def albedo(self, embeddings: Tensor) -> Tensor:
        """`[B, 3, S, S]` in -1..1, from `netA`'s."""
        return self.netA.decode(embeddings).tanh()

    def embed(self, kind: str, faces: Tensor) -> Tensor:
        """The "depth" or "albedo" embedding of faces in its framing."""
        crops = window(faces, self.config.window, self.config.size)
        return (self.netD if kind == "depth" else self.netA).embed(crops)

    def draw(self, kind: str, embeddings: Tensor) -> Tensor:
        """Either map in -1..1, where 1 is near."""
        return (1 - bordered(self.depth(embeddings))) / RELIEF if kind == "depth" else self.albedo(embeddings)


def bordered(depth: Tensor) -> Tensor:
    """With the two columns at each side set back, as training never used them."""
    return F.pad(depth[..., 2:-2], (2, 2), value=BORDER)
