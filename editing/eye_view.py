"""One eye of a photo, upright, with its lids and iris."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..faces import landmarks as names
from ..renderers.frames import Frame, pixel_grid, view_of
from ..renderers.outlines import between, curve

EYE_WIDTH = 0.3  # in eye spans
MIN_SIZE, MAX_SIZE = 64, 384  # pixels from corner to corner at which an eye is drawn


@dataclass(frozen=True, eq=False)
class EyeView:
    """Lengths are in the frame's pixels."""

    frame: Frame
    picture: Tensor
    size: float  # the eye's width, were it facing the camera
    x: Tensor  # [H, W]
    y: Tensor
    top: Tensor  # [W] the lids' edges
    bottom: Tensor
    outward: Tensor  # [W] -1 at the inner corner, 1 at the outer
    iris: Tensor
    radius: float

    def opening(self, top: Tensor, bottom: Tensor) -> Tensor:
        """`[1, H, W]` coverage between two lids."""
        return between(top, bottom, self.y, 1 + 0.03 * self.size)

    def from_iris(self) -> Tensor:
        """`[H, W]` distance from the iris's centre, in its radii."""
        return torch.hypot(self.x - self.iris[0], self.y - self.iris[1]) / self.radius


def view_eye(picture: Tensor, landmarks: Tensor, eye: names.Eye, largest: int = MAX_SIZE) -> EyeView:
    width = EYE_WIDTH * names.eye_span(landmarks)
    size = min(max(width, MIN_SIZE), largest)
    x, y = landmarks[eye.upper + eye.lower, :2].mean(0).tolist()
    frame = Frame((x, y), width / size, names.roll_of(landmarks), round(2 * size), round(1.7 * size))
    upper, lower, iris = (
        frame.from_picture(landmarks[points, :2]) for points in (eye.upper, eye.lower, eye.iris)
    )
    xs, ys = pixel_grid(frame.height, frame.width).unbind(-1)
    top, bottom = curve(upper, xs[0]), curve(lower, xs[0])
    outward = (
        eye.outwards * (2 * xs[0] - upper[0, 0] - upper[-1, 0]) / (upper[-1, 0] - upper[0, 0]).clamp(min=1)
    )
    radius = max(float((iris[1:] - iris[0]).norm(dim=1).mean()), 1.0)
    view = view_of(picture, frame, "bicubic")
    return EyeView(frame, view, size, xs, ys, top, torch.maximum(top, bottom), outward, iris[0], radius)
