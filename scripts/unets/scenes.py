"""Training scenes: a labelled face in the engine's frame, with new surroundings and occluders.

A scene is `[B, 9, H, W]`: RGB, the five classes' shares, and where real frames may lie unlabelled.
`place` is each pixel's position in eye spans from between the eyes, and `marks` the landmarks' likewise.
"""

import torch
import torch.nn.functional as F
from camera import degrade, grade, relight
from chance import Chance, luminance, mean_over, soften, step
from pictures import SIZE
from spectacles import draw_glasses
from torch import Tensor

from facewright.faces.landmarks import CHIN, OVAL

BACKGROUND, SKIN, HAIR, WEAR, GLASSES, MAYBE_GLASSES = range(3, 9)
SPANS = 3.6


def part(scene: Tensor, channel: int) -> Tensor:
    return scene[:, channel : channel + 1]


def paint(scene: Tensor, colour: Tensor, cover: Tensor, label: int) -> Tensor:
    scene = scene * (1 - cover)
    scene[:, :3] += colour * cover
    scene[:, label : label + 1] += cover
    return scene


def eye_axes(landmarks: Tensor) -> tuple[Tensor, Tensor]:
    """The point between the eyes and one eye span rightwards, as complex numbers."""
    across = landmarks[:, 263] - landmarks[:, 33]
    middle = (landmarks[:, 263] + landmarks[:, 33]) / 2
    unit = torch.complex(across[:, 0], across[:, 1]).sgn() * across.norm(dim=1)
    return torch.complex(middle[:, 0], middle[:, 1]).view(-1, 1, 1, 1), unit.view(-1, 1, 1, 1)


def choose_view(landmarks: Tensor, chance: Chance, spans: float = SPANS) -> tuple[Tensor, Tensor]:
    """`place` and `marks` for the engine's frame, jittered and half the time mirrored."""
    middle, unit = eye_axes(landmarks)
    marks = (torch.complex(landmarks[..., :1], landmarks[..., 1:2])[..., None] - middle) / unit
    marks = torch.stack([marks.real, marks.imag], 2)
    oval = marks[:, OVAL]
    centre = (oval.amin(1) + oval.amax(1)) / 2 + chance.between(-0.22, 0.22, 2)
    turn = torch.polar(spans / 2 * chance.factor(0.74, 1.18), chance.between(-0.65, 0.65) ** 3)
    x = chance.x * (2 * chance.coin(0.5) - 1) * chance.factor(0.92, 1.08)
    view = (x + 1j * chance.y) * turn
    return torch.cat([view.real, view.imag], 1) + centre + chance.noise(4, channels=2) * 0.025, marks


def look(sources: Tensor, landmarks: Tensor, place: Tensor, chance: Chance) -> Tensor:
    """The sources at `place`. They end near the chin, so the body is usually stretched to fill the frame."""
    middle, unit = eye_axes(landmarks)
    points = torch.complex(place[:, :1], place[:, 1:]) * unit + middle
    x, y = points.real, points.imag
    knee = landmarks[:, CHIN, 1].view(-1, 1, 1, 1).clamp(max=SIZE - 24)
    y = y - (y - knee).clamp(min=0) * (1 - (SIZE - knee) / 85).clamp(min=0) * chance.coin(0.7)
    beyond = chance.between(-25, 0) + chance.coin(0.6) * 99  # mirrored that far, then repeated
    grid = torch.cat([x.clamp(-beyond, SIZE + beyond), y.clamp(min=-beyond.clamp(max=10)).clamp(max=SIZE)], 1)
    grid = grid.permute(0, 2, 3, 1) * (2 / SIZE) - 1
    return F.grid_sample(sources, grid, padding_mode="reflection", align_corners=False)


