"""Dense landmarks and irises, with Google's MediaPipe models."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor

from ..renderers.frames import Frame, crop, pixel_grid
from ..renderers.resample import sample
from .landmarks import (
    EYE_POINTS,
    EYES,
    LEFT_CORNER,
    LIP_POINTS,
    MESH_POINTS,
    OVAL,
    RIGHT_CORNER,
    roll_of,
    slant,
)

Model = Callable[[Tensor], list[Tensor]]
"""Takes one `[3, H, W]` picture; returns the network's flat outputs."""

Proposal = tuple[float, Frame]  # a detector's score, and the frame to give the mesh
Detector = Callable[[Tensor], list[Proposal]]
PRESENCE = (0.02, 0.6, 0.995)  # what each pass of the mesh must reach; a settled face scores 0.999
MESH_SIZE, CELLS = 192, 48  # the mesh reads 192 pixels across, and answers in cells of its feature map
SETTLED = 0.03
MIDDLE, LEFT, RIGHT = [6, 1, 13, 14, 152], [33, 133, 61], [263, 362, 291]  # nose to chin; eyes and lips
BIAS = 0.07  # in cells: half the disagreement between a picture and its mirror image


@dataclass(frozen=True)
class Tracker:
    near_detector: Model
    far_detector: Model
    matte: Model
    trunk: Model
    lips: Model
    left_eye: Model
    right_eye: Model
    detector: Detector | None = field(default=None, kw_only=True)  # in place of the first two
    smallest: int = field(default=0, kw_only=True)  # pixels; 0 leaves it to the search


@dataclass(frozen=True, eq=False)
class Track:
    """What one person's faces in a clip share: their landmarks in some of its frames."""

    samples: tuple[Tensor, ...]
    moves: bool  # at all: a repeated picture does not


@dataclass(frozen=True, eq=False)
class Face:
    """`landmarks` is `[478, 3]` in pixels, with depth growing away from the camera."""

    landmarks: Tensor
    score: float
    view: Frame | None = None  # in which the mesh saw it
    track: Track | None = None
    place: int = 0  # among those that were chosen

    @cached_property
    def centre(self) -> Tensor:
        return self.landmarks[OVAL, :2].mean(0)

    @cached_property
    def radius(self) -> float:
        return float((self.landmarks[OVAL, :2] - self.centre).norm(dim=1).mean())

    @property
    def size(self) -> float:
        return 2 * self.radius

    @property
    def roll(self) -> float:
        return roll_of(self.landmarks)


def follow(
    picture: Tensor, frame: Frame, tracker: Tracker, presence: Sequence[float] = PRESENCE
) -> Face | None:
    """Run the mesh again on its own framing until it settles; None if no face is there."""
    for least in presence:
        view = frame
        points, features, logit = tracker.trunk(crop(picture, view.resized(MESH_SIZE)))
        score, mesh = float(logit.sigmoid()), points.view(-1, 3)
        if score < least:
            return None
        frame = framing(view.to_picture(mesh[:, :2]))
        if least > PRESENCE[0] and score > PRESENCE[-1] and _drift(view, frame) < SETTLED:
            break
    mesh = _attend(mesh, features.view(CELLS, CELLS, -1).permute(2, 0, 1), tracker)
    return Face(torch.cat([view.to_picture(mesh[:, :2]), mesh[:, 2:] * view.step], 1), score, view)


def doubt(picture: Tensor, face: Face, tracker: Tracker) -> float:
    """How far the mesh disagrees with itself on the face's mirror image, as a share of the face's size."""
    view = framing(face.landmarks[:MESH_POINTS, :2])
    points = tracker.trunk(crop(picture, view.resized(MESH_SIZE)).flip(-1))[0]
    x, y, _ = points.view(-1, 3)[MIDDLE + RIGHT + LEFT].T
    mirrored = view.to_picture(torch.stack([CELLS - x, y], 1))
    return float((mirrored - face.landmarks[MIDDLE + LEFT + RIGHT, :2]).norm(dim=1).mean()) / face.size


def framing(points: Tensor) -> Frame:
    """What the mesh expects to see, of a face with those `[468, 2]` landmarks."""
    level, extent = _surround(points, LEFT_CORNER, RIGHT_CORNER)
    return Frame(level.centre, float(extent.max()) / CELLS, level.angle, CELLS, CELLS)


def _drift(old: Frame, new: Frame) -> float:
    """How far a frame has moved, grown or turned, as a share of its size."""
    moved = math.dist(old.centre, new.centre) / (old.step * old.width)
    return max(moved, abs(new.step / old.step - 1), abs(new.angle - old.angle))


def _surround(points: Tensor, left: int, right: int) -> tuple[Frame, Tensor]:
    """Axes in the middle of the points and level with two of them, and 1.5 times their extent along each."""
    level = Frame.axes((0.0, 0.0), angle=slant(points[left], points[right]))
    low, high = level.from_picture(points).aminmax(dim=0)
    x, y = level.to_picture((low + high) / 2).tolist()
    return replace(level, centre=(x, y)), 1.5 * (high - low)


def _attend(mesh: Tensor, features: Tensor, tracker: Tracker) -> Tensor:
    """Redo the lips and eyes from 16-cell crops of the trunk's features, and append the irises."""
    landmarks = torch.cat([mesh, torch.zeros(10, 3)])
    for head, points, iris, corners in (
        (tracker.lips, LIP_POINTS, [], (0, 10)),
        (tracker.left_eye, EYE_POINTS[0], EYES[0].iris, (0, 8)),
        (tracker.right_eye, EYE_POINTS[1], EYES[1].iris, (8, 0)),
    ):
        level, extent = _surround(mesh[points, :2], *corners)
        cells = level.to_picture((pixel_grid(16, 16) - 8.5) / 16 * extent)
        found = torch.cat(head(sample(features, cells + 0.5, padding="zeros"))).view(-1, 2)
        landmarks[points + iris, :2] = level.to_picture((found / 64 - 0.5) * extent)
        landmarks[iris, 2] = mesh[points[:16], 2].mean()
    return landmarks + torch.tensor([BIAS, BIAS, 0.0])
