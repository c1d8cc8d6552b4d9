"""Giving stretched and invented pixels the photo's own fine texture."""

import math

import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from ..renderers.filters import blur
from ..renderers.frames import Box, Frame, pixel_grid, uncrop
from ..renderers.resample import read

STRIP = 0.07  # eye spans of texture that move as one


def grain_of(picture: Tensor, sigma: float, most: float) -> Tensor:
    """`[1, H, W]`: what a blur would take away, without the strong edges, which must not be seen twice."""
    grain = picture[1:2] - blur(picture[1:2], sigma)
    return grain / (grain / most).square_().add_(1)


def mirrored_grain(picture: Tensor, box: Box, frame: Frame, hole: Tensor) -> Tensor:
    """Within a hole on `frame`, what is finer than its cells, from as far outside. `picture` is `box`'s."""
    if hole.all() or frame.step < 1.5:
        return torch.zeros_like(picture[:1])
    nearest = distance_transform_edt(hole[0].numpy(), return_distances=False, return_indices=True)
    across = torch.from_numpy(nearest).flip(0) + 0.5 - pixel_grid(frame.height, frame.width).movedim(-1, 0)
    (dx, dy), (x, y) = uncrop(2.2 * frame.step * blur(across, 2), frame, box), box.lines()
    return read(grain_of(picture, 0.7 * frame.step, 0.12), x - box.left + dx, y - box.top + dy, "nearest")


def restored_grain(
    layer: Tensor, picture: Tensor, box: Box, frame: Frame, flow: Tensor, stretched: Tensor, span: float
) -> None:
    """Where a `flow` has `stretched` the `layer` along the frame's x, trade its streaks for whole strips of
    the picture's texture. Two sets of strips overlap, so that neither's seams show."""
    if not (stretched > 0.02).any():
        return
    corner = torch.tensor([box.left, box.top])
    window = Box.around(frame.grid()[stretched[0] > 0.02] - corner, layer, frame.step)
    target = window.shifted(box.left, box.top)
    source = Box.around(torch.tensor([[target.left, target.top], [target.right, target.bottom]]), picture, float(flow.abs().max()) * frame.step)
    grain, (x, y) = grain_of(source.of(picture), max(0.012 * span, 1), 0.14), frame.inward(*target.lines())
    period = STRIP * span / frame.step

    def carried(offset: Tensor | float) -> Tensor:
        dx, dy = read(flow, x - offset, y)
        u, v = frame.outward(x + dx, y + dy)
        return read(grain, u - source.left, v - source.top)

    phase = x / period % 1
    strips = sum((math.pi * p).sin() * carried((p - 0.5) * period) for p in (phase, (phase + 0.5) % 1))
    solid = window.of(layer)[-1:] ** 8
    window.of(layer)[:3].addcmul_(strips - carried(0), uncrop(stretched, frame, target) * solid)
