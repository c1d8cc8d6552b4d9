"""The gap between the lips, measured in millimetres from the front teeth."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..renderers.frames import Box
from ..renderers.outlines import curve

SPAN_MM = 88.0  # to the eye span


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
class Opening:
    """A grid over the mouth, in millimetres from the front teeth."""

    x: Tensor  # [W]
    y: Tensor  # [H]
    below: Tensor  # distance below the upper lip, [1, H, W]
    above: Tensor  # distance above the lower lip
    along: Tensor  # -1 at the left corner to 1 at the right, [1, 1, W]
    width: float


def opening(box: Box, zoom: int, upper: Tensor, lower: Tensor, jaws: Jaws) -> Opening:
    origin, scale = upper.new_tensor([jaws.midline, jaws.bite]), SPAN_MM / jaws.span
    rows, columns = ((torch.arange(n * zoom, device=upper.device) + 0.5) / zoom for n in box.size)
    x, y = (columns + box.left - jaws.midline) * scale, (rows + box.top - jaws.bite) * scale
    upper, lower = (upper - origin) * scale, (lower - origin) * scale
    left, right = float(upper[0, 0]), float(upper[-1, 0])
    width = max(right - left, 1.0)
    below, above = _under(upper, x, y), -_under(lower, x, y)
    return Opening(x, y, below[None], above[None], ((2 * x - left - right) / width)[None, None], width)


def outside(mouth: Opening) -> Tensor:
    """Roughly how far each pixel is from the gap between the lips; 0 within it."""
    beyond = (mouth.along.abs() - 1) * mouth.width / 2
    return torch.hypot(torch.minimum(mouth.below, mouth.above).clamp(max=0), beyond.clamp(min=0))


def _under(lip: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The distance below a lip's curve, `[H, W]`, measured across it where it is steep."""
    before, level, after = curve(lip.cpu(), torch.stack([x - 1.5, x, x + 1.5]).cpu()).to(x)
    return (y[:, None] - level) / (1 + ((after - before) / 3).clamp(-2, 2) ** 2).sqrt()
