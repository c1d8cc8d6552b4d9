"""Training scenes for the cover network: faces behind hands, masks, objects, tongues and locks of hair.

A scene is `[B, 7, H, W]`: RGB, the shares of clear, hair and thing, and how much each pixel counts.
"""

import math

import torch
import torch.nn.functional as F
from camera import degrade, grade, relight
from chance import Chance, luminance, mean_over, soften, step
from hands import WIDTH
from scenes import BACKGROUND, GLASSES, HAIR, SKIN, WEAR, choose_view, cloth, look, part, recolour, wall
from spectacles import draw_glasses, segment
from torch import Tensor

from facewright.faces.cover import SPANS
from facewright.faces.landmarks import CHIN

Layer = tuple[Tensor, Tensor]  # colour and coverage


def sampled(pictures: Tensor, points: Tensor, padding: str = "reflection") -> Tensor:
    return F.grid_sample(pictures, points.permute(0, 2, 3, 1), padding_mode=padding, align_corners=False)


def about(place: Tensor, centre: Tensor, angle: Tensor) -> Tensor:
    x, y = (place - centre).split(1, 1)
    return torch.cat([x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()], 1)


def somewhere(chance: Chance, reach: float) -> Tensor:
    return torch.cat([chance.between(-reach, reach), chance.between(0.55 - reach, 0.55 + reach)], 1)


def lit(slope: Tensor, chance: Chance) -> Tensor:
    """Shading, of mean about 1, from the x and y of normals."""
    lamp = torch.cat([chance.between(-1, 1), chance.between(-1, 0.4)], 1)
    forward = (1 - slope.square().sum(1, keepdim=True)).relu().sqrt()
    facing = (slope * lamp).sum(1, keepdim=True) + 0.8 * forward
    return 1 + chance.between(0.25, 0.85) * (F.softplus(facing, 5) / 0.7 - 1)


def hand(scene: Tensor, place: Tensor, hands: Tensor, chance: Chance) -> Layer:
    """In the face's own colour and light, as a rule, and reaching in from below or from a side."""
    knuckles = somewhere(chance, 0.85) + place.new_tensor([0.0, 0.3]).view(1, 2, 1, 1)
    angle = -1.2 * knuckles[:, :1] * chance.between(0, 1.5) + 1.3 * chance.between(-1.2, 1.2) ** 3
    points = about(place, knuckles, angle) / (WIDTH / 2 * chance.factor(0.8, 1.25))
    side = torch.cat([2 * chance.coin(0.5) - 1, chance.coin(1)], 1)
    drawn = sampled(hands[torch.randint(len(hands), (len(scene),))].float(), points * side, "border")
    cover, slope, dark, nail = drawn.split([1, 2, 1, 1], 1)
    skin = part(scene, SKIN)
    broad = F.avg_pool2d(torch.cat([scene[:, :3] * skin, skin], 1), 32)
    mean = mean_over(scene[:, :3], skin)
    local = F.interpolate((broad[:, :3] + 0.1 * mean) / (broad[:, 3:] + 0.1), chance.size, mode="bicubic")
    tone = mean.lerp(local, chance.between(0, 1)).lerp(chance.warm(0.25, 0.95), chance.coin(0.15))
    tone = tone * chance.factor(0.8, 1.3) * chance.factor(0.96, 1.04, 3)
    tone = tone.lerp((tone * 1.2).lerp(chance.colour(), chance.coin(0.3)), nail * chance.between(0.3, 1))
    pores = chance.noise(110) * chance.between(0, 0.04) + chance.noise(36) * chance.between(0, 0.07)
    mottle = pores + chance.noise(12) * 0.08 + chance.noise(14, channels=3) * 0.02
    shading = (lit(slope * side, chance) * (1 - dark * chance.between(0.2, 0.75))).clamp(min=0.05)
    blood = 1 + place.new_tensor([-0.2, 0.05, 0.1]).view(1, 3, 1, 1) * chance.between(0, 1.5)
    shine = (shading - 1.1).relu() * chance.between(0, 0.4)
    return tone * shading**blood * mottle.exp() + shine, cover


