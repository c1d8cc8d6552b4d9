"""The atlas: a front view of the mean face, on which every face's landmarks have one place."""

from functools import cache

import torch
from scipy.spatial import Delaunay
from torch import Tensor

from ..renderers.filters import fill, smoothstep
from ..renderers.frames import Frame
from ..renderers.rasteriser import Fragments
from ..renderers.resample import sample
from .head import Head, units
from .landmarks import MESH_POINTS, across, eye_span, face_frame
from .surface import draw

ATLAS = Frame((0.0, 0.15), 2.0 / 192, 0.0, 192, 192)  # on head space
SPAN = 1 / ATLAS.step  # atlas pixels to the eye span


@cache
def layout(head: Head) -> tuple[Tensor, Tensor]:
    """The landmarks in head space, with the lips just parted, and triangles over them."""
    points = head.landmarks(torch.zeros(len(head.landmarks.shape)), units(mouthSmile=0.5, mouthLowerDown=0.3))
    return points, torch.from_numpy(Delaunay(points[:, :2].numpy()).simplices).long()


@cache
def _drawn(head: Head) -> Fragments:
    return draw(*layout(head), ATLAS)


def to_atlas(picture: Tensor, landmarks: Tensor, head: Head) -> Tensor:
    places = _drawn(head).interpolate(landmarks[None, :MESH_POINTS, :2], layout(head)[1])[0]
    return sample(picture, places.permute(1, 2, 0), "bicubic")


def from_atlas(layer: Tensor, landmarks: Tensor, head: Head, frame: Frame) -> Tensor:
    """An atlas layer on a face, as `frame` sees it; 0 off the face."""
    points, triangles = layout(head)
    fragments = draw(landmarks[:MESH_POINTS], triangles, frame)
    places = fragments.interpolate(ATLAS.from_picture(points[None, :, :2]), triangles)[0]
    return sample(layer, places.permute(1, 2, 0)) * fragments.mask[0]


def mirror_places(landmarks: Tensor, head: Head, frame: Frame) -> Tensor:
    """`[H, W, 2]`: for each of the frame's pixels, the matching place on the other side of the face."""
    triangles, twins = layout(head)[1], frame.from_picture(landmarks[head.twins(), :2])
    fragments = draw(landmarks[:MESH_POINTS], triangles, frame)
    return fill(fragments.interpolate(twins[None], triangles)[0], fragments.mask[0]).permute(1, 2, 0)


def unseen_landmarks(landmarks: Tensor, head: Head) -> Tensor:
    """`[468]`: 1 for those that a turn hides behind the nose, the lips or a cheek."""
    points, span, triangles = landmarks[:MESH_POINTS], eye_span(landmarks), layout(head)[1]
    if across(points)[2].abs() < 0.2 * span:
        return torch.zeros(MESH_POINTS)
    frame = face_frame(landmarks, 2.4, 128)
    fragments = draw(points, triangles, frame)
    layers = torch.cat([fragments.interpolate(points[None, :, 2:], triangles)[0], fragments.mask[0].float()])
    nearest, drawn = sample(layers, frame.from_picture(points[None, :, :2]))[:, 0]
    behind = (points[:, 2] - nearest / drawn.clamp(min=1e-3)) * (drawn > 0.01) / span
    return smoothstep(behind, 0.02, 0.12)
