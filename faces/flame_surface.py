"""FLAME as a frame sees it, with the detail displacement in its normals."""

from dataclasses import replace

import torch

from ..renderers.filters import unit
from ..renderers.frames import Frame
from ..renderers.rasteriser import vertex_normals
from .correspondence import correspondence
from .deca import FlameHead
from .head import Head
from .surface import NECK, Rasteriser, Surface, draw


def flame_surface(flame: FlameHead, head: Head, span: float, frame: Frame, rasteriser: Rasteriser) -> Surface:
    """In the built-in `head`'s conventions, with `span` pixels to the eye span."""
    estimator, mesh = flame.estimator, flame.mesh()
    uv, rest, vertices = estimator.uv, correspondence(estimator, head).rest, flame.project(mesh)
    above_jaw = replace(head, mesh=replace(head.mesh, mean=rest)).above_jaw()
    values = [vertex_normals(mesh, uv.triangles), vertices[:, 2:] / span, above_jaw[:, None], rest[:, 1:2]]
    fragments = draw(vertices, uv.triangles, frame, rasteriser)
    layers = fragments.interpolate(torch.cat(values, 1)[None], uv.triangles)[0]
    coarse, depth, skull, height = layers.split([3, 1, 1, 1])
    detail = uv.detail_normals(mesh, estimator.displacement(flame.jaw, flame.expression, flame.detail))
    # The mesh's own normals take over where the map has none, on slivers that miss every texel.
    normals = torch.tensordot(flame.turn, uv.wrap(detail, fragments) + 1e-3 * coarse, 1)
    mask = fragments.mask[0] * (height < NECK)
    return Surface(unit(normals * mask), depth * mask, skull * mask, mask)
