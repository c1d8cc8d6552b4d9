"""Keeping one person's edit off the people beside them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..renderers.filters import smoothstep
from ..renderers.frames import Frame, reframe
from .landmarks import CHIN, FOREHEAD
from .regions import whole_face
from .tracker import Face

CELLS = 96  # across a frame: these masks need no finer edge


def _within(others: Sequence[Face], frame: Frame, radii: float) -> list[Face]:
    centre, reach = torch.tensor(frame.centre), 0.7 * frame.step * max(frame.width, frame.height)
    return [each for each in others if (each.centre - centre).norm() < reach + radii * each.radius]


def _distance(face: Face, grid: Tensor) -> Tensor:
    """From the line through scalp, face and neck, in the face's radii. A chest is hidden by any head."""
    down = (face.landmarks[CHIN, :2] - face.landmarks[FOREHEAD, :2]) / 2
    x, y = (grid - face.centre).unbind(-1)
    below = ((x * down[0] + y * down[1]) / down.square().sum()).clamp(-0.7, 1.6)
    return torch.hypot(x - below * down[0], y - below * down[1]) / face.radius + 0.6 * below.clamp(min=0)


def territory(face: Face, others: Sequence[Face], frame: Frame) -> Tensor | float:
    """`[1, H, W]`: 1 where this person is the nearest, and on their face."""
    if not (others := _within(others, frame, 2.5)):
        return 1.0
    coarse = frame.resized(min(CELLS, frame.width))
    grid = coarse.grid()
    lead = torch.stack([_distance(other, grid) for other in others]).amin(0) - _distance(face, grid)
    own = torch.maximum(smoothstep(lead, -0.12, 0.12)[None], whole_face(face.landmarks, coarse))
    return reframe(own * (1 - their_faces(face, others, coarse)), coarse, frame, "border")


def their_faces(face: Face, others: Sequence[Face], frame: Frame) -> Tensor:
    """`[1, H, W]`. Where two faces overlap, each has the part that is nearer its middle."""
    coarse = frame.resized(min(CELLS, frame.width))
    theirs, grid = torch.zeros(1, coarse.height, coarse.width), coarse.grid()
    if others := _within(others, frame, 1.3):
        outside, own = 1 - whole_face(face.landmarks, coarse), _from_middle(face, grid)
        for other in others:
            won = torch.maximum(smoothstep(own - _from_middle(other, grid), -0.04, 0.04), outside)
            theirs = torch.maximum(theirs, whole_face(other.landmarks, coarse, 0.15) * won)
    return reframe(theirs, coarse, frame, "border")


def _from_middle(face: Face, grid: Tensor) -> Tensor:
    return torch.hypot(*(grid - face.centre).unbind(-1)) / face.radius
