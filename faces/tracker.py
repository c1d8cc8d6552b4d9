"""Detection, dense landmarks and irises, with Google's MediaPipe models."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor

from ..renderers.filters import resize
from ..renderers.frames import Frame, crop, pixel_grid
from ..renderers.resample import sample
from .landmarks import EYE_POINTS, EYES, LIP_POINTS, OVAL, slant

Model = Callable[[Tensor], list[Tensor]]
"""Takes one `[3, H, W]` picture; returns the network's flat outputs."""

Proposal = tuple[float, Frame]  # a detector's score, and the frame to give the mesh
Detector = Callable[[Tensor], list[Proposal]]
NEAR_SCORE, FAR_SCORE, SURE = 0.68, 0.4, 0.85  # below 0.68 the near detector also finds cats and clocks
PRESENCE = (0.02, 0.6, 0.995)  # what each pass of the mesh must reach; a settled face scores 0.999
MESH_SIZE, CELLS = 192, 48  # the mesh reads 192 pixels across, and answers in cells of its feature map
SETTLED = 0.03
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


@dataclass(frozen=True, eq=False)
class Face:
    """`landmarks` is `[478, 3]` in pixels, with depth growing away from the camera."""

    landmarks: Tensor
    score: float

    @cached_property
    def centre(self) -> Tensor:
        return self.landmarks[OVAL, :2].mean(0)

    @cached_property
    def radius(self) -> float:
        return float((self.landmarks[OVAL, :2] - self.centre).norm(dim=1).mean())


def track(picture: Tensor, tracker: Tracker) -> list[Face]:
    """Every face in an RGB picture, from left to right."""
    proposals = tracker.detector(picture) if tracker.detector else _search(picture, tracker)
    faces: list[Face] = []
    for _, frame in sorted(proposals, key=lambda proposal: -proposal[0]):
        if not _taken(torch.tensor(frame.centre), faces):
            face = _follow(picture, frame, tracker)
            if face is not None and not _taken(face.centre, faces):
                faces.append(face)
    return sorted(faces, key=lambda face: float(face.centre[0]))


def overview(picture: Tensor, size: int) -> Frame:
    """A square that holds the whole picture."""
    height, width = picture.shape[-2:]
    return Frame((width / 2, height / 2), max(height, width) / size, 0.0, size, size)


def _search(picture: Tensor, tracker: Tracker) -> list[Proposal]:
    whole = overview(picture, 192)
    view = crop(picture, whole, padding="zeros") * 2 - 1
    proposals = _propose(view, whole, tracker)
    # An inverted face passes for a poor upright one, so when in doubt the picture is also tried upside down.
    if max((score for score, _ in proposals), default=0) < SURE:
        proposals += _propose(view.flip(-2, -1), replace(whole, angle=math.pi), tracker)
    return proposals


def _taken(centre: Tensor, faces: list[Face]) -> bool:
    return any((centre - face.centre).norm() < 0.8 * face.radius for face in faces)


def _propose(view: Tensor, frame: Frame, tracker: Tracker) -> list[Proposal]:
    near = _detect(
        resize(view, (128, 128)), frame.resized(128), tracker.near_detector, ((16, 2), (8, 6)), NEAR_SCORE
    )
    return near + _detect(view, frame, tracker.far_detector, ((48, 1),), FAR_SCORE)


def _detect(
    picture: Tensor, view: Frame, detector: Model, layers: tuple[tuple[int, int], ...], least: float
) -> list[Proposal]:
    """BlazeFace's output, decoded. `layers` holds (cells across, anchors per cell)."""
    boxes, logits = detector(picture)
    anchors = torch.cat(
        [pixel_grid(n, n).flatten(0, 1).repeat_interleave(each, 0) * view.width / n for n, each in layers]
    )
    scores = logits.sigmoid()
    keep = scores > least
    proposals = []
    for score, box, anchor in zip(scores[keep], boxes.view(-1, 8, 2)[keep], anchors[keep], strict=True):
        centre, side = view.to_picture(box[0] + anchor), 1.5 * float(box[1].max()) * view.step
        proposals.append(
            (float(score), Frame.square(centre, side, view.angle + slant(box[2], box[3]), CELLS))
        )
    return proposals


def _follow(picture: Tensor, frame: Frame, tracker: Tracker) -> Face | None:
    """Run the mesh again on its own framing until it settles; None if no face is there."""
    for least in PRESENCE:
        view = frame
        points, features, presence = tracker.trunk(crop(picture, view.resized(MESH_SIZE)))
        score, mesh = float(presence.sigmoid()), points.view(-1, 3)
        if score < least:
            return None
        level, extent = _surround(view.to_picture(mesh[:, :2]), 33, 263)
        frame = Frame(level.centre, float(extent.max()) / CELLS, level.angle, CELLS, CELLS)
        if least > PRESENCE[0] and score > PRESENCE[-1] and _drift(view, frame) < SETTLED:
            break
    mesh = _attend(mesh, features.view(CELLS, CELLS, -1).permute(2, 0, 1), tracker)
    return Face(torch.cat([view.to_picture(mesh[:, :2]), mesh[:, 2:] * view.step], 1), score)


def _drift(old: Frame, new: Frame) -> float:
    """How far a frame has moved, grown or turned, as a share of its size."""
    moved = math.dist(old.centre, new.centre) / (old.step * old.width)
    return max(moved, abs(new.step / old.step - 1), abs(new.angle - old.angle))


def _surround(points: Tensor, left: int, right: int) -> tuple[Frame, Tensor]:
    """Axes in the middle of the points and level with two of them, and 1.5 times their extent along each."""
    level = Frame((0.0, 0.0), 1.0, slant(points[left], points[right]), 0, 0)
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
