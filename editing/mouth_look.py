"""Reading a photo's exposure, colour, sharpness and grain from around its mouth."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..renderers.colour import luminance
from ..renderers.filters import blur, mean_within, smoothstep
from ..renderers.frames import Box
from .mouth_opening import SPAN_MM, Jaws, opening, outside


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


def read_look(view: Tensor, upper: Tensor, lower: Tensor, jaws: Jaws) -> Look:
    box = Box.around(torch.cat([upper, lower]), view, margin=0.22 * jaws.span)
    mouth, picture = opening(box, 1, upper, lower, jaws), box.of(view)
    distance = outside(mouth)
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


def in_look(interior: Tensor, look: Look) -> Tensor:
    """Grey or toned, if the photo is."""
    grey, skin = luminance(interior), luminance(look.skin)
    toned = grey + (look.skin - skin) * (grey / skin).clamp(max=1)
    return torch.lerp(toned, interior, look.colourful).clamp(0, 1)


def _hue_spread(picture: Tensor, weight: Tensor) -> Tensor:
    """How far colours stray from one hue, relative to the brightness; 0 if grey or toned."""
    chroma = picture[:2] - picture[1:]
    a, b, cross = mean_within(chroma[[0, 1, 0]] * chroma[[0, 1, 1]], weight).flatten()
    least = (a + b) / 2 - torch.hypot((a - b) / 2, cross)  # the smaller eigenvalue
    return least.clamp(min=0).sqrt() / (mean_within(picture, weight).mean() + 0.05)


def _enamel(skin: Tensor, lip: Tensor) -> Tensor:
    """The colour of lit front teeth, after a regression on the training smiles."""
    cast = (skin / skin[1]) ** per_channel(skin, 0.22, 0, 0.3) * (lip / lip[1]) ** per_channel(
        skin, 0, 0, 0.12
    )
    brightness = torch.minimum(skin[0] ** 0.27 * lip[0] ** 0.33, 2.2 * skin[0])  # no glow in the dark
    return brightness * cast / luminance(cast)


def _texture(grey: Tensor, weight: Tensor) -> tuple[float, float]:
    """The blur of the photo's edges in pixels, and the strength of its grain."""
    soft = blur(grey, 1.0)
    fine, coarse = (grey - soft).abs(), (soft - blur(soft, 1.7)).abs()
    ratio = float(mean_within(fine**2, weight) / (mean_within(coarse**2, weight) + 1e-9)) ** 0.5
    return min(max(0.55 / (ratio + 0.01), 0.3), 2.5), min(0.5 * float(mean_within(fine, weight)), 0.02)


def per_channel(like: Tensor, *channels: float) -> Tensor:
    return like.new_tensor(channels)[:, None, None]
