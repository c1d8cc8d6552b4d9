"""Frames: rotated windows on a picture, and resampling into and out of them.

Pictures are `[C, H, W]`. Points are `(x, y)` in pixels, with the first pixel's centre at (0.5, 0.5).
"""

import math
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor


def pixel_grid(height: int, width: int, device: torch.device | None = None) -> Tensor:
    """The centre of every pixel, `[H, W, 2]`."""
    x, y = torch.arange(width, device=device) + 0.5, torch.arange(height, device=device) + 0.5
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)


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

    def of(self, picture: Tensor) -> Tensor:
        """A view, not a copy."""
        return picture[..., self.top : self.bottom, self.left : self.right]

    def grid(self, device: torch.device | None = None) -> Tensor:
        return pixel_grid(*self.size, device) + torch.tensor([self.left, self.top], device=device)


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

    def resized(self, width: int) -> "Frame":
        """The same window with `width` pixels across."""
        zoom = width / self.width
        return replace(self, step=self.step / zoom, width=width, height=round(self.height * zoom))

    def axes(self, like: Tensor) -> Tensor:
        """Rows: one frame pixel rightwards and downwards, in picture pixels."""
        cos, sin = self.step * math.cos(self.angle), self.step * math.sin(self.angle)
        return like.new_tensor([[cos, sin], [-sin, cos]])

    def to_picture(self, points: Tensor) -> Tensor:
        middle = points.new_tensor([self.width / 2, self.height / 2])
        return (points - middle) @ self.axes(points) + points.new_tensor(self.centre)

    def from_picture(self, points: Tensor) -> Tensor:
        middle = points.new_tensor([self.width / 2, self.height / 2])
        return (points - points.new_tensor(self.centre)) @ (self.axes(points).T / self.step**2) + middle

    def grid(self, device: torch.device | None = None) -> Tensor:
        """Where each of the frame's pixels lies in the picture, `[height, width, 2]`."""
        return self.to_picture(pixel_grid(self.height, self.width, device))

    def box(self, picture: Tensor, margin: float = 0) -> Box:
        """The pixels of `picture` that the frame touches."""
        corners = torch.tensor([[0.0, 0], [1, 0], [0, 1], [1, 1]]) * torch.tensor([self.width, self.height])
        return Box.around(self.to_picture(corners), picture, margin)


def sample(picture: Tensor, points: Tensor, mode: str = "bilinear", padding: str = "border") -> Tensor:
    """`picture` read at `[H, W, 2]` points."""
    height, width = picture.shape[-2:]
    grid = (points * points.new_tensor([2 / width, 2 / height])).sub_(1)
    if padding == "border" and picture.device.type == "mps":  # MPS has no border mode
        limit = grid.new_tensor([1 - 1 / width, 1 - 1 / height])
        grid, padding = grid.clamp(-limit, limit), "reflection"
    # The CPU kernel gives each batch item one thread, so the rows are dealt out as a batch.
    bands = max(n for n in (1, 2, 4, 8) if len(grid) % n == 0 and n <= torch.get_num_threads())
    grid = grid.reshape(bands, -1, *grid.shape[1:])
    read = F.grid_sample(picture.expand(bands, -1, -1, -1), grid, mode, padding, align_corners=False)
    return read.transpose(0, 1).flatten(1, 2)


def crop(picture: Tensor, frame: Frame, mode: str = "bilinear", padding: str = "border") -> Tensor:
    """What the frame sees, averaged where it reduces."""
    box = frame.box(picture, margin=2 * frame.step + 2)
    region, points = box.of(picture), frame.grid(picture.device)
    points -= points.new_tensor([box.left, box.top])
    reduction = min(round(frame.step), *box.size)
    if reduction > 1:
        region = F.avg_pool2d(region[None], reduction, ceil_mode=True)[0]
        points /= reduction
    return sample(region, points, mode, padding)


def uncrop(layer: Tensor, frame: Frame, box: Box, mode: str = "bilinear", padding: str = "zeros") -> Tensor:
    """A layer drawn in the frame, resampled on the picture's pixels inside `box`."""
    return sample(layer, frame.from_picture(box.grid(layer.device)), mode, padding)


def reframe(layer: Tensor, old: Frame, new: Frame, padding: str = "zeros") -> Tensor:
    """A layer drawn in one frame, as another frame on the same picture sees it."""
    return sample(layer, old.from_picture(new.grid(layer.device)), padding=padding)
