"""The atlas: a front view of the mean face, on which every face's landmarks have one place."""

from functools import cache

import torch
from scipy.spatial import Delaunay
from torch import Tensor

from ..renderers.filters import smoothstep
from ..renderers.frames import Frame, sample
from .head import Head, units
from .landmarks import MESH_POINTS
from .surface import draw

ATLAS = Frame((0.0, 0.15), 2.0 / 192, 0.0, 192, 192)  # on head space


@cache
def layout(head: Head) -> tuple[Tensor, Tensor]:
    """The landmarks in head space, with the lips just parted, and triangles over them."""
    points = head.landmarks(torch.zeros(len(head.landmarks.shape)), units(mouthSmile=0.5, mouthLowerDown=0.3))
    return points, torch.from_numpy(Delaunay(points[:, :2].numpy()).simplices).long()


def to_atlas(picture: Tensor, landmarks: Tensor, head: Head) -> Tensor:
    points, triangles = layout(head)
    places = draw(points, triangles, ATLAS).interpolate(landmarks[None, :MESH_POINTS, :2], triangles)[0]
    return sample(picture, places.permute(1, 2, 0), "bicubic")


def from_atlas(layer: Tensor, landmarks: Tensor, head: Head, frame: Frame) -> Tensor:
    """An atlas layer on a face, as `frame` sees it; 0 off the face."""
    points, triangles = layout(head)
    fragments = draw(landmarks[:MESH_POINTS], triangles, frame)
    places = fragments.interpolate(ATLAS.from_picture(points[None, :, :2]), triangles)[0]
    return sample(layer, places.permute(1, 2, 0)) * fragments.mask[0]


def smile_shading(head: Head, change: Tensor, landmarks: Tensor, frame: Frame) -> Tensor:
    """`[1, H, W]` gain for a change of expression. Each side of the face follows its own smile."""
    left, right = (change @ units(**{unit: 1}) for unit in ("mouthSmileRight", "mouthSmileLeft"))
    amount = torch.lerp(left, right, smoothstep(torch.linspace(-1, 1, ATLAS.width), -0.15, 0.15))
    return from_atlas(head.folds * 0.8 * amount.clamp(-1, 1.1), landmarks, head, frame).exp()
