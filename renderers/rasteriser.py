"""A batched scanline z-buffer rasteriser in plain torch.

Vertices are in pixels: x rightwards, y downwards, z away from an orthographic camera.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

EDGE = 1e-4  # pixels; keeps a centre that lies exactly on the outline inside, despite rounding


@dataclass(frozen=True, eq=False)
class Fragments:
    """The nearest triangle at each pixel."""

    triangle: Tensor  # [B, H, W], -1 where there is none
    barycentric: Tensor  # [B, H, W, 3], 0 where there is none

    @property
    def mask(self) -> Tensor:
        return (self.triangle >= 0)[:, None].to(self.barycentric.dtype)

    def interpolate(self, attributes: Tensor, triangles: Tensor) -> Tensor:
        """Per-vertex `[B, V, C]` values as `[B, C, H, W]` pictures, 0 where there is no triangle."""
        batch, count, channels = attributes.shape
        triangles = torch.cat([triangles.new_zeros(1, 3), triangles])  # a slot for the background
        corners = triangles.index_select(0, self.triangle.flatten() + 1).view(batch, -1)
        corners = corners + count * torch.arange(batch, device=corners.device)[:, None]
        values = attributes.contiguous().view(-1, channels).index_select(0, corners.flatten())
        values = values.view(*self.barycentric.shape, channels) * self.barycentric[..., None]
        return (values[..., 0, :] + values[..., 1, :] + values[..., 2, :]).permute(0, 3, 1, 2)


def rasterise(vertices: Tensor, triangles: Tensor, size: tuple[int, int]) -> Fragments:
    """Draw both sides of `[T, 3]` triangles over `[B, V, 3]` vertices into `size` = (height, width)."""
    (height, width), batch, device = size, len(vertices), vertices.device
    corners = vertices[:, triangles].flatten(0, 1)
    slopes = _slopes(corners)
    owner, y, left, length = _spans(corners, slopes.isfinite().flatten(1).all(1), height, width)
    # Along a span, (second weight, third weight, depth) = start + step * pixels from its left end.
    origin, (step, down) = corners[:, 0].index_select(0, owner), slopes.index_select(0, owner).unbind(1)
    start = step * (left + 0.5 - origin[:, 0])[:, None] + down * (y + 0.5 - origin[:, 1])[:, None]
    start[:, 2] += origin[:, 2]

    span, along = _expand(length)
    pixel = ((owner // len(triangles) * height + y) * width + left).index_select(0, span).add_(along)
    depth = start[:, 2].index_select(0, span).addcmul_(step[:, 2].index_select(0, span), along.to(step.dtype))
    winner = _nearest(pixel, depth, span, batch * height * width)

    def at_pixels(per_span: Tensor, background: int = 0) -> Tensor:
        return F.pad(per_span, (1, 0), value=background).index_select(0, winner).view(batch, height, width)

    along = torch.arange(width, device=device, dtype=depth.dtype) - at_pixels(left.to(depth.dtype))
    u, v = (at_pixels(start[:, i]).addcmul_(at_pixels(step[:, i]), along) for i in (0, 1))
    barycentric = torch.stack([winner.clamp(max=1).view_as(u) - u - v, u, v], -1)
    return Fragments(at_pixels(owner % len(triangles), -1), barycentric)


def _slopes(corners: Tensor) -> Tensor:
    """`[T, 2, 3]`: d(second weight, third weight, depth) / d(x, y). Not finite where there is no area."""
    (ux, uy, uz), (vx, vy, vz) = (corners[:, 1] - corners[:, 0]).T, (corners[:, 2] - corners[:, 0]).T
    slopes = torch.stack([vy, -uy, vy * uz - uy * vz, -vx, ux, ux * vz - vx * uz], 1)
    return (slopes / (ux * vy - uy * vx)[:, None]).view(-1, 2, 3)


def _spans(corners: Tensor, drawn: Tensor, height: int, width: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """(triangle, y, left, length) for each row of pixels that each drawn triangle crosses.

    Every edge is followed from its upper end, so neighbours agree on it to the bit and leave no cracks.
    """
    ys, order = corners[..., 1].sort(1)
    (x0, x1, x2), (y0, y1, y2) = corners[..., 0].gather(1, order).T, ys.T
    leans = torch.stack([(x2 - x0) / (y2 - y0), (x1 - x0) / (y1 - y0), (x2 - x1) / (y2 - y1)], 1)
    edges = torch.cat([torch.stack([x0, y0, x1, y1], 1), leans.nan_to_num_(0, 0, 0)], 1)
    top, rows = _centres_between(y0, y2, height)
    owner, row = _expand(rows * drawn)
    y = top.index_select(0, owner) + row
    x0, y0, x1, y1, long, upper, lower = edges.index_select(0, owner).T
    centre = y + 0.5
    a = x0 + (centre - y0) * long
    b = torch.where(centre < y1, x0 + (centre - y0) * upper, x1 + (centre - y1) * lower)
    return owner, y, *_centres_between(a.minimum(b) - EDGE, a.maximum(b) + EDGE, width)


def _centres_between(low: Tensor, high: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """The first pixel whose centre is in [low, high], and how many there are."""
    first, end = (low - 0.5).ceil_().clamp_(0, limit), (high + 0.5).floor_().clamp_(0, limit)
    return first.long(), (end - first).long().clamp_(min=0)


def _expand(counts: Tensor) -> tuple[Tensor, Tensor]:
    """(i, j) for every j < counts[i]."""
    i = torch.repeat_interleave(counts)
    return i, torch.arange(len(i), device=i.device).sub_((counts.cumsum(0) - counts).index_select(0, i))


def _nearest(pixel: Tensor, depth: Tensor, span: Tensor, pixels: int) -> Tensor:
    """Each pixel's nearest span, counted from 1, or 0. Ties go to the later, so all devices agree."""
    nearest = depth.new_full((pixels,), torch.inf).scatter_reduce_(0, pixel, depth, "amin")
    rank = span.int().add_(1).mul_(depth == nearest.index_select(0, pixel))
    return rank.new_zeros(pixels).scatter_reduce_(0, pixel, rank, "amax")


def vertex_areas(vertices: Tensor, triangles: Tensor) -> Tensor:
    """For `[..., V, 3]` vertices, each one's share of the surface around it, as a vector along its normal."""
    a, b, c = (vertices.index_select(-2, corner) for corner in triangles.T)
    sixth, total = torch.linalg.cross(b - a, c - a).mT / 6, torch.zeros_like(vertices.mT).contiguous()
    for corner in triangles.T:
        total.scatter_add_(-1, corner.expand_as(sixth), sixth)
    return total.mT


def vertex_normals(vertices: Tensor, triangles: Tensor) -> Tensor:
    return F.normalize(vertex_areas(vertices, triangles), dim=-1)
