"""Drawn glasses: the only exact labels that thin frames get."""

import torch
from chance import Chance, soften, step
from torch import Tensor

EYE_CORNERS, TEMPLES = ((33, 133), (362, 263)), (127, 356)


def segment(place: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """The distance from each pixel to a line segment."""
    line, offset = end - start, place - start
    share = (offset * line).sum(1, keepdim=True) / line.square().sum(1, keepdim=True).clamp(min=1e-6)
    return (offset - share.clamp(0, 1) * line).square().sum(1, keepdim=True).sqrt()


def outline(place: Tensor, marks: Tensor, chance: Chance) -> tuple[Tensor, Tensor]:
    """The coverage of the frames and of the lenses. `place` and `marks` are in eye spans."""
    between = chance.between
    shift = torch.cat([between(-0.02, 0.02) + marks[:, 6, :1] * 0.7, between(-0.02, 0.11)], 1)
    eyes = [(marks[:, a] + marks[:, b]) / 2 + shift for a, b in EYE_CORNERS]
    wide = (eyes[1] - eyes[0])[:, :1].clamp(min=0.2) * between(0.36, 0.47)
    tall, power, taper = between(0.13, 0.28), between(2, 4.5), between(-0.03, 0.22)
    lift, thick, browline = between(-0.1, 0.22), chance.factor(0.005, 0.038), between(-1, 0.8).clamp(min=0)
    half_rim, hinge, bridge = chance.coin(0.12), -tall * between(0.1, 0.6), -tall * between(0.1, 0.6)
    arm, frames, lenses, inner = thick * between(0.6, 1.3), [], [], []
    for eye, side, temple in zip(eyes, (-1, 1), TEMPLES, strict=True):
        x, y = (place[:, :1] - eye[:, :1]) * side - 0.025, place[:, 1:] - eye[:, 1:]
        y = (y + lift * x * step(-y, 0.4)) / tall
        x = x / wide * (1 + taper * y.clamp(-1, 1))
        radius = (x.abs() ** power + y.abs() ** power + 1e-9) ** (1 / power)
        distance = (radius - 1) * torch.lerp(wide, tall, y.square() / (x.square() + y.square() + 1e-6))
        rim = step(thick * (1 - browline * y.clamp(-1, 0.6)) - distance.abs()) * (1 - half_rim * step(y, 0.2))
        start = eye + torch.cat([side * (wide + 0.025), hinge], 1)
        visible = (marks[:, temple, :1] - start[:, :1]) * side > 0
        frames += [rim, step(arm - segment(place, start, marks[:, temple])) * visible]
        lenses.append(step(-distance))
        inner.append(eye + torch.cat([-side * (wide - 0.03), bridge], 1))
    frames.append(step(arm - segment(place, *inner)))
    top = torch.cat([torch.zeros_like(tall), -tall * 0.35], 1)
    frames.append(step(arm * 0.7 - segment(place, inner[0] + top, inner[1] + top)) * chance.coin(0.15))
    return torch.stack(frames).amax(0), torch.maximum(*lenses)


def frame_colour(frames: Tensor, chance: Chance) -> Tensor:
    colour = chance.warm(0.1, 0.8).lerp(chance.colour(), chance.coin(0.35))
    colour = colour.lerp(chance.warm(0.02, 0.16), chance.coin(0.45))
    colour = colour * (chance.noise(48) * chance.between(0, 0.5) + chance.noise(8) * 0.25).exp()
    ridge = (frames - frames.roll((1, 1), (2, 3))).clamp(min=0)
    return colour + ridge * (chance.noise(24) + 0.2).clamp(0, 1.5) * chance.between(0, 0.5)


def draw_glasses(
    picture: Tensor, place: Tensor, marks: Tensor, wanted: Tensor, chance: Chance
) -> tuple[Tensor, Tensor]:
    """The picture with glasses on it as far as `wanted` allows, and their label."""
    frames, lenses = (part * wanted for part in outline(place, marks, chance))
    opaque = chance.coin(0.2)
    shadow = soften(torch.maximum(frames, lenses * opaque), 2).roll(4, 2)
    picture = picture * (1 - shadow * chance.between(0, 0.55))
    density = (chance.between(-0.4, 0.35).clamp(min=0)).lerp(chance.between(0.8, 1), opaque)
    tint = chance.colour() * chance.factor(0.08, 0.9) * (chance.noise(12) * 0.4).exp()
    glare = step(chance.noise(20) - 1.1, 0.8) * chance.between(-0.2, 0.5).clamp(min=0)
    picture = picture.lerp(tint, lenses * density) + lenses * glare * chance.between(0.6, 1, 3)
    picture = picture.lerp(frame_colour(frames, chance), frames * chance.between(0.7, 1.4).clamp(max=1))
    return picture.clamp(0, 1), torch.maximum((frames * 1.6).clamp(max=1), lenses * opaque)
