"""Painting the inside of a mouth that an edit has opened, in the light of the photo around it."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..renderers.colour import luminance
from ..renderers.filters import blur, mean_within, resize, smoothstep
from ..renderers.frames import Box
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
class _Look:
    """What the skin and lips say about the photo. Colours are `[3, 1, 1]`."""

    skin: Tensor
    lip: Tensor
    black: Tensor
    enamel: Tensor
    slope: float  # of log brightness, per millimetre to the right
    colourful: float  # 0 for a greyscale photo
    softness: float  # the width of its edges, in pixels
    grain: float


def paint_interior(view: Tensor, upper: Tensor, lower: Tensor, jaws: Jaws) -> Tensor:
    """`view` with teeth, gums and tongue between the inner lip curves, and a few pixels beyond them.

    `view` is an upright `[3, H, W]` crop about the mouth, whose lips are in place; what lies between them
    is not read. `upper` and `lower` are `[N, 2]` points from left to right that share their corners.
    """
    box = Box.around(torch.cat([upper, lower]), view, margin=4 + 0.02 * jaws.span)
    look = _read_look(view, upper, lower, jaws)
    zoom = math.ceil(DRAWN_PER_MM * SPAN_MM / jaws.span)
    interior = _shade(_opening(box, zoom, upper, lower, jaws), jaws, look)
    interior = blur(F.avg_pool2d(interior[None], zoom)[0], look.softness)
    interior = interior + look.grain * luminance(interior).sqrt() * _noise(box.size, 1.0, interior)
    toned = luminance(interior) * look.skin / luminance(look.skin)
    painted = view.clone()
    box.of(painted).copy_(torch.lerp(toned, interior, look.colourful).clamp(0, 1))
    return painted


def _opening(box: Box, zoom: float, upper: Tensor, lower: Tensor, jaws: Jaws) -> _Opening:
    origin, scale = upper.new_tensor([jaws.midline, jaws.bite]), SPAN_MM / jaws.span
    rows, columns = ((torch.arange(round(n * zoom), device=upper.device) + 0.5) / zoom for n in box.size)
    x, y = (columns + box.left - jaws.midline) * scale, (rows + box.top - jaws.bite) * scale
    upper, lower = (upper - origin) * scale, (lower - origin) * scale
    left, right = float(upper[0, 0]), float(upper[-1, 0])
    width = max(right - left, 1.0)
    below, above = y[:, None] - _height(upper, x), _height(lower, x) - y[:, None]
    return _Opening(x, y, below[None], above[None], ((2 * x - left - right) / width)[None, None], width)


def _height(curve: Tensor, x: Tensor) -> Tensor:
    """A curve's y at each x, level beyond its ends."""
    xs, ys = curve[:, 0].cummax(0).values, curve[:, 1]
    passed = ((x[:, None] - xs[:-1]) / xs.diff().clamp(min=1e-3)).clamp(0, 1)
    return ys[0] + passed @ ys.diff()


def _noise(size: tuple[int, ...], cell: float, like: Tensor) -> Tensor:
    """Repeatable noise of about unit variance, `[1, H, W]`, with features `cell` pixels wide."""
    cells = (1, math.ceil(size[0] / cell), math.ceil(size[1] / cell))
    return resize(torch.randn(cells, generator=torch.Generator().manual_seed(0)).to(like), size, "bicubic")


def _read_look(view: Tensor, upper: Tensor, lower: Tensor, jaws: Jaws) -> _Look:
    box = Box.around(torch.cat([upper, lower]), view, margin=0.22 * jaws.span)
    mouth, picture = _opening(box, 1, upper, lower, jaws), box.of(view)
    beyond = (mouth.along.abs() - 1) * mouth.width / 2
    distance = torch.hypot(torch.minimum(mouth.below, mouth.above).clamp(max=0), beyond.clamp(min=0))
    known = smoothstep(distance, 1.5, 2.5)
    grey = luminance(picture)
    ring = smoothstep(distance, 8, 11) * smoothstep(mouth.along.abs(), 1.4, 1.0) + 1e-4 * known
    lip = (
        known * smoothstep(mouth.above, -7, -5) * (mouth.above < 0) * smoothstep(mouth.along.abs(), 0.7, 0.4)
    )
    # Weighting by brightness reads the lit skin, not beard or shadow.
    skin = mean_within(picture, ring * grey**2).clamp(min=0.01)
    lip = mean_within(picture, (lip + 1e-4 * known) * grey).clamp(min=0.01)
    near = known * smoothstep(distance, 14, 8) * smoothstep(mouth.along.abs(), 1.1, 0.8)
    offset = mouth.x - mean_within(mouth.x.expand_as(near), near)
    slope = mean_within(offset * (grey + 0.03).log(), near) / (mean_within(offset**2, near) + 1)
    darkest = torch.where(known > 0.99, grey, 1).min()
    colourful = smoothstep(torch.maximum(_saturation(skin), _saturation(lip)), 0.03, 0.22)
    softness, grain = _texture(grey, smoothstep(distance, 2.5 + 4 * SPAN_MM / jaws.span, 9))
    return _Look(
        skin,
        lip,
        darkest * (skin / luminance(skin)),
        _enamel(skin, lip),
        float(slope.clamp(-0.03, 0.03)),
        float(colourful),
        softness,
        grain,
    )


def _saturation(colour: Tensor) -> Tensor:
    return 1 - colour.min() / colour.max()


