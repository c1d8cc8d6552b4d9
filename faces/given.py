"""Faces that another tracker found: ComfyUI's own FACE_LANDMARKS."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..core.errors import FacewrightError
from ..renderers.filters import same_shape
from .search import in_order
from .tracker import Face


def given_faces(found: Sequence[Mapping[str, Any]], size: tuple[int, int], picture: Tensor) -> list[Face]:
    """`size` is the height and width that they were found at, which may be a resized copy's."""
    (height, width), (rows, columns) = picture.shape[-2:], size
    if not same_shape((height, width), (rows, columns)):
        raise FacewrightError(
            f"The landmarks are of a {columns}x{rows} picture, and the image is {width}x{height}. "
            "Give the image that they were found in."
        )
    return in_order([_face(each, torch.tensor([width / columns, height / rows])) for each in found])


def _face(found: Mapping[str, Any], zoom: Tensor) -> Face:
    """Depth comes in the units of the tracker's crop."""
    flat, solid = (torch.as_tensor(found[key]).float().cpu() for key in ("landmarks_xy", "landmarks_3d"))
    if (flat.shape, solid.shape) != ((478, 2), (478, 3)):
        raise FacewrightError(f"A face has {len(flat)} landmarks. Give MediaPipe's 478, with the irises.")
    flat = flat * zoom
    scale = flat.std(0).norm() / solid[:, :2].std(0).norm()
    return Face(torch.cat([flat, scale * solid[:, 2:]], 1), float(found["score"]))
