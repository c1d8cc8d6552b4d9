"""Giving stretched and invented pixels the photo's own fine texture.

Such pixels are few and scattered, so they are worked on as one row, `[1, N]`.
"""

import math

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from ..renderers.filters import blur, blur_within, gradient, length, smoothstep
from ..renderers.frames import Box, Frame, crop, pixel_grid, spread
from ..renderers.resample import read
from ..renderers.warp import along, squeeze

STRIP = 0.07  # eye spans of texture that move as one
STRIDE = 14  # cells of the wall


def _chosen(weight: Tensor, box: Box) -> tuple[Tensor, Tensor, Tensor]:
    """The pixels of `box` that have some `weight`: their flat indices, their x and their y."""
    index = torch.from_numpy(np.flatnonzero(weight.numpy() > 0.02))
    rows = index // box.size[1]
    return index, (index - rows * box.size[1] + (box.left + 0.5))[None], (rows + (box.top + 0.5))[None]


def _softened(grain: Tensor, most: Tensor | float) -> Tensor:
    """Without the strong edges, which must not be seen twice."""
    return grain / (grain / most).square_().square_().add_(1)


def _way_out(hole: Tensor) -> Tensor:
    """For each cell, whole strides along one axis to the nearest outside. So lines are copied straight."""
    nearest = distance_transform_edt(hole[0].numpy(), return_distances=False, return_indices=True)
    way = torch.from_numpy(nearest).flip(0) + 0.5 - pixel_grid(*hole.shape[1:]).movedim(-1, 0)
    way, depth = blur(way, 2.5), length(way)
    sideways = 1.5 * way[0].abs() > way[1].abs()
    return way.sign() * torch.stack([sideways, ~sideways]) * STRIDE * (1.3 * depth / STRIDE).ceil()


def borrow_grain_(wall: Tensor, bared: Tensor, box: Box, picture: Tensor, frame: Frame, hole: Tensor) -> None:
    """Where the `wall` in `box` is `bared`, give it the texture from outside the `hole` on `frame`."""
    index, x, y = _chosen(bared, box)
    if hole.all() or not len(index):
        return
    known, green = (~hole).float(), picture[1:2]
    smooth = blur_within(crop(green, frame), known, 1.5)
    # A texture is about as strong all over. A lone edge is not, and would be etched into the hole.
    size = (read(green, *frame.lines(), "nearest") - smooth).abs_().add_(1e-3)
    usual, mean = blur_within(torch.cat([size.log(), size]), known, 6).split(1)
    most = (4.5 * usual.exp() * smoothstep(usual.exp() / mean, 0.35, 0.6)).clamp_(0.004, 0.25)
    x, y = frame.inward(x, y)
    dx, dy = read(_way_out(hole), x, y, "nearest")
    smooth, most, known = read(torch.cat([smooth, most, known]), x + dx, y + dy)
    grain = _softened(read(green, *frame.outward(x + dx, y + dy), "nearest")[0] - smooth, most) * known
    colours = wall.view(len(wall), -1)[:3]
    own = colours[:, index] + 0.1
    colours.index_add_(1, index, grain * bared.flatten()[index] * own / own[1])


def restore_grain_(layer: Tensor, picture: Tensor, box: Box, frame: Frame, flow: Tensor, span: float) -> None:
    """Where a `flow` has stretched the `layer` in `box` along the frame's x, trade its streaks for whole
    strips of the picture's texture. Two sets of strips overlap, so that neither's seams show."""
    stretched = smoothstep(squeeze(flow), 0.85, 0.55)
    if stretched.max() < 0.02:
        return
    edges = length(gradient(blur(crop(picture[1:2], frame), 0.5))) * (span / frame.step)
    edges = along(edges, flow)
    weight = spread(stretched / (1 + edges**2), frame, box)
    index, x, y = _chosen(weight.mul_(layer[-1:].square().square_()), box)
    if not len(index):
        return
    grain = _softened(box.of(picture[1:2]) - blur(box.of(picture[1:2]), max(0.009 * span, 1)), 0.05)
    (x, y), period = frame.inward(x, y), STRIP * span / frame.step
    inner = frame.within(Frame.axes((box.left, box.top)))

    def carried(ahead: Tensor | float, across: Tensor | float) -> Tensor:
        dx, dy = read(flow, x - ahead, y)
        return read(grain, *inner.outward(x + dx, y + dy + across))[0]

    def strips(place: Tensor) -> Tensor:
        """Each is shifted along itself, or what two neighbours share would be seen twice."""
        number = place.floor()
        within = place - number
        return (math.pi * within).sin() * carried((within - 0.5) * period, period * (2.4 * number).sin())

    change = 1.25 * (strips(x / period) + strips(x / period + 7.5)) - carried(0, 0)
    layer.view(len(layer), -1)[:3].index_add_(1, index, (change * weight.flatten()[index]).expand(3, -1))
