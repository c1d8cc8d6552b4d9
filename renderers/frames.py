"""Frames: rotated windows on a picture, and resampling into and out of them.

Pictures are `[C, H, W]`. Points are `(x, y)` in pixels, with the first pixel's centre at (0.5, 0.5).
"""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import torch
from torch import Tensor

from .resample import read, reduced

Place = TypeVar("Place", Tensor, float)


def _pair(x: Tensor, y: Tensor) -> Tensor:
    """`[..., 2]` points, stored as two planes: arithmetic on interleaved pairs is several times slower."""
    return torch.stack(torch.broadcast_tensors(x, y)).movedim(0, -1)


def _centres(start: int, stop: int, device: torch.device | None) -> Tensor:
    return torch.arange(start + 0.5, stop, device=device)


def pixel_grid(height: int, width: int, device: torch.device | None = None) -> Tensor:
    """The centre of every pixel, `[H, W, 2]`."""
    return Box(0, 0, width, height).grid(device)


@dataclass(frozen=True)
class Box:
    """Whole pixels of a picture; `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, points: Tensor, picture: Tensor, margin: float = 0) -> "Box":
        """The pixels of `picture` within `margin` of the points' bounds; at least one."""
        height, width = picture.shape[-2:]
        (x0, y0), (x1, y1) = (points.amin(0) - margin).tolist(), (points.amax(0) + margin).tolist()
        left, top = min(max(math.floor(x0), 0), width - 1), min(max(math.floor(y0), 0), height - 1)
        right, bottom = min(math.ceil(x1), width), min(math.ceil(y1), height)
        return cls(left, top, max(right, left + 1), max(bottom, top + 1))

    @property
    def size(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def shifted(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def of(self, picture: Tensor) -> Tensor:
        """A view, not a copy."""
        return picture[..., self.top : self.bottom, self.left : self.right]

    def lines(self, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
        """The columns' x as `[W]` and the rows' y as `[H, 1]`."""
        return _centres(self.left, self.right, device), _centres(self.top, self.bottom, device)[:, None]

    def grid(self, device: torch.device | None = None) -> Tensor:
        return _pair(*self.lines(device))


@dataclass(frozen=True)
class Frame:
    """A window with its own pixels, each `step` picture pixels wide, turned clockwise by `angle` radians."""

    centre: tuple[float, float]
    step: float
    angle: float
    width: int
    height: int

    @classmethod
    def square(cls, centre: Tensor, side: float, angle: float, size: int) -> "Frame":
        return cls((float(centre[0]), float(centre[1])), side / size, angle, size, size)

    @classmethod
    def covering(cls, box: Box, step: float) -> "Frame":
        """An unturned frame over `box`."""
        height, width = box.size
        centre = ((box.left + box.right) / 2, (box.top + box.bottom) / 2)
        return cls(centre, step, 0.0, math.ceil(width / step), math.ceil(height / step))

    @classmethod
    def axes(cls, origin: tuple[float, float], step: float = 1.0, angle: float = 0.0) -> "Frame":
        """One without pixels, for converting points: its (0, 0) is at `origin`."""
        return cls(origin, step, angle, 0, 0)

    def finer(self, most: float) -> "Frame":
        """The same window with up to `most` times the pixels across, but none smaller than the picture's."""
        return self.resized(round(self.width * min(max(self.step, 1), most)))

    def resized(self, width: int) -> "Frame":
        """The same window with `width` pixels across."""
        zoom = width / self.width
        return replace(self, step=self.step / zoom, width=width, height=round(self.height * zoom))

    def outward(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """The frame's coordinates as the picture's."""
        return _turned(x - self.width / 2, y - self.height / 2, self.step, self.angle, self.centre)

    def inward(self, x: Place, y: Place) -> tuple[Place, Place]:
        middle = self.width / 2, self.height / 2
        return _turned(x - self.centre[0], y - self.centre[1], 1 / self.step, -self.angle, middle)

    def to_picture(self, points: Tensor) -> Tensor:
        return _pair(*self.outward(*points.unbind(-1)))

    def from_picture(self, points: Tensor) -> Tensor:
        return _pair(*self.inward(*points.unbind(-1)))

    def lines(self, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
        """Where the frame's pixels lie in the picture, as x and y that broadcast to `[height, width]`."""
        return self.outward(*Box(0, 0, self.width, self.height).lines(device))

    def within(self, other: "Frame") -> "Frame":
        """This window, on the other's pixels."""
        x, y = other.inward(*self.centre)
        return Frame((x, y), self.step / other.step, self.angle - other.angle, self.width, self.height)

    def grid(self, device: torch.device | None = None) -> Tensor:
        return _pair(*self.lines(device))

    def box(self, picture: Tensor, margin: float = 0) -> Box:
        """The pixels of `picture` that the frame touches."""
        cos, sin = (abs(each(self.angle)) * self.step / 2 for each in (math.cos, math.sin))
        x, y = self.centre
        dx, dy = cos * self.width + sin * self.height, sin * self.width + cos * self.height
        return Box.around(torch.tensor([[x - dx, y - dy], [x + dx, y + dy]]), picture, margin)


def _turned(
    x: Place, y: Place, scale: float, angle: float, shift: tuple[float, float]
) -> tuple[Place, Place]:
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    if not angle:  # keeps a row of x and a column of y apart, for `read`
        return cos * x + shift[0], cos * y + shift[1]
    return cos * x + shift[0] - sin * y, sin * x + shift[1] + cos * y


def crop(picture: Tensor, frame: Frame, mode: str = "bilinear", padding: str = "border") -> Tensor:
    """What the frame sees, averaged where it reduces."""
    box = frame.box(picture, margin=2 * frame.step + 2)
    reduction = max(min(round(frame.step), *box.size), 1)
    region = reduced(box.of(picture), reduction) if reduction > 1 else box.of(picture)
    pixels = Frame.axes((box.left, box.top), reduction)
    return read(region, *frame.within(pixels).lines(picture.device), mode, padding)


def view_of(picture: Tensor, frame: Frame, mode: str = "bilinear", padding: str = "border") -> Tensor:
    """As `crop`, for colours that must lie in 0..1. Bicubic reading overshoots, as can a given picture."""
    return crop(picture, frame, mode, padding).clamp_(0, 1)


def uncrop(layer: Tensor, frame: Frame, box: Box, mode: str = "bilinear", padding: str = "zeros") -> Tensor:
    """A layer drawn in the frame, resampled on the picture's pixels inside `box`."""
    return read(layer, *frame.inward(*box.lines(layer.device)), mode, padding)


def spread(field: Tensor, frame: Frame, box: Box) -> Tensor:
    """As `uncrop`, for a smooth field. It is set upright while it is small, and enlarged axis by axis."""
    if not frame.angle or frame.step < 3:
        return uncrop(field, frame, box)
    upright = Frame.covering(box, frame.step / 1.5)
    return uncrop(reframe(field, frame, upright), upright, box, padding="border")


def reframe(layer: Tensor, old: Frame, new: Frame, padding: str = "zeros") -> Tensor:
    """A layer drawn in one frame, as another frame on the same picture sees it."""
    return read(layer, *new.within(old).lines(layer.device), padding=padding)
