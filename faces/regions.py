"""Masks of the regions of a face."""

import torch
from scipy.spatial import ConvexHull
from torch import Tensor

from ..renderers.filters import grow
from ..renderers.frames import Frame
from ..renderers.outlines import polygon
from . import landmarks as names

OUTLINES = {
    "face": [names.OVAL],
    "eyes": [names.ring(eye.upper, eye.lower) for eye in names.EYES],
    "brows": list(names.BROWS),
    "nose": [names.NOSE],
    "mouth": [names.ring(names.UPPER_LIP_OUTER, names.LOWER_LIP_OUTER)],
    "mouth_inside": [names.ring(names.UPPER_LIP_INNER, names.LOWER_LIP_INNER)],
}


def region(landmarks: Tensor, frame: Frame, *regions: str) -> Tensor:
    """`[1, H, W]`: the named regions of OUTLINES together."""
    return polygon(frame, *(landmarks[outline] for name in regions for outline in OUTLINES[name]))


def whole_face(landmarks: Tensor, frame: Frame, forehead: float = 0.3) -> Tensor:
    """The face with its cheeks' outline in a turn, and `forehead` eye spans more than the tracker covers."""
    points = landmarks[: names.MESH_POINTS, :2]
    up = torch.nn.functional.normalize(points[names.FOREHEAD] - points[names.CHIN], dim=0)
    crown = points[names.OVAL[:5] + names.OVAL[-4:]] + forehead * names.eye_span(landmarks) * up
    points = torch.cat([points, crown])
    return polygon(frame, points[ConvexHull(points.numpy()).vertices])


def plain_skin(landmarks: Tensor, frame: Frame) -> Tensor:
    """The face without its eyes, brows and mouth."""
    span = names.eye_span(landmarks) / frame.step
    features = grow(region(landmarks, frame, "eyes", "brows", "mouth"), 0.03 * span)
    return region(landmarks, frame, "face") * (1 - features)


def height_on_face(landmarks: Tensor, frame: Frame) -> Tensor:
    """`[1, H, W]`: 0 at the chin and 1 at the top of the tracked forehead."""
    chin, top = landmarks[[names.CHIN, names.FOREHEAD], :2]
    return ((frame.grid() - chin) @ (top - chin) / (top - chin).square().sum())[None]
