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
OVERJET = 2.5  # how far the lower row stands behind the upper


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
class _Crowns:
    """A row's teeth as the camera sees them, from back to front. Each field is `[N, 1, 1]`."""

    side: Tensor  # -1 on the picture's left
    x: Tensor  # of the tip
    y: Tensor
    radius: Tensor
    facing: Tensor
    quirk: Tensor  # from -1 to 1; no two teeth are mirror images
    z: Tensor
    turn: Tensor
    height: Tensor
    inner: Tensor
    outer: Tensor
    blunt: Tensor
    lean: Tensor
    stain: Tensor


def draw_row(x: Tensor, y: Tensor, yaw: float, pitch: float, light: float, edge: float | None = None) -> Row:
    """The upper row on evenly spaced columns `x` and rows `y`; the lower row if the y of its `edge` is given.

    `light` is the lamp's angle to the right of the camera.
    """
    teeth, rootward = (UPPER, -1) if edge is None else (LOWER, 1)
    placed = sorted(
        (_place(tooth, side, yaw, pitch, edge) for tooth in teeth for side in (-1, 1)), reverse=True
    )
    crowns = _Crowns(*x.new_tensor(placed).T[1:, :, None, None])
    maps = _gum(x, y, crowns, rootward)
    # All crowns are shaded at once, each in a small window, then laid down in turn.
    columns, rows = _windows(x, crowns.x, 15), _windows(y, crowns.y + 5.2 * rootward, 13)
    across, rise = crowns.side * (x[columns][:, None] - crowns.x), rootward * (y[rows][..., None] - crowns.y)
    layers, covers, shadows = _shade(across, rise, crowns, light)
    gum, depth = (maps[i][rows[..., None], columns[:, None]] for i in (1, 5))
    covers *= 1 - gum * smoothstep(crowns.z * gum - depth, 4, 8)  # nearer gum hides a far tooth
    corners = zip(rows[:, 0].tolist(), columns[:, 0].tolist(), strict=True)
    for (top, left), layer, cover, shadow in zip(corners, layers, covers, shadows, strict=True):
        window = maps[:, top : top + rows.shape[1], left : left + columns.shape[1]]
        window[2].mul_(shadow)
        window.lerp_(layer, cover)
    return Row(*maps[:, None])


def _windows(axis: Tensor, centres: Tensor, length: float) -> Tensor:
    """`[N, K]` indices of a run about each centre, moved to fit within the axis."""
    step = float(axis[1] - axis[0])
    count = min(math.ceil(length / step), len(axis))
    first = ((centres[:, 0] - axis[0]) / step - count / 2).round().clamp(0, len(axis) - count)
    return first.long() + torch.arange(count, device=axis.device)


def _place(tooth: Tooth, side: int, yaw: float, pitch: float, edge: float | None) -> tuple[float, ...]:
    """A tooth's distance, followed by the fields of `_Crowns`."""
    quirk = math.sin(12.9 * tooth.x + 2.1 * side)
    x, y, z = side * tooth.x, -tooth.short, tooth.z
    if edge is not None:
        y, z = tooth.short + edge * (1 - z / HINGE), z + OVERJET + 0.2 * edge
    x, z = x * math.cos(yaw) - z * math.sin(yaw), z * math.cos(yaw) + x * math.sin(yaw)
    y = y * math.cos(pitch) + tooth.z * math.sin(pitch - SMILE_ARC) + 0.16 * quirk
    facing, zoom = side * tooth.turn + yaw, CAMERA / (CAMERA + z)
    radius = math.hypot(tooth.width * math.cos(facing), tooth.thickness * math.sin(facing)) / 2
    form = (tooth.z, tooth.turn, tooth.height, *tooth.corners, tooth.blunt, tooth.lean, tooth.stain)
    return (z, side, zoom * x, zoom * y, zoom * radius, facing, quirk, *form)


