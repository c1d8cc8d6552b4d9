"""Detection, dense landmarks and irises, with Google's MediaPipe models."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..renderers.frames import Frame, crop, pixel_grid
from .landmarks import EYES, MESH_POINTS, OVAL, slant

Model = Callable[[Tensor], list[Tensor]]
"""Takes one `[3, H, W]` picture; returns the network's flat outputs, largest first."""

MIN_DETECTION, MIN_PRESENCE = 0.35, 0.6
MESH_SIZE, IRIS_SIZE = 192, 64


@dataclass(frozen=True)
class Tracker:
    near_detector: Model
    far_detector: Model
    mesh: Model
    iris: Model


@dataclass(frozen=True, eq=False)
class Face:
    """`landmarks` is `[478, 3]` in pixels, with depth growing away from the camera."""

    landmarks: Tensor
    score: float

    @property
    def centre(self) -> Tensor:
        return self.landmarks[OVAL, :2].mean(0)

    @property
    def radius(self) -> float:
        return float((self.landmarks[OVAL, :2] - self.centre).norm(dim=1).mean())


def track(picture: Tensor, tracker: Tracker) -> list[Face]:
    """Every face in an RGB picture, from left to right."""
    proposals = _detect(picture, tracker.near_detector, 128, ((16, 2), (8, 6)))
    proposals += _detect(picture, tracker.far_detector, 192, ((48, 1),))
    faces: list[Face] = []
    for _, frame in sorted(proposals, key=lambda proposal: -proposal[0]):
        if not _taken(torch.tensor(frame.centre), faces):
            face = _follow(picture, frame, tracker)
            if face is not None and not _taken(face.centre, faces):
                faces.append(face)
    return sorted(faces, key=lambda face: float(face.centre[0]))


def _taken(centre: Tensor, faces: list[Face]) -> bool:
    return any((centre - face.centre).norm() < 0.8 * face.radius for face in faces)


def _detect(
    picture: Tensor, detector: Model, size: int, layers: tuple[tuple[int, int], ...]
) -> list[tuple[float, Frame]]:
    """BlazeFace proposals as (score, frame for the mesh). `layers` holds (cells across, anchors per cell)."""
    height, width = picture.shape[-2:]
    view = Frame((width / 2, height / 2), max(height, width) / size, 0.0, size, size)
    boxes, logits = detector(crop(picture, view, padding="zeros") * 2 - 1)
    anchors = torch.cat(
        [pixel_grid(n, n).flatten(0, 1).repeat_interleave(each, 0) * size / n for n, each in layers]
    )
    scores = logits.sigmoid()
    keep = scores > MIN_DETECTION
    proposals = []
    for score, box, anchor in zip(scores[keep], boxes.view(-1, 8, 2)[keep], anchors[keep], strict=True):
        centre, side = view.to_picture(box[0] + anchor), 1.5 * float(box[1].max()) * view.step
        proposals.append((float(score), Frame.square(centre, side, slant(box[2], box[3]), MESH_SIZE)))
    return proposals


def _follow(picture: Tensor, frame: Frame, tracker: Tracker) -> Face | None:
    """Run the mesh again on its own framing until it settles; None if no face is there."""
    for least in (0.02, MIN_PRESENCE, MIN_PRESENCE):
        points, presence = tracker.mesh(crop(picture, frame))
        score = float(presence.sigmoid())
        if score < least:
            return None
        landmarks = _to_picture(points, frame)
        frame = _mesh_frame(landmarks)
    return Face(_with_irises(picture, landmarks, tracker.iris), score)


def _to_picture(points: Tensor, frame: Frame) -> Tensor:
    points = points.view(-1, 3)
    return torch.cat([frame.to_picture(points[:, :2]), points[:, 2:] * frame.step], 1)


def _mesh_frame(landmarks: Tensor) -> Frame:
    upright = Frame((0.0, 0.0), 1.0, slant(landmarks[33], landmarks[263]), 0, 0)
    low, high = upright.from_picture(landmarks[:, :2]).aminmax(dim=0)
    side = 1.5 * float((high - low).max())
    return Frame.square(upright.to_picture((low + high) / 2), side, upright.angle, MESH_SIZE)


def _with_irises(picture: Tensor, mesh: Tensor, model: Model) -> Tensor:
    """Append both irises, and take the lids from the iris model, which sees them larger."""
    landmarks = torch.cat([mesh, torch.zeros(10, 3)])
    for eye, mirrored in zip(EYES, (False, True), strict=True):
        left, right = mesh[eye.upper[0]], mesh[eye.upper[-1]]
        side = 2.3 * float((right - left).norm())
        frame = Frame.square((left + right)[:2] / 2, side, slant(left, right), IRIS_SIZE)
        view = crop(picture, frame)
        contour, iris = model(view.flip(-1) if mirrored else view)
        points = torch.cat([contour.view(-1, 3)[:16], iris.view(-1, 3)])[:, :2]
        if mirrored:  # the model knows one eye only, and lists each lid from the outer corner
            points[:, 0] = IRIS_SIZE - points[:, 0]
        order = -1 if mirrored else 1
        landmarks[eye.lower[::order] + eye.upper[1:-1][::order] + eye.iris, :2] = frame.to_picture(points)
        landmarks[eye.iris, 2] = mesh[eye.upper + eye.lower, 2].mean()
    assert len(landmarks) == MESH_POINTS + 10
    return landmarks
