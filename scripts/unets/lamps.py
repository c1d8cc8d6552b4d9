"""New light on a face: lamps with their cast shadows and shine, and the shadows of other things."""

import torch
import torch.nn.functional as F
from chance import Chance, luminance, soften, step
from evening import SPANS
from torch import Tensor


def _direction(chance: Chance) -> Tensor:
    azimuth, elevation = chance.between(-1.9, 1.9) * chance.between(0.5, 1), chance.between(-0.3, 1.15)
    return torch.cat([azimuth.sin() * elevation.cos(), -elevation.sin(), -azimuth.cos() * elevation.cos()], 1)


def _unshadowed(depth: Tensor, towards: Tensor, softness: Tensor, chance: Chance) -> Tensor:
    place, buried = torch.cat(torch.broadcast_tensors(chance.x, chance.y), 1), torch.full_like(depth, -9)
    for distance in (0.02 * 1.25**k for k in range(18)):
        grid = (place + 2 / SPANS * distance * towards[:, :2]).permute(0, 2, 3, 1)
        there = F.grid_sample(depth, grid, padding_mode="border", align_corners=True)
        buried = buried.maximum((depth + distance * towards[:, 2:] - there - 0.01) / distance)
    return soften(step(-buried, softness), 1)


def _lamp(normals: Tensor, depth: Tensor, chance: Chance) -> tuple[Tensor, Tensor]:
    """Its diffuse light and its shine."""
    towards, softness = _direction(chance), chance.factor(0.04, 0.9)
    facing = (normals * towards).sum(1, keepdim=True)
    lit = _unshadowed(depth, towards, 2 * softness, chance)
    edge = chance.ramp().lerp(chance.y, chance.coin(0.5)) + chance.noise(9) * chance.between(0, 0.2)
    edge = (edge + chance.between(-0.1, 0.4)).lerp(chance.noise(14) * 0.1, chance.coin(0.3))
    lit = lit * (1 - step(-edge, chance.factor(0.02, 0.3)) * chance.coin(0.2))
    halfway = F.normalize(towards + F.pad(-torch.ones_like(softness), (0, 0, 0, 0, 2, 0)), dim=1)
    lobe = (chance.factor(6, 70) * ((normals * halfway).sum(1, keepdim=True) - 1)).exp()
    lobe = lobe * (1 + (1 + towards[:, 2:]).square()) * step(facing - 0.1, 0.2)
    warmth = chance.between(-0.25, 0.25) * (1 + 2 * chance.coin(0.15))
    colour = torch.cat([warmth, 0 * warmth, -warmth], 1).exp()
    colour = colour * chance.factor(0.6, 1.6, 3) ** chance.coin(0.1)
    diffuse = 0.5 * softness * F.softplus(facing / (0.5 * softness)) * lit
    diffuse = torch.cat([diffuse.lerp(soften(diffuse, 2), 0.6), diffuse, diffuse], 1)  # red goes furthest
    return colour * diffuse, colour * lobe * lit


def lighting(face: dict[str, Tensor], chance: Chance) -> tuple[Tensor, Tensor]:
    """A gain and a shine to add, in linear light. The picture's own fine shading stands in for wrinkles."""
    grey = (luminance(face["picture"]) + 0.05).log()
    fine = (grey - soften(grey, 2)).clamp(-0.3, 0.3)
    relief = soften(soften(grey, 1) - soften(grey, 5), 1) * face["plain"] * chance.between(0, 6)
    slopes = torch.cat([(relief.roll(1, axis) - relief.roll(-1, axis)) for axis in (3, 2)], 1)
    slopes = slopes + soften(chance.noise(16, channels=2), 3) * chance.factor(0.015, 0.12)
    normals = F.normalize(face["normals"] + F.pad(slopes, (0, 0, 0, 0, 0, 1)), dim=1)
    normals = F.normalize(normals + F.pad(normals[:, :2] * chance.between(0, 0.6), (0, 0, 0, 0, 0, 1)), dim=1)
    depth = face["depth"] * chance.between(0.9, 1.4) + soften(chance.noise(14), 3) * 0.012
    (key, shine), (other, more) = _lamp(normals, depth, chance), _lamp(normals, depth, chance)
    share = chance.factor(0.1, 0.8) * chance.coin(0.45)
    sky = (normals * _direction(chance)).sum(1, keepdim=True)
    ambient = chance.factor(0.025, 1.2) * (1 + sky * chance.between(0, 0.7)) * chance.factor(0.85, 1.18, 3)
    gloss = chance.between(-0.05, 0.35).clamp(min=0) * (fine * chance.between(1, 6)).exp() * face["skin"]
    return ambient + key + share * other, gloss * (shine + share * more)