def mask(place: Tensor, marks: Tensor, person: Tensor, chance: Chance) -> Layer:
    """A cloth mask, or a scarf pulled up."""
    x, y = place[:, :1] - 0.7 * marks[:, 1, :1], place[:, 1:] + chance.noise(9) * 0.015
    top = chance.between(0.08, 0.55) + x.abs() ** chance.between(0.7, 1.5) * chance.between(-0.05, 0.35)
    bottom = marks[:, CHIN, 1:] + chance.between(0, 0.2) - x.square() * chance.between(0.4, 1)
    pleats = ((y - 0.3 * x.square()) * chance.between(15, 40)).sin() * chance.between(0, 0.12)
    colour = cloth(chance) * (pleats + chance.ramp() * 0.3 - 0.4 * x.square()).exp()
    return colour, step(y - top) * step(bottom + 9 * chance.coin(0.35) - y) * person


def thing(sources: Tensor, scene: Tensor, place: Tensor, chance: Chance) -> Layer:
    """A blob, a slab, a ball or a rod: of cloth, of a corner of another picture, or of plain skin colour."""
    x, y = about(place, somewhere(chance, 0.8), chance.between(0, math.pi)).split(1, 1)
    wide = chance.factor(0.04, 0.5)
    long, power = wide * chance.factor(1, 2.5) + 2 * chance.coin(0.3), chance.factor(2, 12)
    radius = ((x.abs() / wide) ** power + (y.abs() / long) ** power) ** (1 / power)
    ragged = (chance.noise(10) * 0.1 + chance.noise(30) * chance.between(0, 0.03)) * chance.coin(0.35)
    cover = step((1 - radius.clamp(max=9)) * wide + ragged * wide.sqrt())
    colour = cloth(chance).lerp(wall(sources, chance), chance.coin(0.4))
    colour = colour.lerp(chance.between(0, 1, 3), chance.coin(0.15))
    flesh = (
        mean_over(scene[:, :3], part(scene, SKIN)) * chance.factor(0.85, 1.25) * chance.factor(0.94, 1.06, 3)
    )
    slope = (torch.cat([x / wide, y / long], 1).clamp(-1, 1) * 0.7) * chance.coin(0.6)
    return colour.lerp(flesh, chance.coin(0.15)) * lit(slope, chance), cover


def tongue(scene: Tensor, place: Tensor, marks: Tensor, chance: Chance) -> Layer:
    x, y = about(place, marks[:, 13], chance.between(-0.2, 0.2)).split(1, 1)
    wide, long = chance.between(0.14, 0.22), chance.between(0.2, 0.45)
    slope = torch.cat([x / wide, (y - 0.3 * long).relu() / (0.7 * long)], 1)
    cover = step((1 - slope.norm(dim=1, keepdim=True)) * wide) * step(y - x.square() * chance.between(0, 1))
    pink = torch.cat([chance.between(1.1, 1.35), chance.between(0.6, 0.85), chance.between(0.7, 0.95)], 1)
    skin = mean_over(scene[:, :3], part(scene, SKIN))
    colour = (pink * luminance(skin).clamp(min=0.3)).lerp(skin, chance.between(0, 0.4))
    shade = (1 - (-y.relu() / chance.between(0.02, 0.09)).exp()) * (1 - 0.25 * (-x.abs() / 0.02).exp())
    return colour * lit(0.7 * slope.clamp(-1, 1), chance) * shade * (chance.noise(90) * 0.05).exp(), cover


