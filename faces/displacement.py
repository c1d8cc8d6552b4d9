"""FLAME's UV space, where a displacement map becomes detail normals."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from ..renderers.rasteriser import Fragments, rasterise, vertex_areas
from ..renderers.resample import sample

SIDE = 256


def soft_normals(vertices: Tensor, triangles: Tensor) -> Tensor:
    """DECA's vertex normals, which are shorter than 1 where the triangles are under a millimetre."""
    return F.normalize(6 * vertex_areas(vertices, triangles), dim=-1, eps=1e-6)


@dataclass(frozen=True, eq=False)
class UVSpace:
    triangles: Tensor  # [T, 3] on the mesh's vertices
    uv_triangles: Tensor  # [T, 3] the same on `uvs`
    uvs: Tensor  # [U, 2] in 0..1, with v upwards
    mask: Tensor  # [1, SIDE, SIDE]: where the detail applies
    fixed: Tensor  # [SIDE, SIDE]: the displacement that every face has
    blended: bool  # DECA leaves a margin and keeps the mesh's normals off the mask; EMOCA does neither

    def unwrap(self, values: Tensor) -> Tensor:
        """Per-vertex `[V, C]` values as a `[C, SIDE, SIDE]` map."""
        return self._flat.interpolate(values[None], self.triangles)[0]

    def detail_normals(self, vertices: Tensor, displacement: Tensor) -> Tensor:
        """`[3, SIDE, SIDE]`: the normals of the displaced map, taken as a mesh of its own."""
        points, normals = self.unwrap(vertices), self.unwrap(soft_normals(vertices, self.triangles))
        points = points + (displacement * self.mask + self.fixed) * normals
        detail = soft_normals(points.flatten(1).T, self._cells).T.unflatten(1, (SIDE, SIDE))
        return normals.lerp(detail, self.mask) if self.blended else detail

    def places(self, fragments: Fragments) -> Tensor:
        """`[H, W, 2]`: the texel that each pixel of one drawing of `triangles` shows."""
        return fragments.interpolate(self._texels[None], self.uv_triangles)[0].permute(1, 2, 0)

    def wrap(self, layer: Tensor, fragments: Fragments) -> Tensor:
        """A map as that drawing shows it; 0 off the mesh."""
        return sample(layer, self.places(fragments), padding="zeros") * fragments.mask[0]

    @cached_property
    def _texels(self) -> Tensor:
        return SIDE * torch.stack([self.uvs[:, 0], 1 - self.uvs[:, 1]], 1)

    @cached_property
    def _flat(self) -> Fragments:
        return rasterise(F.pad(self._texels, (0, 1))[None], self.uv_triangles, (SIDE, SIDE))

    @cached_property
    def _cells(self) -> Tensor:
        """Two triangles between every four texels."""
        rows, columns = (5, 2) if self.blended else (0, 0)
        texels = torch.arange(SIDE**2).view(SIDE, SIDE)
        corner = texels[rows : SIDE - 1 - rows, columns : SIDE - 1 - columns].reshape(-1, 1, 1)
        return (corner + torch.tensor([[0, SIDE, 1], [1, SIDE, SIDE + 1]])).flatten(0, 1)