def _enamel(skin: Tensor, lip: Tensor) -> Tensor:
    """The colour of lit front teeth."""
    cast = (skin / skin[1]) ** _tint(skin, 0.22, 0, 0.3) * (lip / lip[1]) ** _tint(skin, 0, 0, 0.12)
    return 1.02 * skin[0] ** 0.3 * lip[0] ** 0.38 * cast / luminance(cast)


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
    under_lip = 1 - 0.4 * torch.exp(-(mouth.below - 0.4).clamp(min=0) / (1.2 * reach))
    over_lip = 1 - 0.12 * torch.exp(-(mouth.above - 0.5).clamp(min=0) / reach)
    slit = 1 - 0.4 * torch.exp(-(mouth.below + mouth.above).clamp(min=0) / (2.5 * reach))
    inward = (1 - mouth.along.abs()).clamp(min=0) * mouth.width / 2
    corner = 1 - 0.92 * torch.exp(-((inward / (3.5 + 0.16 * depth)) ** 1.5))
    return under_lip * over_lip * slit * corner / (1 + (depth / 44) ** 2)


def _shade(mouth: _Opening, jaws: Jaws, look: _Look) -> Tensor:
    """The cavity, the lower row, the upper row and the lips' wet edges, from back to front."""
    drop, per_mm = jaws.drop * SPAN_MM / jaws.span, 1 / float(mouth.x[1] - mouth.x[0])
    light = math.atan(45 * look.slope)
    gain = torch.exp(0.8 * look.slope * mouth.x.clamp(-25, 25))
    flesh = (look.skin * look.lip).sqrt() * _tint(gain, 1.0, 0.84, 0.88)
    flesh = flesh * (0.62 * luminance(look.enamel) / luminance(flesh)) ** 0.7
    top, bottom = (draw_row(mouth.x, mouth.y, jaws.yaw, jaws.pitch, light, d) for d in (None, drop))
    mottle = 1 + 0.012 * _noise(mouth.below.shape[1:], 1.3 * per_mm, gain)
    overhang = 0.9 * (1 - 0.92 * blur(top.enamel, 0.7 * per_mm)) * (1 - 0.3 * blur(top.enamel, 2 * per_mm))
    picture = _cavity(mouth, jaws, flesh, per_mm) * gain
    picture = _over(picture, bottom, mouth, gain * mottle * overhang, flesh, look)
    picture = _over(picture, top, mouth, gain * mottle, flesh, look)
    picture = picture + 0.7 * look.black.clamp(max=0.2) * (1 - picture) ** 4
    corner = 0.4 + 0.6 * smoothstep(mouth.along.abs(), 1.05, 0.5)
    wet = look.lip * gain * corner
    picture = torch.lerp(picture, wet * _tint(wet, 0.62, 0.46, 0.46), smoothstep(mouth.below, 0.9, -0.1))
    return torch.lerp(picture, wet * _tint(wet, 0.8, 0.66, 0.66), smoothstep(mouth.above, 0.8, -0.1))


def _over(behind: Tensor, row: Row, mouth: _Opening, gain: Tensor, flesh: Tensor, look: _Look) -> Tensor:
    """A row of teeth over what lies behind it. Shadows turn red, being lit by the flesh around them."""
    cover = row.enamel + row.gum
    lit = gain * _daylight(mouth, row.depth / cover.clamp(min=1e-3))
    shade, stain = (layer / row.enamel.clamp(min=1e-3) for layer in (row.shade, row.stain))
    shade = (lit * shade).clamp(min=1e-3)
    enamel = look.enamel * shade * torch.exp(shade.log().clamp(max=0) * _tint(lit, -0.2, 0.06, 0.2))
    enamel = enamel * torch.exp(-stain * _tint(lit, 0.0, 0.035, 0.11))
    enamel = enamel + 0.24 * row.gloss * lit**2 * luminance(look.enamel)
    enamel = enamel / (1 + enamel.amax(0) ** 12) ** (1 / 12)
    return behind * (1 - cover) + enamel * row.enamel + flesh * lit ** _tint(lit, 0.8, 1.1, 1.1) * row.gum


def _cavity(mouth: _Opening, jaws: Jaws, flesh: Tensor, per_mm: float) -> Tensor:
    """The tongue, rising from behind the lower teeth into the dark."""
    drop = jaws.drop * SPAN_MM / jaws.span
    x = (mouth.x + 14 * math.sin(jaws.yaw)) / 21
    back = drop - mouth.y[:, None]
    crest = 2.5 + 0.5 * drop
    dome = smoothstep(back / crest + 0.55 * x.abs() ** 3, 1.25, 0.35) * smoothstep(x.abs(), 1.15, 0.6)
    groove = 1 - 0.14 * torch.exp(-((x / 0.12) ** 2)) * smoothstep(back, 2, 7)
    size = mouth.below.shape[1:]
    bumps = 1 + 0.035 * _noise(size, 0.6 * per_mm, x) + 0.03 * _noise(size, 3 * per_mm, x)
    tongue = dome * groove * bumps * (0.7 + 0.3 * smoothstep(back, 0, 4.5)) * _daylight(mouth, 14)
    lit = 0.11 + (0.3 + 0.45 * min(drop / 18, 1)) * tongue
    return flesh * lit ** _tint(lit, 0.92, 1.12, 1.1)
