"""A batched z-buffer rasteriser in plain torch.

Vertices are in pixels: x rightwards, y downwards, z away from an orthographic camera.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

EDGE = 1e-5  # lets a pixel exactly on a shared edge belong to either triangle, never to neither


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
        corners = triangles.index_select(0, self.triangle.clamp(min=0).flatten()).view(batch, -1)
        corners = corners + count * torch.arange(batch, device=corners.device)[:, None]
        values = attributes.reshape(-1, channels).index_select(0, corners.flatten())
        values = values.view(*self.barycentric.shape, channels) * self.barycentric[..., None]
        return (values[..., 0, :] + values[..., 1, :] + values[..., 2, :]).permute(0, 3, 1, 2)


def rasterise(vertices: Tensor, triangles: Tensor, size: tuple[int, int]) -> Fragments:
    """Draw both sides of `[T, 3]` triangles over `[B, V, 3]` vertices into `size` = (height, width)."""
    (height, width), batch, device = size, len(vertices), vertices.device
    corners = vertices[:, triangles].flatten(0, 1)
    owner, x, y = _candidates(corners, height, width)
    weights = _barycentric(corners, owner, x, y)
    inside = (weights.amin(1) >= -EDGE).nonzero()[:, 0]
    owner, x, y, weights = (t.index_select(0, inside) for t in (owner, x, y, weights))

    pixel = (owner // len(triangles) * height + y) * width + x
    depth = (weights * corners[..., 2].index_select(0, owner)).sum(1)
    nearest = depth.new_full((batch * height * width,), torch.inf).scatter_reduce_(0, pixel, depth, "amin")
    # Ties go to the later candidate, so that every device gives one answer. Slot 0 is the background.
    rank = torch.arange(1, len(depth) + 1, dtype=torch.int32, device=device) * (depth == nearest[pixel])
    winner = rank.new_zeros(len(nearest)).scatter_reduce_(0, pixel, rank, "amax")
    triangle = torch.cat([owner.new_full((1,), -1), owner % len(triangles)]).index_select(0, winner)
    barycentric = torch.cat([weights.new_zeros(1, 3), weights]).index_select(0, winner)
    return Fragments(triangle.view(batch, height, width), barycentric.view(batch, height, width, 3))


def _candidates(corners: Tensor, height: int, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """(triangle, x, y) for every pixel centre in every triangle's bounding box."""
    limit = corners.new_tensor([width, height])
    first = (corners[..., :2].amin(1) - 0.5).ceil().clamp(min=0).minimum(limit).long()
    end = (corners[..., :2].amax(1) + 0.5).floor().clamp(min=0).minimum(limit).long()
    across, down = (end - first).clamp(min=0).unbind(1)
    counts = across * down
    owner = torch.repeat_interleave(counts)
    boxes = torch.stack([counts.cumsum(0) - counts, across, first[:, 0], first[:, 1]], 1)
    start, across, left, top = boxes.index_select(0, owner).unbind(1)
    place = torch.arange(len(owner), device=owner.device) - start
    row = place // across
    return owner, left + place - row * across, top + row


def _barycentric(corners: Tensor, owner: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`[N, 3]` weights; NaN or infinite for a triangle with no area, which so covers nothing."""
    origin = corners[:, 0, :2]
    (ux, uy), (vx, vy) = (corners[:, 1, :2] - origin).T, (corners[:, 2, :2] - origin).T
    inverse = torch.stack([vy, -vx, -uy, ux], 1) / (ux * vy - uy * vx)[:, None]
    ox, oy, a, b, c, d = torch.cat([origin - 0.5, inverse], 1).index_select(0, owner).unbind(1)
    dx, dy = x - ox, y - oy
    u, v = a * dx + b * dy, c * dx + d * dy
    return torch.stack([1 - u - v, u, v], 1)


def vertex_normals(vertices: Tensor, triangles: Tensor) -> Tensor:
    """Area-weighted unit normals for `[..., V, 3]` vertices."""
    a, b, c = vertices[..., triangles, :].unbind(-2)
    normals = torch.linalg.cross(b - a, c - a).repeat_interleave(3, -2)
    total = torch.zeros_like(vertices).index_add_(-2, triangles.flatten(), normals)
    return torch.nn.functional.normalize(total, dim=-1)
