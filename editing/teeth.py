"""Two rows of teeth with their gums, drawn from average adult dimensions at any resolution.

Lengths are millimetres from the point between the upper front teeth's biting edges: x to the picture's
right, y down and z into the mouth.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..renderers.filters import smoothstep

SMILE_ARC = 0.19  # radians by which the biting plane rises towards the back of a level head
CAMERA, HINGE = 600.0, 110.0  # distances to the lens and to the jaw's joint
OVERBITE, OVERJET = 0.9, 2.5


@dataclass(frozen=True)
class Tooth:
    """A crown on the right of an arch. `turn` is the angle by which it faces away from the front."""

    x: float
    z: float
    turn: float
    width: float
    thickness: float
    height: float
    short: float  # how far its tip stops short of the biting plane
    corners: tuple[float, float]  # how far the inner and the outer corner fall back from the tip
    blunt: float  # the exponent of the edge's curve: high for a chisel, low for a cusp
    lean: float  # sideways run per unit of height
    stain: float


UPPER = (
    Tooth(4.25, 0.6, 0.14, 8.8, 3.0, 10.2, 0.0, (0.7, 1.3), 5.5, 0.025, 0.00),
    Tooth(11.3, 3.2, 0.55, 7.1, 3.4, 8.4, 0.5, (1.1, 2.0), 3.6, 0.08, 0.15),
    Tooth(16.2, 8.2, 1.00, 7.7, 5.2, 9.6, -0.6, (2.2, 3.2), 2.0, 0.10, 0.60),
    Tooth(19.7, 15.0, 1.20, 7.0, 5.6, 8.0, -0.4, (2.4, 3.2), 1.9, 0.11, 0.45),
    Tooth(22.7, 21.8, 1.25, 6.8, 6.0, 7.0, -0.3, (2.0, 3.0), 1.9, 0.12, 0.50),
    Tooth(25.4, 30.0, 1.32, 10.2, 7.4, 6.6, -0.3, (1.6, 2.2), 2.6, 0.11, 0.65),
    Tooth(27.6, 39.5, 1.40, 9.4, 7.6, 6.2, 0.0, (1.6, 2.2), 2.6, 0.10, 0.70),
)
LOWER = (
    Tooth(2.7, 0.3, 0.08, 5.7, 3.0, 8.6, 0.0, (0.6, 0.7), 6.0, 0.00, 0.30),
    Tooth(8.1, 1.7, 0.35, 6.1, 3.2, 8.8, 0.1, (0.6, 1.0), 5.0, 0.01, 0.35),
    Tooth(13.0, 5.0, 0.80, 7.0, 5.4, 9.8, -0.2, (1.3, 2.0), 2.2, 0.03, 0.70),
    Tooth(16.8, 11.0, 1.10, 7.0, 7.0, 8.4, 0.5, (1.7, 2.1), 2.0, 0.08, 0.60),
    Tooth(19.6, 17.8, 1.22, 7.1, 7.8, 7.8, 0.7, (1.5, 1.8), 2.3, 0.10, 0.60),
    Tooth(22.6, 26.5, 1.30, 11.0, 9.8, 7.4, 0.8, (1.3, 1.6), 3.0, 0.12, 0.70),
    Tooth(25.4, 37.0, 1.38, 10.4, 9.8, 7.0, 0.4, (1.3, 1.6), 3.0, 0.12, 0.70),
)


@dataclass(frozen=True)
class Row:
    """Maps of one arch, each `[1, H, W]` and already multiplied by its coverage."""

    enamel: Tensor
    gum: Tensor
    shade: Tensor  # of the enamel: 1 on the face of a front tooth
    stain: Tensor  # of the enamel: negative at glassy edges, positive where dentine shows
    gloss: Tensor
    depth: Tensor


@dataclass(frozen=True)
class _Placed:
    """A tooth as the camera sees it; `x` and `y` are its tip, and `side` is -1 on the picture's left."""

    tooth: Tooth
    side: int
    x: float
    y: float
    depth: float
    radius: float
    facing: float
    quirk: float


def draw_row(x: Tensor, y: Tensor, yaw: float, pitch: float, light: float, drop: float | None = None) -> Row:
    """The upper row at columns `x` and rows `y`, or the lower row if its `drop` is given.

    `light` is the lamp's angle to the right of the camera.
    """
    teeth, rootward = (UPPER, -1) if drop is None else (LOWER, 1)
    placed = [_place(tooth, side, yaw, pitch, drop) for tooth in teeth for side in (-1, 1)]
    placed.sort(key=lambda crown: -crown.depth)
    maps = x.new_zeros(6, len(y), len(x))
    for paint in (_paint_gum, _paint_crown):
        for crown in placed:
            columns = _between(x, crown.x - crown.radius - 3, crown.x + crown.radius + 3)
            rise = rootward * (y - crown.y)
            rows = _between(rise, -1.5, crown.tooth.height + (2 if paint is _paint_crown else 30))
            window = maps[:, rows, columns]
            if window.numel():
                paint(window, crown.side * (x[columns] - crown.x)[None], rise[rows, None], crown, light)
    return Row(*maps[:, None])