def _gum(x: Tensor, y: Tensor, crowns: _Crowns, rootward: int) -> Tensor:
    """A row's maps with only its gum, which in each column starts half way up the frontmost tooth."""
    spans = smoothstep((x - crowns.x - 2.5 * crowns.side * crowns.lean).abs() - crowns.radius, 2.0, 0.4)
    share = ((spans + 1e-12).log() - crowns.z / 3).softmax(0)
    tip, height, depth = ((share * value).sum(0) for value in (crowns.y, crowns.height, crowns.z))
    cover = spans.amax(0) * smoothstep(rootward * (y[:, None] - tip) / height, 0.42, 0.6)
    none = torch.zeros_like(cover)
    return torch.stack([none, cover, none, none, none, cover * depth])


def _shade(across: Tensor, rise: Tensor, c: _Crowns, light: float) -> tuple[Tensor, Tensor, Tensor]:
    """Each crown's maps, its coverage, and the shadow that it casts on the teeth behind it.

    `across` runs away from the midline, and `rise` from the tip to the root.
    """
    u, v = (across - (c.lean + 0.015 * c.quirk) * (rise - 3)) / c.radius, rise / c.height
    corner = torch.where(u < 0, c.inner, c.outer) * (1 + 0.2 * c.quirk)
    wear = 0.05 * torch.sin(5 * u + 9 * c.quirk) + 0.14 * torch.cos(7 * c.quirk) * u
    from_edge = rise - corner * (c.blunt * u.abs().clamp(1e-3, 3).log()).exp() + wear
    from_side = (1 - u.abs()) * c.radius
    from_gum = (1 - torch.hypot(0.97 * u - 0.06 * v, (v - 0.38).clamp(min=0) / 0.62)) * c.radius + 0.25
    inside = (
        torch.minimum(from_edge, from_side) - (1 - (from_edge - from_side).abs() * 1.6).clamp(min=0) ** 2 / 7
    )
    cover = smoothstep(inside, -0.2, 0.2) * smoothstep(from_gum, -0.35, 0.45)

    # Neighbours touch a third of the way up; the line between them is faintest there.
    contact = _bell(v - 0.36, 0.2)
    gap = (0.3 + 0.35 * c.facing.sin() ** 2) * (1 - 0.6 * contact) * (1 + 0.3 * c.quirk)
    shadow = 1 - gap * torch.exp(inside.clamp(-9, 0) / 0.5) * smoothstep(from_gum, -1, 0)

    normal = c.side * (u * (0.4 + 0.3 * u.square().square())).clamp(-1, 1) + 0.42 * c.facing
    diffuse = 0.68 + 0.32 * torch.cos(normal - light)
    rim = 0.17 * (1 - 0.7 * contact) * torch.exp(-inside.clamp(min=0) / 0.5)
    rim += 0.08 * torch.exp(-from_gum.clamp(min=0) / 0.9)
    lobes = 0.02 * torch.cos(7 * u + 3 * c.quirk) * (1 - v) + 0.006 * torch.sin(19 * u + 4 * v)
    glassy = smoothstep(from_edge, 2.8, 0.9) * (0.4 + 0.6 * smoothstep(from_edge, 0.3, 0.9))
    shade = diffuse * (1 - rim) * (1 + 0.035 * c.quirk - 0.3 * (v - 0.42) ** 2 + lobes - 0.1 * glassy)
    stain = c.stain + 0.1 * c.quirk + 1.1 * smoothstep(v, 0.35, 1.1) - 0.45 * glassy

    # A broad sheen, and a glint along the ridge nearest to the lamp.
    streak, level = normal - (0.6 * light + 0.08 * c.side * (1 - v)), v - 0.52 - 0.09 * c.quirk
    glint = _bell(level, 0.135) * (0.5 + 0.4 * c.quirk) * (0.45 + c.turn).clamp(max=1.3)
    gloss = _bell(streak, 0.055) * glint + _bell(streak, 0.22) * (0.14 * _bell(level, 0.26))

    one = torch.ones_like(u)
    return torch.stack([one, 0 * one, shade, stain, gloss, c.z * one], 1), cover, shadow


def _bell(x: Tensor, width: float) -> Tensor:
    return (x / width).square().clamp(max=20).neg().exp()
