"""The head as a frame sees it: normals and depth at each pixel."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ..renderers.filters import unit
from ..renderers.frames import Frame, reframe
from ..renderers.rasteriser import Fragments, rasterise, vertex_normals
from .head import Head, HeadParams

NECK = 1.2  # the height in head space where the neck is cut level, above the mesh's ragged end
SPANS, CELLS_PER_SPAN = 3.6, 44
_LATEST: WeakKeyDictionary[HeadParams, Tensor] = WeakKeyDictionary()
Rasteriser = Callable[[Tensor, Tensor, tuple[int, int]], Fragments]


@dataclass(frozen=True, eq=False)
class Surface:
    """Each is 0 off the head."""

    normals: Tensor  # [3, H, W] in camera axes
    depth: Tensor  # [1, H, W] in eye spans from the head's origin, growing away from the camera
    skull: Tensor  # [1, H, W] the mask without the neck
    mask: Tensor  # [1, H, W]


def draw(points: Tensor, triangles: Tensor, frame: Frame, rasteriser: Rasteriser = rasterise) -> Fragments:
    """Rasterise `[V, 3]` points given in picture pixels."""
    inside = torch.cat([frame.from_picture(points[:, :2]), points[:, 2:] / frame.step], 1)
    return rasteriser(inside[None], triangles, (frame.height, frame.width))


def surface(head: Head, params: HeadParams, frame: Frame, rasteriser: Rasteriser = rasterise) -> Surface:
    vertices = params.vertices(head)
    normals, height = vertex_normals(vertices, head.triangles), head.mesh.mean[:, 1:2]
    values = [normals, vertices[:, 2:] / params.scale, head.above_jaw()[:, None], height]
    fragments = draw(vertices, head.triangles, frame, rasteriser)
    layers = fragments.interpolate(torch.cat(values, 1)[None], head.triangles)[0]
    mask = fragments.mask[0] * (layers[5:] < NECK)
    normals, depth, skull = (layers[:5] * mask).split([3, 1, 1])
    return Surface(unit(normals), depth, skull, mask)


def fitted_surface(head: Head, params: HeadParams, frame: Frame) -> Surface:
    """As `surface`, with soft edges. The latest is kept, as the next step or slider asks for it again."""
    own = Frame.square(params.position, SPANS * params.scale, 0.0, round(SPANS * CELLS_PER_SPAN))
    if (layers := _LATEST.get(params)) is None:
        _LATEST.clear()
        _LATEST[params] = layers = torch.cat(list(vars(surface(head, params, own)).values()))
    normals, depth, skull, mask = reframe(layers, own, frame).split([3, 1, 1, 1])
    return Surface(unit(normals), depth / mask.clamp(min=1e-3), skull, mask)
