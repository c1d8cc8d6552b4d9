"""Smooth displacement fields. A flow is `[2, H, W]`: from each new pixel to where it reads the old."""

import torch
from torch import Tensor

from .filters import fill, gradient
from .frames import Box, pixel_grid
from .rasteriser import rasterise
from .resample import read


def _kernel(a: Tensor, b: Tensor) -> Tensor:
    lengths = a.square().sum(1, keepdim=True) + b.square().sum(1)
    squared = torch.addmm(lengths, a, b.T, alpha=-2).clamp_(min=1e-9)
    return torch.cat([squared.log().mul_(squared), torch.ones_like(a[:, :1]), a], 1)


def thin_plate(knots: Tensor, values: Tensor, slack: Tensor, points: Tensor) -> Tensor:
    """Thin-plate splines through `[N, C]` values at `[N, 2]` knots, read at `[H, W, 2]` points.

    Each row of `slack` (`[S, N]`) gives one spline, and how loosely it follows each knot. Coordinates
    should be of order 1. Returns `[S, C, H, W]`.
    """
    rows = _kernel(knots.double(), knots.double())
    system = torch.cat([rows, torch.cat([rows[:, -3:].T, rows.new_zeros(3, 3)], 1)])
    goal = torch.cat([values, values.new_zeros(3, values.shape[1])]).double()
    loose = torch.nn.functional.pad(slack.double(), (0, 3))
    weights = torch.cat([torch.linalg.solve(system + row.diag(), goal) for row in loose], 1).float()
    found = torch.cat([_kernel(chunk, knots) @ weights for chunk in points.flatten(0, 1).split(1024)])
    return found.T.reshape(len(slack), -1, *points.shape[:2])


def invert(motion: Tensor, depth: Tensor) -> Tensor:
    """The flow that moves each pixel by `motion`. Where pixels collide, the smaller `depth` shows."""
    height, width = motion.shape[-2:]
    index = torch.arange(height * width).view(height, width)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    triangles = torch.stack([a, b, c, a, c, d], -1).view(-1, 3)
    vertices = torch.cat([pixel_grid(height, width).permute(2, 0, 1) + motion, depth]).flatten(1).T
    fragments = rasterise(vertices[None], triangles, (height, width))
    return fill(fragments.interpolate(-motion.flatten(1).T[None], triangles)[0], fragments.mask[0])


def invert_rows(places: Tensor) -> Tensor:
    """The flow along x that takes each pixel of a `[1, H, W]` picture to `places`, which rise along a row."""
    x = (torch.arange(places.shape[-1]) + 0.5).expand_as(places).contiguous()
    after = torch.searchsorted(places.contiguous(), x).clamp_(1, places.shape[-1] - 1)
    low, high = places.gather(-1, after - 1), places.gather(-1, after)
    return after - 0.5 + (x - low) / (high - low).clamp(min=1e-3) - x


def along(picture: Tensor, flow: Tensor) -> Tensor:
    """The picture as a flow of its size shows it."""
    x, y = Box(0, 0, flow.shape[2], flow.shape[1]).lines(flow.device)
    return read(picture, x + flow[0], y + flow[1])


def squeeze(flow: Tensor) -> Tensor:
    """Old area per new pixel, `[1, H, W]`: below 1 where the picture is stretched."""
    (xx, xy), (yx, yy) = gradient(flow[:1]), gradient(flow[1:])
    return ((1 + xx) * (1 + yy) - xy * yx)[None]
