"""ControlFace's three mappers (section 3.2), which turn identity embeddings into a change of W+."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .blocks import zeroed
from .bounds import check_config, within
from .generator import GeneratorConfig

KINDS = ("arcface", "depth", "albedo")
STEP = 0.1  # of a mapper's output, so that training starts gently
# What the two halves of the coarse, medium and fine mappers read: the paper's routing, then Table 3's.
ROUTINGS = {
    name: tuple(tuple(pair.split("+")) for pair in mappers.split())
    for name, mappers in {
        "paper": "arcface+depth arcface+depth arcface+albedo",
        "no-arcface": "+depth +depth +albedo",
        "no-depth": "arcface+ arcface+ arcface+albedo",
        "no-albedo": "arcface+depth arcface+depth arcface+",
        "arcface-only": "arcface+ arcface+ arcface+",
        "a": "arcface+albedo arcface+albedo arcface+depth",
        "b": "arcface+depth arcface+albedo arcface+albedo",
        "c": "arcface+depth arcface+depth +albedo",
    }.items()
}


def kinds_of(routing: str) -> list[str]:
    """The embeddings that it reads."""
    return [kind for kind in KINDS if any(kind in halves for halves in ROUTINGS[routing])]


def splits_of(rows: int) -> tuple[int, int]:
    """The first medium row and the first fine one: 4 and 8 of 18. The paper gives no split."""
    return max(round(rows * 4 / 18), 1), max(round(rows * 8 / 18), 2)


@dataclass(frozen=True)
class MappersConfig:
    """For the official networks by default."""

    splits: tuple[int, int] = (4, 8)
    latent: int = 512
    arcface: int = 512  # the length of its embedding
    surface: int = 256  # the length of depth's and of albedo's
    units: int = 10
    routing: str = "paper"
    # With these, the mappers are `Quick` ones.
    rows: int = 0  # of W+
    width: int = 0  # of a unit

    def __post_init__(self) -> None:
        checks = {
            "splits": len(self.splits) == 2 and 0 < self.splits[0] < self.splits[1],
            **{name: within([getattr(self, name)], 1, 1024) for name in ("latent", "arcface", "surface")},
            "units": within([self.units], 2, 32),
            "routing": self.routing in ROUTINGS,
            "rows": not self.rows or within([self.rows], max(self.splits, default=0) + 1, 18),
            "width": within([self.width], 1, 1024) if self.rows else not self.width,
        }
        check_config(self, "Mappers", checks)

    def length(self, kind: str) -> int:
        return self.arcface if kind == "arcface" else self.surface

    def suits(self, generator: GeneratorConfig) -> bool:
        enough = generator.rows == self.rows if self.rows else generator.rows > self.splits[1]
        return enough and generator.latent == self.latent


def _reader(embedding: int, latent: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(embedding, latent), nn.LayerNorm(latent), nn.LeakyReLU(), nn.Linear(latent, latent)
    )


class Unit(nn.Module):
    """Equation 5, after a linear layer. With no `kind` it reads no embedding."""

    def __init__(self, config: MappersConfig, kind: str, inputs: int = 0) -> None:
        super().__init__()
        width = config.width or config.latent
        self.kind, self.linear = kind, nn.Linear(inputs or width, width)
        if kind:
            length = config.length(kind)
            self.gamma, self.beta = _reader(length, width), _reader(length, width)

    def forward(self, x: Tensor, embeddings: dict[str, Tensor]) -> Tensor:
        x = self.linear(x)
        x = F.layer_norm(x, x.shape[1:])
        if self.kind:
            e = embeddings[self.kind][:, None]
            x = (1 + self.gamma(e)) * x + self.beta(e)
        return F.leaky_relu(x)


def _units(config: MappersConfig, halves: tuple[str, ...], inputs: int = 0) -> nn.ModuleList:
    kinds = (halves[2 * n // config.units] for n in range(config.units))
    return nn.ModuleList(Unit(config, kind, 0 if n else inputs) for n, kind in enumerate(kinds))


class Mapper(nn.Module):
    def __init__(self, config: MappersConfig, halves: tuple[str, ...]) -> None:
        super().__init__()
        self.units = _units(config, halves)
        # Equation 5 ends in a leaky ReLU. This lets a change be negative, and start as none.
        self.out = zeroed(nn.Linear(config.latent, config.latent))

    def forward(self, rows: Tensor, embeddings: dict[str, Tensor]) -> Tensor:
        for unit in self.units:
            rows = unit(rows, embeddings)
        return STEP * self.out(rows)


class Quick(nn.Module):
    """A mapper that learns in minutes: it reads its rows as one vector, and has a path round every unit."""

    def __init__(self, config: MappersConfig, halves: tuple[str, ...], rows: int) -> None:
        super().__init__()
        length = rows * config.latent
        self.units, self.out = _units(config, halves, length), zeroed(nn.Linear(config.width, length))
        self.skip = zeroed(nn.Linear(length, length, bias=False))

    def forward(self, rows: Tensor, embeddings: dict[str, Tensor]) -> Tensor:
        (first, *others), joined = self.units, rows.flatten(1)[:, None]
        x = first(joined, embeddings)
        for unit in others:
            x = x + unit(x, embeddings)
        return STEP * (self.out(x) + self.skip(joined)).reshape(rows.shape)


class Standardise(nn.Module):
    """Faces' embeddings differ little beside their mean, so quick mappers read the difference."""

    mean: Tensor
    spread: Tensor

    def __init__(self, length: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(length))
        self.register_buffer("spread", torch.ones(1))

    def measure(self, embeddings: Tensor) -> None:
        self.mean.copy_(embeddings.mean(0))
        self.spread.copy_((embeddings - self.mean).square().mean().sqrt().clamp(min=1e-3))

    def forward(self, embeddings: Tensor) -> Tensor:
        return (embeddings - self.mean) / self.spread


class Mappers(nn.Module):
    def __init__(self, config: MappersConfig) -> None:
        super().__init__()
        self.config, self.kinds, routing = config, kinds_of(config.routing), ROUTINGS[config.routing]
        if config.rows:
            counts = [end - start for start, end in pairwise((0, *config.splits, config.rows))]
            self.levels = nn.ModuleList(map(partial(Quick, config), routing, counts))
        else:
            self.levels = nn.ModuleList(Mapper(config, halves) for halves in routing)
        reader = Standardise if config.rows else nn.Identity
        self.readers = nn.ModuleDict({kind: reader(config.length(kind)) for kind in self.kinds})

    def forward(self, w: Tensor, *embeddings: Tensor) -> Tensor:
        """Equations 2 to 4: the change to `[B, rows, latent]`, given an embedding of each of its `kinds`."""
        named = {kind: self.readers[kind](each) for kind, each in zip(self.kinds, embeddings, strict=True)}
        groups = w.tensor_split(self.config.splits, 1)
        return torch.cat([mapper(rows, named) for mapper, rows in zip(self.levels, groups, strict=True)], 1)
