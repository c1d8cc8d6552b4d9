"""Painting the inside of a mouth that an edit has opened, in the light of the photo around it."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..renderers.colour import luminance
from ..renderers.filters import blur, fill, mean_within, smoothstep
from ..renderers.frames import Box
from ..renderers.outlines import curve
from ..renderers.resample import sample
from .teeth import Row, draw_row

SPAN_MM = 88.0
BITE_BELOW_LIPS = 0.03
"""How far the upper teeth typically reach below the line of closed lips, in eye spans."""
DRAWN_PER_MM = 3.0  # smaller mouths are drawn enlarged, then averaged down


@dataclass(frozen=True)
class Jaws:
    """Where the teeth are, in the view's pixels."""

    span: float  # between the outer eye corners
    midline: float  # x of the gap between the upper front teeth
    bite: float  # y of their biting edge
    drop: float = 0.0  # how far the lower teeth have dropped from a closed bite
    yaw: float = 0.0  # radians; positive turns the nose to the picture's right
    pitch: float = 0.0  # radians; positive lifts the nose


@dataclass(frozen=True)
class _Opening:
    """A grid over the mouth, in millimetres from the front teeth."""

    x: Tensor  # [W]
    y: Tensor  # [H]
    below: Tensor  # distance below the upper lip, [1, H, W]
    above: Tensor  # distance above the lower lip
    along: Tensor  # -1 at the left corner to 1 at the right, [1, 1, W]
    width: float


@dataclass(frozen=True)
class Look:
    """What the skin and lips say about the photo. Colours are `[3, 1, 1]`."""

    skin: Tensor
    lip: Tensor
    black: Tensor
    enamel: Tensor
    slope: float  # of log brightness, per millimetre to the right
    colourful: float  # 0 for a greyscale or toned photo
    softness: float  # the width of its edges, in pixels
    grain: float


def paint_interior(view: Tensor, upper: Tensor, lower: Tensor, jaws: Jaws) -> Tensor:
    """`view` with teeth, gums and tongue between the inner lip curves, and a few pixels beyond them.

    `view` is an upright `[3, H, W]` crop about the mouth, whose lips are in place; what lies between them
    is not read. `upper` and `lower` are `[N, 2]` points from left to right that share their corners.
    """
    box = Box.around(torch.cat([upper, lower]), view, margin=4 + 0.02 * jaws.span)
    look = read_look(view, upper, lower, jaws)
    zoom = math.ceil(DRAWN_PER_MM * SPAN_MM / jaws.span)
    fine, mouth = (_opening(box, n, upper, lower, jaws) for n in (zoom, 1))
    drawing = F.avg_pool2d(_shade_rows(*_draw_rows(fine, jaws, look), fine, jaws, look), zoom)
    lips = fill(box.of(view), smoothstep(_outside(mouth), 0.3, 0.8))
    interior = blur(_within_lips(drawing, lips, mouth), look.softness)
    interior = interior + look.grain * luminance(interior).sqrt() * _noise(mouth, SPAN_MM / jaws.span)
    painted = view.clone()
    box.of(painted).copy_(in_look(interior, look))
    return painted


def in_look(interior: Tensor, look: Look) -> Tensor:
    """Grey or toned, if the photo is."""
    grey, skin = luminance(interior), luminance(look.skin)
    toned = grey + (look.skin - skin) * (grey / skin).clamp(max=1)
    return torch.lerp(toned, interior, look.colourful).clamp(0, 1)


def _opening(box: Box, zoom: int, upper: Tensor, lower: Tensor, jaws: Jaws) -> _Opening:
    origin, scale = upper.new_tensor([jaws.midline, jaws.bite]), SPAN_MM / jaws.span
    rows, columns = ((torch.arange(n * zoom, device=upper.device) + 0.5) / zoom for n in box.size)
    x, y = (columns + box.left - jaws.midline) * scale, (rows + box.top - jaws.bite) * scale
    upper, lower = (upper - origin) * scale, (lower - origin) * scale
    left, right = float(upper[0, 0]), float(upper[-1, 0])
    width = max(right - left, 1.0)
    below, above = _under(upper, x, y), -_under(lower, x, y)
    return _Opening(x, y, below[None], above[None], ((2 * x - left - right) / width)[None, None], width)


def _outside(mouth: _Opening) -> Tensor:
    """Roughly how far each pixel is from the gap between the lips; 0 within it."""
    beyond = (mouth.along.abs() - 1) * mouth.width / 2
    return torch.hypot(torch.minimum(mouth.below, mouth.above).clamp(max=0), beyond.clamp(min=0))