def _between(values: Tensor, low: float, high: float) -> slice:
    """The run of a monotonic sequence that lies within bounds."""
    found = ((values > low) & (values < high)).nonzero()
    return slice(int(found[0]), int(found[-1]) + 1) if len(found) else slice(0, 0)


def _place(tooth: Tooth, side: int, yaw: float, pitch: float, drop: float | None) -> _Placed:
    quirk = math.sin(12.9 * tooth.x + 2.1 * side)  # no two teeth are mirror images
    x, y, z = side * tooth.x, -tooth.short, tooth.z
    if drop is not None:
        y, z = tooth.short - OVERBITE + drop * (1 - z / HINGE), z + OVERJET + 0.2 * drop
    x, z = x * math.cos(yaw) - z * math.sin(yaw), z * math.cos(yaw) + x * math.sin(yaw)
    y = y * math.cos(pitch) + tooth.z * math.sin(pitch - SMILE_ARC) + 0.16 * quirk
    facing, zoom = side * tooth.turn + yaw, CAMERA / (CAMERA + z)
    radius = math.hypot(tooth.width * math.cos(facing), tooth.thickness * math.sin(facing)) / 2
    return _Placed(tooth, side, zoom * x, zoom * y, z, zoom * radius, facing, quirk)


def _paint_gum(maps: Tensor, across: Tensor, rise: Tensor, crown: _Placed, _: float) -> None:
    reach = crown.radius + 1.2
    cover = smoothstep((across - crown.tooth.lean * (rise - 3)).abs(), reach + 0.8, reach - 0.8)
    cover = cover * smoothstep(rise, 0.42 * crown.tooth.height, 0.6 * crown.tooth.height)
    maps.lerp_(maps.new_tensor([0, 1, 0, 0, 0, crown.tooth.z])[:, None, None], cover)


def _paint_crown(maps: Tensor, across: Tensor, rise: Tensor, crown: _Placed, light: float) -> None:
    """`across` runs away from the midline, and `rise` from the tip to the root."""
    tooth = crown.tooth
    u = (across - (tooth.lean + 0.015 * crown.quirk) * (rise - 3)) / crown.radius
    v = rise / tooth.height
    corner = torch.where(u < 0, *tooth.corners) * (1 + 0.2 * crown.quirk)
    wear = 0.06 * torch.sin(5 * u + 9 * crown.quirk)
    from_edge = rise - corner * u.abs() ** tooth.blunt + wear
    from_side = (1 - u.abs()) * crown.radius
    from_gum = (1 - torch.hypot(0.97 * u - 0.06 * v, (v - 0.38).clamp(min=0) / 0.62)) * crown.radius + 0.25
    inside = -torch.logsumexp(-5 * torch.stack([from_edge, from_side]), 0) / 5

    # The crown darkens what lies just behind its outline, most where the gap opens near the gum.
    contact = torch.exp(-(((v - 0.36) / 0.2) ** 2))
    gap = (0.2 + 0.4 * abs(math.sin(crown.facing)) ** 2) * (1 - 0.6 * contact) * (1 + 0.3 * crown.quirk)
    maps[2] *= 1 - gap * torch.exp(inside.clamp(max=0) / 0.5) * smoothstep(from_gum, -1, 0)

    normal = crown.side * (0.4 * u + 0.3 * u**5).clamp(-1, 1) + 0.42 * crown.facing
    diffuse = 0.68 + 0.32 * torch.cos(normal - light)
    rim = 1 - 0.12 * (1 - 0.7 * contact) * torch.exp(-inside.clamp(min=0) / 0.5) - 0.08 * torch.exp(-from_gum.clamp(min=0) / 0.9)
    lobes = 0.012 * torch.cos(7 * u + 3 * crown.quirk) * (1 - v)
    glassy = smoothstep(from_edge, 2.4, 0.3)
    shade = diffuse * rim * (1 + lobes + 0.02 * crown.quirk - 0.07 * glassy - 0.3 * (v - 0.42) ** 2)
    stain = tooth.stain + 0.1 * crown.quirk + 1.1 * smoothstep(v, 0.35, 1.1) - 0.45 * glassy
    streak = (normal - light / 2 + 0.05 * torch.sin(2.3 * rise + 5 * crown.quirk)) / 0.1
    gloss = torch.exp(-(streak**2) - ((v - 0.55 - 0.07 * crown.quirk) / 0.17) ** 2)

    one = torch.ones_like(u)
    cover = smoothstep(inside, -0.2, 0.2) * smoothstep(from_gum, -0.35, 0.45)
    maps.lerp_(torch.stack([one, 0 * one, shade, stain, gloss, tooth.z * one]), cover)
