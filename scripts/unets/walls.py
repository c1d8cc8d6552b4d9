"""Drawn backgrounds: scraps of the training pictures' walls and clothes, cut by edges, bars and bricks."""

import math

import torch
import torch.nn.functional as F
from camera import degrade, grade
from chance import Chance, soften, step
from torch import Tensor

SCRAP, UNIT = 56, 192  # pixels; lengths are in halves of a unit


def scraps(pictures: Tensor, classes: Tensor) -> Tensor:
    """`[N, 3, SCRAP, SCRAP]`: squares that hold only wall or only clothes, the busier half."""
    found = []
    for picture, shares in zip(pictures, classes, strict=True):
        pure = F.avg_pool2d(shares[[0, 3]].float(), SCRAP, 20).amax(0) > 0.97
        found.append(picture.unfold(1, SCRAP, 20).unfold(2, SCRAP, 20)[:, pure].transpose(0, 1))
    every = torch.cat(found) / 255
    busy = every.std((2, 3)).mean(1)
    return every[busy > busy.median()]


def _axes(chance: Chance, turn: Tensor) -> tuple[Tensor, Tensor]:
    """Across and along. Most things stand as the scene does, and some lines curve."""
    angle = turn + chance.coin(0.5) * math.pi / 2 + chance.coin(0.35) * chance.between(0, math.pi)
    bend = chance.noise(4) * chance.between(0, 0.12) * chance.coin(0.25)
    across = chance.x * angle.cos() + chance.y * angle.sin() + bend + chance.between(-1, 1)
    along = chance.y * angle.cos() - chance.x * angle.sin() + chance.between(-1, 1)
    return across * chance.size / UNIT, along * chance.size / UNIT


def _material(bank: Tensor, chance: Chance, turn: Tensor, key: Tensor) -> Tensor:
    across, along = _axes(chance, turn)
    grid = torch.cat([across, along], 1) + chance.noise(7, channels=2) * 0.03
    chosen = bank[torch.randint(len(bank), (chance.batch,), device=bank.device)]
    grid = (grid * chance.factor(1.2, 5.5)).permute(0, 2, 3, 1)
    scrap = F.grid_sample(chosen, grid, padding_mode="reflection", align_corners=False)
    grain = chance.streaks(along * 0.5, across * chance.factor(0.2, 1)).lerp(
        chance.noise(70), chance.coin(0.5)
    )
    plain = chance.colour().lerp(key, chance.between(0, 1))
    plain = plain * (chance.noise(4) * chance.between(0, 0.2) + grain * chance.factor(0.002, 0.2)).exp()
    return plain.lerp(scrap, chance.coin(0.45))


def _shape(chance: Chance, turn: Tensor) -> Tensor:
    """A half plane, a bar, a blind, a box, bricks or blots."""
    across, along = _axes(chance, turn)
    period, pixel = chance.factor(0.05, 0.7), 2 / UNIT
    slats = ((across / period) % 1 - 0.5).abs() * period
    joints = ((along / period / 2 + (across / period + 0.5).floor() / 2) % 1 - 0.5).abs() * 2 * period
    inside = across
    for chance_of, other in (
        (0.6, chance.factor(0.004, 0.25) - across.abs()),
        (0.14, period * chance.factor(0.04, 0.3) - slats),
        (0.25, torch.minimum(chance.factor(0.05, 0.8) - across.abs(), chance.factor(0.2, 0.9) - along.abs())),
        (0.03, period * chance.between(0.03, 0.1) - torch.minimum(slats, joints)),
        (0.1, (chance.noise(9).lerp(chance.noise(40), chance.between(0, 1)) - chance.between(0, 1)) * 0.06),
    ):
        inside = inside.lerp(other, chance.coin(chance_of))
    return step(inside, pixel * (1.1 + chance.coin(0.3) * chance.between(0, 8)))


def make_walls(bank: Tensor, chance: Chance) -> Tensor:
    turn, key, busy = chance.between(-0.7, 0.7) ** 3, chance.colour(), chance.between(0.25, 1.2)
    wall = _material(bank, chance, turn, key)
    for _ in range(6):
        wall = wall.lerp(
            _material(bank, chance, turn, key), _shape(chance, turn) * (chance.between(0, 1) < busy)
        )
    for radius, chance_of in ((1, 0.4), (2, 0.2), (4, 0.12)):
        wall = wall.lerp(soften(wall, radius), chance.coin(chance_of))
    return degrade(grade(wall, chance), chance)


def make_holes(chance: Chance) -> Tensor:
    """What is known, beside outlines as round and as ragged as a head's."""
    rounded = soften(chance.noise(chance.size // 96 + 2), 4)
    field = rounded + chance.noise(chance.size // 8) * chance.between(0, 0.09)
    return (field > chance.between(-0.35, 0.15)).float()
