"""Giving stretched and invented pixels the photo's own fine texture."""

import math

import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from ..renderers.filters import blur, blur_within, gradient, resize, smoothstep
from ..renderers.frames import Box, Frame, pixel_grid, uncrop
from ..renderers.resample import read
from ..renderers.warp import squeeze

STRIP = 0.07  # eye spans of texture that move as one


def grain_of(picture: Tensor, sigma: float, most: float) -> Tensor:
    """`[1, H, W]`: what a blur would take away, without the strong edges, which must not be seen twice."""
    grain = picture[1:2] - blur(picture[1:2], sigma)
    return grain / (grain / most).square_().add_(1)


def mirrored_grain(picture: Tensor, box: Box, frame: Frame, hole: Tensor) -> Tensor:
    """Within a hole on `frame`, the texture of a few cells, from as far outside. `picture` is `box`'s."""
    if hole.all():
        return torch.zeros_like(picture[:1])
    nearest = distance_transform_edt(hole[0].numpy(), return_distances=False, return_indices=True)
    across = torch.from_numpy(nearest).flip(0) + 0.5 - pixel_grid(frame.height, frame.width).movedim(-1, 0)
    (dx, dy), (x, y) = uncrop(2.15 * frame.step * blur(across, 1.5), frame, box), box.lines()
    grain = grain_of(picture, 1.6 * frame.step, 0.3) * uncrop((~hole).float(), frame, box).square_()
    # A texture is about as strong all over. A lone edge is not, and would be etched into the hole.
    size = grain.abs().add_(1e-3)
    usual, mean = blur_within(resize(torch.cat([size.log(), size]), hole.shape[1:]), (~hole).float(), 6).split(1)
    most = 4.5 * usual.exp() * smoothstep(usual.exp() / mean, 0.35, 0.6) + 0.004
    grain = grain / (grain / resize(most, box.size)).square_().square_().add_(1)
    return read(grain, x - box.left + dx, y - box.top + dy, "nearest")


def restored_grain(
    layer: Tensor, picture: Tensor, box: Box, frame: Frame, flow: Tensor, span: float
) -> None:
    """Where a `flow` has stretched the `layer` along the frame's x, trade its streaks for whole strips of
    the picture's texture. Two sets of strips overlap, so that neither's seams show."""
    stretched = smoothstep(squeeze(flow), 0.85, 0.55)
    if not (stretched > 0.02).any():
        return
    corner = torch.tensor([box.left, box.top])
    window = Box.around(frame.grid()[stretched[0] > 0.02] - corner, layer, frame.step)
    target = window.shifted(box.left, box.top)
    source = Box.around(torch.tensor([[target.left, target.top], [target.right, target.bottom]]), picture, float(flow.abs().max()) * frame.step)
    grain, (x, y) = grain_of(source.of(picture), max(0.009 * span, 1), 0.07), frame.inward(*target.lines())
    period = STRIP * span / frame.step

    def carried(along: Tensor | float, across: Tensor | float) -> Tensor:
        dx, dy = read(flow, x - along, y)
        u, v = frame.outward(x + dx, y + dy + across)
        return read(grain, u - source.left, v - source.top)

    def strips(place: Tensor) -> Tensor:
        """Each is shifted along itself, or what two neighbours share would be seen twice."""
        phase = place % 1
        return (math.pi * phase).sin() * carried((phase - 0.5) * period, period * (2.4 * place.floor()).sin())

    fresh = strips(x / period) + strips(x / period + 7.5)
    edges = gradient(blur(window.of(layer)[1:2], 0.02 * span)).square_().sum(0) * span**2
    solid = window.of(layer)[-1:] ** 8 / (1 + edges)
    window.of(layer)[:3].addcmul_(fresh - carried(0, 0), uncrop(stretched, frame, target) * solid)
