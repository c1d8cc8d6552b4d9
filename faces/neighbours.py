"""Keeping one person's edit off the people beside them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..renderers.filters import smoothstep
from ..renderers.frames import Frame
from .landmarks import CHIN, FOREHEAD
from .regions import whole_face
from .tracker import Face

NEAR = 5  # in the two faces' radii together


def _near(face: Face, others: Sequence[Face]) -> list[Face]:
    return [
        each for each in others if (each.centre - face.centre).norm() < NEAR * (each.radius + face.radius)
    ]


def _distance(face: Face, grid: Tensor) -> Tensor:
    """From the line down the face and neck, in the face's radii. The chest counts as a little further."""
    down = (face.landmarks[CHIN, :2] - face.landmarks[FOREHEAD, :2]) / 2
    below = ((grid - face.centre) @ down / down.square().sum()).clamp(0, 2)
    return (grid - face.centre - below[..., None] * down).norm(dim=-1) / face.radius + 0.3 * below


def territory(face: Face, others: Sequence[Face], frame: Frame) -> Tensor | float:
    """`[1, H, W]`: 1 where this person is the nearest, and on their face."""
    if not (others := _near(face, others)):
        return 1.0
    grid = frame.grid()
    lead = torch.stack([_distance(other, grid) for other in others]).amin(0) - _distance(face, grid)
    own = torch.maximum(smoothstep(lead, -0.12, 0.12)[None], whole_face(face.landmarks, frame, 0.15))
    return own * (1 - their_faces(face, others, frame))


def their_faces(face: Face, others: Sequence[Face], frame: Frame) -> Tensor:
    """`[1, H, W]`. Where two faces overlap, each has the part that is nearer its middle."""
    theirs, grid = torch.zeros(1, frame.height, frame.width), frame.grid()
    for other in _near(face, others):
        own, its = ((grid - each.centre).norm(dim=-1) / each.radius for each in (face, other))
        won = torch.maximum(smoothstep(own - its, -0.04, 0.04), 1 - whole_face(face.landmarks, frame, 0.15))
        theirs = torch.maximum(theirs, whole_face(other.landmarks, frame, 0.15) * won)
    return theirs
