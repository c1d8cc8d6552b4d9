"""Painting the inside of a mouth that an edit has opened, in the light of the photo around it."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..renderers.colour import luminance
from ..renderers.filters import blur, fill, smoothstep
from ..renderers.frames import Box
from ..renderers.resample import sample
from .mouth_look import Look, in_look, per_channel, read_look
from .mouth_opening import SPAN_MM, Jaws, Opening, opening, outside
from .teeth import Row, draw_row

DRAWN_PER_MM = 3.0  # smaller mouths are drawn enlarged, then averaged down


def paint_interior(view: Tensor, upper: Tensor, lower: Tensor, jaws: Jaws) -> Tensor:
    """`view` with teeth, gums and tongue between the inner lip curves, and a few pixels beyond them.

    `view` is an upright `[3, H, W]` crop about the mouth, whose lips are in place; what lies between them
    is not read. `upper` and `lower` are `[N, 2]` points from left to right that share their corners.
    """
    box = Box.around(torch.cat([upper, lower]), view, margin=4 + 0.02 * jaws.span)
    look = read_look(view, upper, lower, jaws)
    zoom = math.ceil(DRAWN_PER_MM * SPAN_MM / jaws.span)
    fine, mouth = (opening(box, n, upper, lower, jaws) for n in (zoom, 1))
    drawing = F.avg_pool2d(_shade_rows(*_draw_rows(fine, jaws, look), fine, jaws, look), zoom)
    lips = fill(box.of(view), smoothstep(outside(mouth), 0.3, 0.8))
    interior = blur(_within_lips(drawing, lips, mouth), look.softness)
    interior = interior + look.grain * luminance(interior).sqrt() * _noise(mouth, SPAN_MM / jaws.span)
    painted = view.clone()
    box.of(painted).copy_(in_look(interior, look))
    return painted


def _noise(mouth: Opening, cell: float) -> Tensor:
    """Noise with features `cell` millimetres wide, `[1, H, W]`. Fixed to the teeth, it does not flicker."""
    tile = torch.randn(1, 96, 96, generator=torch.Generator().manual_seed(0)).to(mouth.x)
    points = torch.stack(torch.meshgrid(mouth.x, mouth.y, indexing="xy"), -1)
    return 1.25 * sample(tile, points / cell + 48, padding="reflection")


def _daylight(mouth: Opening, depth: Tensor | float) -> Tensor:
    """The share of the light that gets past the lips to a surface `depth` behind the front teeth."""
    reach = 0.9 + 0.1 * depth
    under_lip = 1 - 0.48 * torch.exp(-(mouth.below - 0.4).clamp(min=0) / (1.5 * reach))
    over_lip = 1 - 0.12 * torch.exp(-(mouth.above - 0.5).clamp(min=0) / reach)
    slit = 1 - 0.4 * torch.exp(-(mouth.below + mouth.above).clamp(min=0) / (2.5 * reach))
    inward = (1 - mouth.along.abs()).clamp(min=0) * mouth.width / 2
    corner = 1 - 0.92 * torch.exp(-((inward / (3.5 + 0.16 * depth)) ** 1.5))
    return under_lip * over_lip * slit * corner / (1 + (depth / 44) ** 2)


def _draw_rows(mouth: Opening, jaws: Jaws, look: Look) -> tuple[Row, Row]:
    """The upper and the lower teeth."""
    scene = (mouth.x, mouth.y, jaws.yaw, jaws.pitch, math.atan(45 * look.slope))
    return draw_row(*scene), draw_row(*scene, edge=_lower_edge(jaws.drop * SPAN_MM / jaws.span))


def _shade_rows(top: Row, bottom: Row, mouth: Opening, jaws: Jaws, look: Look) -> Tensor:
    """The cavity, then the lower row, then the upper."""
    per_mm = 1 / float(mouth.x[1] - mouth.x[0])
    gain = torch.exp(0.8 * look.slope * mouth.x.clamp(-25, 25))
    flesh = (look.skin * look.lip).sqrt() * per_channel(gain, 1.0, 0.84, 0.88)
    flesh = flesh * (0.62 * luminance(look.enamel) / luminance(flesh)) ** 0.7
    mottle = 1 + 0.013 * _noise(mouth, 1.3)
    overhang = 0.9 * (1 - 0.92 * blur(top.enamel, 0.7 * per_mm)) * (1 - 0.3 * blur(top.enamel, 2 * per_mm))
    picture = _cavity(mouth, jaws, flesh) * gain * overhang**0.25
    picture = _over(picture, _sunk(bottom), mouth, gain * mottle * overhang, flesh, look)
    picture = _over(picture, top, mouth, gain * mottle, flesh, look)
    return picture + 0.5 * look.black.clamp(max=0.2) * per_channel(gain, 1.1, 0.85, 0.9) * (1 - picture) ** 4


def _sunk(row: Row) -> Row:
    """The lower row, with its back teeth lost between tongue and cheek."""
    shown = smoothstep(row.depth / (row.enamel + row.gum).clamp(min=1e-3), 28, 6)
    return Row(*(layer * shown for layer in vars(row).values()))


def _within_lips(drawing: Tensor, lips: Tensor, mouth: Opening) -> Tensor:
    """The drawing behind `lips`, whose wet edges roll into shadow."""
    inside = torch.minimum(mouth.below, mouth.above)
    wet = lips * torch.exp(-smoothstep(inside, -0.3, 0.9) * per_channel(lips, 0.2, 0.45, 0.42))
    return torch.lerp(wet, drawing, smoothstep(inside, 0.0, 0.8))


def _over(behind: Tensor, row: Row, mouth: Opening, gain: Tensor, flesh: Tensor, look: Look) -> Tensor:
    """A row of teeth over what lies behind it. Shadows turn red, being lit by the flesh around them."""
    cover = row.enamel + row.gum
    lit = gain * _daylight(mouth, row.depth / cover.clamp(min=1e-3))
    shade, stain = (layer / row.enamel.clamp(min=1e-3) for layer in (row.shade, row.stain))
    shade = (lit * shade).clamp(min=1e-3)
    enamel = look.enamel * shade * torch.exp(shade.log().clamp(max=0) * per_channel(lit, -0.2, 0.05, 0.2))
    enamel = enamel * torch.exp(-stain * per_channel(lit, 0.0, 0.035, 0.11))
    enamel = enamel + 0.3 * row.gloss * lit**2 * luminance(look.enamel)
    enamel = enamel / (1 + enamel.amax(0) ** 12) ** (1 / 12)
    gum = flesh * per_channel(lit, 0.96, 1.0, 1.04) * lit ** per_channel(lit, 0.9, 1.15, 1.1)
    return behind * (1 - cover) + enamel * row.enamel + gum * row.gum


def _cavity(mouth: Opening, jaws: Jaws, flesh: Tensor) -> Tensor:
    """The tongue, rising from behind the lower teeth into the dark."""
    drop = max(jaws.drop, 0) * SPAN_MM / jaws.span
    x = (mouth.x + 12 * math.sin(jaws.yaw)) / 20
    back = _lower_edge(drop) - mouth.y[:, None]
    groove = torch.exp(-(((x + 0.02 * torch.sin(0.4 * back)) / 0.16) ** 2))
    rise = (back + 1) / (2.5 + 0.42 * drop) + 0.1 * groove
    radius = (rise.clamp(min=0) ** 2.4 + x.abs() ** 2.4) ** (1 / 2.4)
    dome = smoothstep(radius, 1.15, 0.8) * (1 - 0.6 * radius**2).clamp(min=0)
    tip = 0.55 + 0.45 * smoothstep(back - 5 * x**2, -1.5, 3)
    fine, coarse = _noise(mouth, 0.5), _noise(mouth, 2.5)
    surface = 1 + 0.07 * fine + 0.07 * coarse - 0.2 * groove * smoothstep(rise, 0.2, 0.6)
    tongue = dome * tip * surface * _daylight(mouth, 12) * (0.25 + 0.85 * min(drop / 18, 1))
    cheeks = 0.1 * smoothstep(x.abs(), 0.7, 1.3) * _daylight(mouth, 12)
    lit = 0.07 + 0.008 * coarse + cheeks + tongue
    wet = smoothstep(fine + coarse, 0.5, 3.5) * torch.exp(-(((rise - 0.35) / 0.2) ** 2)) * tongue**2
    return flesh * lit ** per_channel(lit, 0.92, 1.14, 1.1) + 0.6 * wet * flesh[0]


def _lower_edge(drop: float) -> float:
    """The y of the lower front teeth's edge. They rise from behind the lip as the jaw opens."""
    return 0.9 * drop - 0.9 - 1.2 * math.tanh(drop / 6)
