"""`rasteriser.rasterise` through pytorch3d, where that is installed.

This file and `rasteriser.py` also run on Python 3.9, which conda-forge's pytorch3d 0.7.4 needs.
"""

import torch
from torch import Tensor

from ..core.errors import FacewrightError
from .rasteriser import Fragments

REACH = 1e-4  # pixels; without it, pytorch3d gives a centre exactly on a shared edge to neither triangle


def rasterise(vertices: Tensor, triangles: Tensor, size: tuple[int, int]) -> Fragments:
    """Draw both sides of `[T, 3]` triangles over `[B, V, 3]` vertices into `size` = (height, width)."""
    try:
        from pytorch3d.renderer.mesh import rasterize_meshes
        from pytorch3d.structures import Meshes
    except ImportError as error:
        raise FacewrightError(
            f"pytorch3d cannot be imported ({error}). Install a build that matches your torch, "
            "or use the built-in rasteriser."
        ) from error
    (height, width), batch, unit = size, len(vertices), 2 / min(size)
    # Its x runs leftwards and y upwards, the shorter side spans -1 to 1, and only positive z is drawn.
    x, y, z = vertices.float().unbind(-1)
    points = torch.stack([width / 2 - x, height / 2 - y, z - z.min() + 1], -1) * unit
    packed, _, barycentric, _ = rasterize_meshes(
        Meshes(points, triangles.expand(batch, -1, -1)),
        size,
        blur_radius=(REACH * unit) ** 2,
        faces_per_pixel=1,
        max_faces_per_bin=len(triangles),  # on CUDA, a fuller bin would drop triangles
        clip_barycentric_coords=True,  # also makes a tiny triangle's weights sum to 1
    )
    covered = packed >= 0
    triangle = torch.where(covered, packed % max(len(triangles), 1), -1)
    return Fragments(triangle[..., 0], torch.where(covered, barycentric[..., 0, :], 0).to(vertices.dtype))
