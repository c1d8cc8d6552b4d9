"""Drawn hands, as reliefs of tapering limbs: the training pictures hold almost no real ones."""

import math
import random

import torch
import torch.nn.functional as F
from chance import soften, step
from scipy.spatial.transform import Rotation
from torch import Tensor

from facewright.renderers.filters import blur, blur_within, gradient

SIDE, WIDTH = 192, 3.2  # a hand's picture, in pixels and in lengths of its palm
KNUCKLES = ((-0.31, 0.0, 0.95), (-0.1, -0.04, 1.05), (0.1, 0.0, 0.97), (0.29, 0.09, 0.78))  # x, y, length
BONES = (0.45, 0.28, 0.2)
X, Y, Z = torch.eye(3)  # the fingers point along -Y, and the back of the hand faces Z
between = random.uniform


def turned(vector: Tensor, axis: Tensor, angle: float) -> Tensor:
    return torch.from_numpy(Rotation.from_rotvec((axis * angle).numpy()).apply(vector.numpy())).float()


def finger(start: Tensor, direction: Tensor, axis: Tensor, length: float, curl: float) -> Tensor:
    """`[4, 3]` joints."""
    joints = [start]
    for bone, bend in zip(BONES, (between(0.2, 0.9), between(0.8, 1.2), 0.6), strict=True):
        direction = turned(direction, axis, curl * bend)
        joints.append(joints[-1] + bone * length * direction)
    return torch.stack(joints)


def skeleton() -> list[tuple[Tensor, list[float]]]:
    """Chains of joints with their radii: five fingers, then the palm's bones and the forearm."""
    curl, spread, thick = 1.6 * random.random() ** 2, between(-0.1, 0.8), between(0.085, 0.115)
    radii, wrist = [thick * share for share in (1.15, 1.05, 0.92, 0.8)], Y
    fingers, palm = [], []
    for x, y, length in KNUCKLES:
        own = between(0, 1.5) if random.random() < 0.2 else curl + between(-0.1, 0.15)
        knuckle = x * X + y * Y
        fingers.append(
            (finger(knuckle, turned(-Y, Z, spread * x + between(-0.06, 0.06)), X, length, own), radii)
        )
        palm.append((torch.stack([knuckle, wrist + 0.4 * x * X]), [1.35 * thick, 0.18]))
    out = turned(turned(-Y, Z, -between(0.3, 1.2)), Y, -between(0, 0.9))
    thumb = finger(0.78 * Y - 0.2 * X, out, Z, 1.05, between(-0.1, 0.4))
    elbow = wrist + 3 * turned(turned(Y, X, between(-0.6, 0.6)), Z, between(-0.4, 0.4))
    return [*fingers, (thumb, [0.19, 0.13, 0.11, 0.09]), *palm, (torch.stack([wrist, elbow]), [0.25, 0.42])]


def limb(place: Tensor, start: Tensor, end: Tensor, near: float, far: float) -> tuple[Tensor, Tensor, Tensor]:
    """Its height towards the camera, the distance inside its outline, and the way along it."""
    line, offset = (end - start)[:2, None, None], place - start[:2, None, None]
    along = (offset * line).sum(0) / line.square().sum().clamp(min=1e-6)
    share = along.clamp(0, 1)
    radius, away = near + share * (far - near), torch.hypot(*(offset - share * line))
    height = start[2] + share * (end - start)[2] + (radius**2 - away**2).clamp(min=0).sqrt()
    return height.where(radius - away > -0.02, -9), radius - away, along


def draw_hand() -> Tensor:
    """`[5, SIDE, SIDE]`: coverage, the normal's x and y, darkening by creases and crevices, and nails."""
    line = torch.linspace(-WIDTH / 2, WIDTH / 2, SIDE)
    place, pixels = torch.stack(torch.meshgrid(line, line, indexing="xy")), SIDE / WIDTH
    roll = random.gauss(0, 0.8) + math.pi * (random.random() < 0.2)
    view = torch.from_numpy(Rotation.from_euler("yx", [roll, random.gauss(0, 0.35)]).as_matrix()).float()
    limbs, marks = [], []
    for joints, radii in skeleton():
        joints = joints @ view.T
        for bone in range(len(radii) - 1):
            limbs.append(limb(place, joints[bone], joints[bone + 1], radii[bone], radii[bone + 1]))
            _, inside, along = limbs[-1]
            crease = (-(((along - 0.05) / 0.18) ** 2)).exp() * (along * between(25, 45)).cos() * (bone > 0)
            nail = step(along - 0.55, 0.1) * step(inside - 0.025) * (bone == 2) * (math.cos(roll) > 0.3)
            marks.append(torch.stack([crease, nail]))
    heights, insides, _ = map(torch.stack, zip(*limbs, strict=True))
    top, front = heights.max(0, keepdim=True)
    crease, nail = torch.stack(marks).gather(0, front.expand(1, 2, -1, -1))[0].split(1)
    cover = step(insides.amax(0, keepdim=True), 1 / pixels)
    top = top.clamp(min=-2) * cover
    flesh = blur_within(top, cover, 0.1 * pixels)
    back = soften(step(insides[-5:].amax(0, keepdim=True) - 0.04, 0.08), 3)  # no grooves between its bones
    relief = top.lerp(flesh, between(0.5, 0.9) * back).where(cover > 0.5, flesh - 0.12)
    slope = gradient(blur(relief, between(0.6, 1.4))) * pixels
    normal = F.normalize(torch.cat([-slope, torch.ones_like(cover)]), dim=0)
    crevice = (blur(relief, 0.05 * pixels) - relief).clamp(0, 0.06) / 0.06
    return torch.cat([cover, normal[:2], crevice + between(0.05, 0.3) * crease, nail])