def _under(lip: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The distance below a lip's curve, `[H, W]`, measured across it where it is steep."""
    before, level, after = curve(lip.cpu(), torch.stack([x - 1.5, x, x + 1.5]).cpu()).to(x)
    return (y[:, None] - level) / (1 + ((after - before) / 3).clamp(-2, 2) ** 2).sqrt()


def _noise(mouth: _Opening, cell: float) -> Tensor:
    """Noise with features `cell` millimetres wide, `[1, H, W]`. Fixed to the teeth, it does not flicker."""
    tile = torch.randn(1, 96, 96, generator=torch.Generator().manual_seed(0)).to(mouth.x)
    points = torch.stack(torch.meshgrid(mouth.x, mouth.y, indexing="xy"), -1)
    return 1.25 * sample(tile, points / cell + 48, padding="reflection")


def read_look(view: Tensor, upper: Tensor, lower: Tensor, jaws: Jaws) -> Look:
    box = Box.around(torch.cat([upper, lower]), view, margin=0.22 * jaws.span)
    mouth, picture = _opening(box, 1, upper, lower, jaws), box.of(view)
    distance = _outside(mouth)
    known = smoothstep(distance, 1.5, 2.5)
    grey = luminance(picture)
    ring = smoothstep(distance, 8, 11) * smoothstep(mouth.along.abs(), 1.4, 1.0) + 1e-4 * known
    lower_lip = smoothstep(mouth.above, -7, -5) * (mouth.above < 0) * smoothstep(mouth.along.abs(), 0.7, 0.4)
    # Weighting by brightness reads the lit skin, not beard or shadow.
    skin = mean_within(picture, ring * grey**2).clamp(min=0.01)
    lip = mean_within(picture, (lower_lip + 1e-4) * known * grey).clamp(min=0.01)
    near = known * smoothstep(distance, 14, 8) * smoothstep(mouth.along.abs(), 1.1, 0.8)
    offset = mouth.x - mean_within(mouth.x.expand_as(near), near)
    slope = mean_within(offset * (grey + 0.03).log(), near) / (mean_within(offset**2, near) + 1)
    darkest = torch.where(known > 0.99, grey, 1).min()
    colourful = float(smoothstep(_hue_spread(picture, near + 1e-4 * known), 0.015, 0.026))
    softness, grain = _texture(grey, smoothstep(distance, 2.5 + 4 * SPAN_MM / jaws.span, 9))
    return Look(
        skin,
        lip,
        darkest * (skin / luminance(skin)),
        _enamel(skin, lip) * (1.15 - 0.15 * colourful),  # skin is duller in grey than in red
        float(slope.clamp(-0.03, 0.03)),
        colourful,
        softness,
        grain,
    )


def _hue_spread(picture: Tensor, weight: Tensor) -> Tensor:
    """How far colours stray from one hue, relative to the brightness; 0 if grey or toned."""
    chroma = picture[:2] - picture[1:]
    a, b, cross = mean_within(chroma[[0, 1, 0]] * chroma[[0, 1, 1]], weight).flatten()
    least = (a + b) / 2 - torch.hypot((a - b) / 2, cross)  # the smaller eigenvalue
    return least.clamp(min=0).sqrt() / (mean_within(picture, weight).mean() + 0.05)


def _enamel(skin: Tensor, lip: Tensor) -> Tensor:
    """The colour of lit front teeth, after a regression on the training smiles."""
    cast = (skin / skin[1]) ** _tint(skin, 0.22, 0, 0.3) * (lip / lip[1]) ** _tint(skin, 0, 0, 0.12)
    brightness = torch.minimum(skin[0] ** 0.27 * lip[0] ** 0.33, 2.2 * skin[0])  # no glow in the dark
    return brightness * cast / luminance(cast)


def _texture(grey: Tensor, weight: Tensor) -> tuple[float, float]:
    """The blur of the photo's edges in pixels, and the strength of its grain."""
    soft = blur(grey, 1.0)
    fine, coarse = (grey - soft).abs(), (soft - blur(soft, 1.7)).abs()
    ratio = float(mean_within(fine**2, weight) / (mean_within(coarse**2, weight) + 1e-9)) ** 0.5
    return min(max(0.55 / (ratio + 0.01), 0.3), 2.5), min(0.5 * float(mean_within(fine, weight)), 0.02)


def _tint(like: Tensor, *channels: float) -> Tensor:
    return like.new_tensor(channels)[:, None, None]


def _daylight(mouth: _Opening, depth: Tensor | float) -> Tensor:
    """The share of the light that gets past the lips to a surface `depth` behind the front teeth."""
    reach = 0.9 + 0.1 * depth
    under_lip = 1 - 0.48 * torch.exp(-(mouth.below - 0.4).clamp(min=0) / (1.5 * reach))
    over_lip = 1 - 0.12 * torch.exp(-(mouth.above - 0.5).clamp(min=0) / reach)
    slit = 1 - 0.4 * torch.exp(-(mouth.below + mouth.above).clamp(min=0) / (2.5 * reach))
    inward = (1 - mouth.along.abs()).clamp(min=0) * mouth.width / 2
    corner = 1 - 0.92 * torch.exp(-((inward / (3.5 + 0.16 * depth)) ** 1.5))
    return under_lip * over_lip * slit * corner / (1 + (depth / 44) ** 2)


def _draw_rows(mouth: _Opening, jaws: Jaws, look: Look) -> tuple[Row, Row]:
    """The upper and the lower teeth."""
    scene = (mouth.x, mouth.y, jaws.yaw, jaws.pitch, math.atan(45 * look.slope))
    return draw_row(*scene), draw_row(*scene, edge=_lower_edge(jaws.drop * SPAN_MM / jaws.span))


def _shade_rows(top: Row, bottom: Row, mouth: _Opening, jaws: Jaws, look: Look) -> Tensor:
    """The cavity, then the lower row, then the upper."""
    per_mm = 1 / float(mouth.x[1] - mouth.x[0])
    gain = torch.exp(0.8 * look.slope * mouth.x.clamp(-25, 25))
    flesh = (look.skin * look.lip).sqrt() * _tint(gain, 1.0, 0.84, 0.88)
    flesh = flesh * (0.62 * luminance(look.enamel) / luminance(flesh)) ** 0.7
    mottle = 1 + 0.013 * _noise(mouth, 1.3)
    overhang = 0.9 * (1 - 0.92 * blur(top.enamel, 0.7 * per_mm)) * (1 - 0.3 * blur(top.enamel, 2 * per_mm))
    picture = _cavity(mouth, jaws, flesh) * gain * overhang**0.25
    picture = _over(picture, _sunk(bottom), mouth, gain * mottle * overhang, flesh, look)
    picture = _over(picture, top, mouth, gain * mottle, flesh, look)
    return picture + 0.5 * look.black.clamp(max=0.2) * _tint(gain, 1.1, 0.85, 0.9) * (1 - picture) ** 4


def _sunk(row: Row) -> Row:
    """The lower row, with its back teeth lost between tongue and cheek."""
    shown = smoothstep(row.depth / (row.enamel + row.gum).clamp(min=1e-3), 28, 6)
    return Row(*(layer * shown for layer in vars(row).values()))


def _within_lips(drawing: Tensor, lips: Tensor, mouth: _Opening) -> Tensor:
    """The drawing behind `lips`, whose wet edges roll into shadow."""
    inside = torch.minimum(mouth.below, mouth.above)
    wet = lips * torch.exp(-smoothstep(inside, -0.3, 0.9) * _tint(lips, 0.2, 0.45, 0.42))
    return torch.lerp(wet, drawing, smoothstep(inside, 0.0, 0.8))


def _over(behind: Tensor, row: Row, mouth: _Opening, gain: Tensor, flesh: Tensor, look: Look) -> Tensor:
    """A row of teeth over what lies behind it. Shadows turn red, being lit by the flesh around them."""
    cover = row.enamel + row.gum
    lit = gain * _daylight(mouth, row.depth / cover.clamp(min=1e-3))
    shade, stain = (layer / row.enamel.clamp(min=1e-3) for layer in (row.shade, row.stain))
    shade = (lit * shade).clamp(min=1e-3)
    enamel = look.enamel * shade * torch.exp(shade.log().clamp(max=0) * _tint(lit, -0.2, 0.05, 0.2))
    enamel = enamel * torch.exp(-stain * _tint(lit, 0.0, 0.035, 0.11))
    enamel = enamel + 0.3 * row.gloss * lit**2 * luminance(look.enamel)
    enamel = enamel / (1 + enamel.amax(0) ** 12) ** (1 / 12)
    gum = flesh * _tint(lit, 0.96, 1.0, 1.04) * lit ** _tint(lit, 0.9, 1.15, 1.1)
    return behind * (1 - cover) + enamel * row.enamel + gum * row.gum


def _cavity(mouth: _Opening, jaws: Jaws, flesh: Tensor) -> Tensor:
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
    return flesh * lit ** _tint(lit, 0.92, 1.14, 1.1) + 0.6 * wet * flesh[0]


def _lower_edge(drop: float) -> float:
    """The y of the lower front teeth's edge. They rise from behind the lip as the jaw opens."""
    return 0.9 * drop - 0.9 - 1.2 * math.tanh(drop / 6)