def recolour(scene: Tensor, chance: Chance) -> Tensor:
    """Darker or paler skin, grey, blond or dyed hair, and other clothes."""
    picture, skin, hair = scene[:, :3].clamp(min=1e-3), part(scene, SKIN), part(scene, HAIR)
    tone = mean_over(picture, skin)
    gain = (chance.between(0.18, 0.8) / luminance(tone)).clamp(0.4, 1.7) * chance.factor(0.94, 1.06, 3)
    picture = picture.lerp(picture * gain, skin * chance.coin(0.3))
    grey = luminance(picture) + 0.02
    strands = (grey / mean_over(grey, hair)) ** chance.between(0.3, 0.7)
    dye = chance.warm(0.25, 0.85).lerp(chance.colour(), chance.coin(0.15))
    picture = picture.lerp(strands * dye, soften(hair, 1) * chance.coin(0.2))
    folds = (grey / mean_over(grey, part(scene, WEAR))) ** chance.between(0.2, 0.7)
    picture = picture.lerp(folds * chance.colour(), part(scene, WEAR) * chance.coin(0.3))
    return torch.cat([picture.clamp(0, 1), scene[:, 3:]], 1)


def wall(sources: Tensor, chance: Chance) -> Tensor:
    """A studio wall, a skin-coloured one, blocks of colour, or a corner of another picture."""
    plain = chance.between(0.55, 1.05) * chance.factor(0.97, 1.03, 3)
    plain = plain.lerp(chance.warm(0.3, 1), chance.coin(0.35)).lerp(chance.colour(), chance.coin(0.3))
    plain = plain * (1 + chance.noise(3) * chance.between(0, 0.08))
    busy, sharpness = chance.coin(0.35), chance.factor(0.01, 0.3)
    for field in (chance.noise(9), (chance.ramp() * chance.between(2, 25)).sin(), chance.noise(2, 14)):
        plain = plain.lerp(chance.colour(), step(field - chance.between(0, 1.2), sharpness * 3) * busy)
    x, y = (chance.x + chance.between(-1, 1)) * chance.between(1, 3), chance.y * chance.between(0.4, 1)
    grid = torch.cat(torch.broadcast_tensors(x, y), 1).permute(0, 2, 3, 1)
    strip = sources[:, :4, : SIZE * 3 // 4, : SIZE // 4].roll(2, 0)
    other = F.grid_sample(strip, grid, padding_mode="reflection", align_corners=False)
    return plain.lerp(other[:, :3], other[:, 3:] ** 4 * chance.coin(0.35)).clamp(0, 1)


def cloth(chance: Chance) -> Tensor:
    bend = chance.noise(5) * 0.06
    stripes = step(((chance.ramp() + bend) * chance.factor(15, 120)).sin(), 0.6)
    checks = (stripes + stripes.transpose(2, 3)) / 2
    pattern = stripes.lerp(checks, chance.coin(0.4)).lerp(step(chance.noise(40), 0.5), chance.coin(0.3))
    colour = chance.colour().lerp(chance.colour(), pattern * chance.coin(0.3))
    folds = chance.streaks(chance.ramp(), (chance.ramp() + bend) * chance.between(0.05, 0.2))
    weave = chance.noise(160) * chance.factor(0.005, 0.12)
    return (colour * (folds * chance.factor(0.02, 0.25) + chance.noise(5) * 0.1 + weave).exp()).clamp(0, 1)


def dress(scene: Tensor, place: Tensor, marks: Tensor, chance: Chance) -> Tensor:
    """Shoulders, bare or in a top with a round or pointed neck; now and then a mask or a headband."""
    between, fabric = chance.between, cloth(chance)
    chin = marks[:, CHIN]
    x = (place[:, :1] - chin[:, :1] * 0.3).abs()
    y = place[:, 1:] - chin[:, 1:] + chance.noise(8) * 0.015
    neck, top = between(0.42, 0.7), between(-0.2, 0.2)
    body = step(y - top - (x - neck).clamp(min=0) ** 0.8 * between(0.25, 0.6)) * (1 - part(scene, HAIR))
    tone = mean_over(scene[:, :3], part(scene, SKIN) * step(y + 0.6)) * between(0.85, 1.2)
    flesh = tone * (chance.noise(7) * 0.1 + chance.noise(128) * 0.015).exp()
    bare = chance.coin(0.14)
    scene = paint(scene, flesh, body * step(y - 0.12 + (x - 0.3).clamp(min=0), 0.25) * bare, SKIN)
    depth = between(0.1, 0.65) + bare * between(0, 0.8)
    neckline = y - depth + (depth - top) * (x / (neck + bare * 0.3)) ** between(1, 3)
    seam = 1 - between(0, 0.4) * step(0.015 - (neckline - between(0.05, 0.2)).abs())
    scene = paint(scene, fabric * seam, body * step(neckline) * chance.coin(0.45).maximum(bare), WEAR)
    mask = step(place[:, 1:] - between(0.15, 0.7) - x.square() * between(-0.2, 0.5)) * chance.coin(0.03)
    band = step(between(-0.6, -0.25) + x.square() * between(-0.1, 0.4) - place[:, 1:]) * chance.coin(0.04)
    return paint(scene, fabric, torch.maximum(mask, band) * (1 - part(scene, BACKGROUND)), WEAR)


def borrow(scene: Tensor, donor: Tensor, place: Tensor, chance: Chance) -> Tensor:
    """Another picture's hair and headwear, laid over this one."""
    cover = step(part(donor, HAIR) + part(donor, WEAR) - 0.6, 0.6) * chance.coin(0.2)
    cover = cover * (1 - step(place[:, 1:] - 0.3, 0.3) * step(0.45 - place[:, :1].abs(), 0.1))
    shade = 1 - soften(cover, 3).roll(3, 2) * chance.between(0, 0.5)
    return torch.cat([scene[:, :3] * shade, scene[:, 3:]], 1).lerp(donor, cover)


def fringe(scene: Tensor, place: Tensor, chance: Chance) -> Tensor:
    """Locks of the person's own hair colour that hang from the crown over the face."""
    x, y = place[:, :1] - chance.between(-0.5, 0.5), (place[:, 1:] + 1.4).clamp(min=0.1)
    across = torch.atan2(x + chance.between(-0.3, 0.3) * y.square(), y) + chance.noise(7) * 0.02
    locks, fine = chance.streaks(y * 0.3, across * 0.25), chance.streaks(y, across * 1.1)
    length = chance.between(0.7, 1.3) + locks * chance.factor(0.03, 0.3) + fine * 0.07
    length = length + place[:, :1] * chance.between(-0.5, 0.5)
    hair = part(scene, HAIR)
    wanted = chance.coin(0.14) * ((hair * (y < 0.7)).mean((2, 3), keepdim=True) > 0.03)
    cover = step(length - y, 0.08) * part(scene, SKIN) * wanted
    colour = mean_over(scene[:, :3], hair) * (fine * 0.2 + locks * 0.15 + chance.noise(6) * 0.2).exp()
    return paint(scene, colour.clamp(0, 1), cover, HAIR)


def make_scenes(sources: Tensor, landmarks: Tensor, chance: Chance) -> Tensor:
    place, marks = choose_view(landmarks, chance)
    scene = recolour(look(sources, landmarks, place, chance), chance)
    lowered = place * chance.between(1, 1.2) - torch.cat(
        [chance.between(-0.2, 0.2), chance.between(0, 0.3)], 1
    )
    scene = borrow(scene, look(sources.roll(1, 0), landmarks.roll(1, 0), lowered, chance), place, chance)
    behind = step(part(scene, BACKGROUND) - 0.45, 0.7) * (1 - part(scene, MAYBE_GLASSES))
    plain_eyes = sources[:, GLASSES:].amax((1, 2, 3), keepdim=True) < 0.5
    scene = paint(scene, wall(sources, chance), behind * chance.coin(0.45) * plain_eyes, BACKGROUND)
    scene = dress(fringe(scene, place, chance), place, marks, chance)
    wanted = plain_eyes * chance.coin(0.3) * (1 - part(scene, HAIR) * chance.coin(0.7))
    picture, glasses = draw_glasses(scene[:, :3], place, marks, wanted, chance)
    scene = paint(scene, picture, glasses, GLASSES)
    picture = relight(picture, 1 - part(scene, BACKGROUND), chance)
    return torch.cat([degrade(grade(picture, chance), chance), scene[:, 3:]], 1)
