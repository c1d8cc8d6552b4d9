"""Changes of light and camera, which leave the labels as they are."""

import math

import torch
import torch.nn.functional as F
from chance import Chance, luminance, soften, step
from torch import Tensor


def relight(picture: Tensor, person: Tensor, chance: Chance) -> Tensor:
    """A gradient, and a hard or soft shadow: a wavy edge or the bars of a blind."""
    ramp = chance.ramp()
    edge = ramp + chance.noise(5) * chance.between(0, 0.4) + chance.between(-0.4, 0.4)
    bars = (edge * chance.between(6, 30)).sin() * 0.1
    shadow = step(edge.lerp(bars, chance.coin(0.2)), chance.factor(0.015, 0.4)) * chance.coin(0.3)
    shadow = shadow * person.clamp(min=chance.coin(0.5))
    shade = chance.between(0.25, 0.8) * chance.factor(0.88, 1.14, 3)
    return picture * (1 + shadow * (shade - 1)) * (ramp * chance.between(-0.3, 0.3)).exp()


def grade(picture: Tensor, chance: Chance) -> Tensor:
    cast = chance.factor(0.88, 1.14, 3).lerp(chance.factor(0.5, 1.4, 3), chance.coin(0.1))
    picture = (picture * cast * chance.factor(0.7, 1.45)).clamp(1e-4, 1) ** chance.factor(0.6, 1.35)
    picture = luminance(picture).lerp(picture, chance.between(0.6, 1.3) * chance.coin(0.94))
    return picture.lerp(chance.between(0.3, 1), chance.between(-0.3, 0.2).clamp(min=0))


def compress(picture: Tensor, chance: Chance) -> Tensor:
    """JPEG's blocks and ringing: each 8 by 8 cosine transform is rounded."""
    k = torch.arange(8.0, device=picture.device)
    basis = ((k[None] + 0.5) * k[:, None] * math.pi / 8).cos() * torch.where(k == 0, 8**-0.5, 0.5)[:, None]
    basis = torch.kron(basis, basis)
    quantum = chance.factor(0.002, 0.035) * (1 + (k[None] + k[:, None]).flatten() * 0.5)
    blocks = F.pixel_unshuffle(picture, 8).unflatten(1, (3, 64)).flatten(3).transpose(2, 3)
    blocks = ((blocks @ basis.T / quantum).round() * quantum) @ basis
    return F.pixel_shuffle(
        blocks.transpose(2, 3).reshape(len(picture), -1, chance.size // 8, chance.size // 8), 8
    )


def degrade(picture: Tensor, chance: Chance) -> Tensor:
    """Sharpening or blur, grain and compression."""
    soft = soften(picture, 1)
    picture = picture.lerp(soft, chance.between(-1.2, 0.9)).lerp(soften(soft, 2), chance.coin(0.08))
    picture = picture + torch.randn_like(picture[:, :1]) * chance.factor(0.001, 0.03)
    return picture.lerp(compress(picture, chance), chance.coin(0.4)).clamp(0, 1)