def locks(scene: Tensor, place: Tensor, chance: Chance) -> Layer:
    """A few strands or thick locks that hang from the crown."""
    root = torch.cat([chance.between(-0.6, 0.6), chance.between(-1.2, -0.8)], 1)
    x, y = about(place, root, chance.between(-0.6, 0.6)).split(1, 1)
    x = x + chance.between(-0.25, 0.25) * y.square() + chance.noise(10) * chance.between(0, 0.035)
    fine, cover = chance.streaks(y, x * 1.3), torch.zeros_like(x)
    twist = (y * chance.factor(25, 70) + x * chance.between(-60, 60)).sin() * chance.coin(0.3)
    for share in (1, 0.6, 0.4):
        length = chance.between(1.1, 2.5)
        end = torch.cat([chance.between(-0.4, 0.4), length], 1)
        width = chance.factor(0.012, 0.08) * (1.05 - (y / length).clamp(0, 1) ** 5) * (1 + 0.3 * fine)
        width = width * (1 + twist * 0.4)
        away = segment(torch.cat([x, y], 1), torch.zeros_like(end), end)
        cover = cover.maximum(step(width - away, 0.02) * chance.coin(share))
    grain = fine * 0.25 + chance.noise(70) * chance.between(0, 0.3) + chance.noise(8) * 0.25
    colour = mean_over(scene[:, :3], part(scene, HAIR)) * (grain + 0.3 * twist).exp()
    return colour * chance.factor(0.5, 1.4), cover


def shadow_of(cover: Tensor, chance: Chance) -> Tensor:
    shift = torch.randint(-3, 6, (2,)).tolist()
    soft = F.interpolate(soften(F.avg_pool2d(cover, 2), 1), scale_factor=2.0, mode="bilinear")
    redder = cover.new_tensor([0.85, 1.05, 1.1]).view(1, 3, 1, 1)
    return 1 - soft.roll(shift, (2, 3)) * chance.between(-0.15, 0.65).relu() * redder


def covered(scene: Tensor, layer: Layer, label: int, counts: Tensor, chance: Chance) -> Tensor:
    colour, cover = layer
    cover = cover.lerp(soften(cover, 1), chance.between(0, 1))
    shares = torch.eye(3, device=scene.device)[label].view(1, 3, 1, 1).expand_as(scene[:, :3])
    shaded = torch.cat([scene[:, :3] * shadow_of(cover, chance), scene[:, 3:]], 1)
    return shaded.lerp(torch.cat([colour.clamp(0, 1), shares, counts], 1), cover)


def some(chance: Chance, share: float) -> tuple[Tensor, Chance]:
    """That share of the batch, so that nothing is drawn for the rest."""
    chosen = torch.randperm(chance.batch)[: max(round(share * chance.batch), 1)]
    return chosen, Chance(len(chosen), chance.device, chance.size)


def make_covered(sources: Tensor, landmarks: Tensor, hands: Tensor, chance: Chance) -> Tensor:
    place, marks = choose_view(landmarks, chance, SPANS)
    face = look(sources, landmarks, place, chance)
    at, few = some(chance, 0.5)
    face[at] = recolour(face[at], few)
    hair, wear, skin = (part(face, each) for each in (HAIR, WEAR, SKIN))
    near, person = soften(skin, 4).ge(0.1).float(), 1 - part(face, BACKGROUND)
    scene = torch.cat([face[:, :3], 1 - hair, hair, 0 * hair, (0.4 + 0.6 * skin) * (1 - 0.4 * wear)], 1)
    at, few = some(chance, 0.08)
    bare_eyes = sources[at, GLASSES:].amax((1, 2, 3), keepdim=True) < 0.5
    scene[at, :3] = draw_glasses(scene[at, :3], place[at], marks[at], bare_eyes.float(), few)[0]
    at, few = some(chance, 0.33)
    scene[at] = covered(scene[at], locks(face[at], place[at], few), 1, 2.5 * near[at], few)
    at, few = some(chance, 0.08)
    scene[at] = covered(scene[at], tongue(face[at], place[at], marks[at], few), 2, near[at], few)
    at, few = some(chance, 0.08)
    scene[at] = covered(scene[at], mask(place[at], marks[at], person[at], few), 2, near[at], few)
    at, few = some(chance, 0.25)
    scene[at] = covered(scene[at], thing(sources[at], face[at], place[at], few), 2, near[at], few)
    at, few = some(chance, 0.42)
    scene[at] = covered(scene[at], hand(face[at], place[at], hands, few), 2, 0.6 + 0.4 * near[at], few)
    at, few = some(chance, 0.7)
    scene[at, :3] = degrade(grade(relight(scene[at, :3], person[at], few), few), few)
    return scene
