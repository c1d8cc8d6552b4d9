"""What the stages hand to each other. Pictures are float32 `[3 or 4, H, W]` in 0..1, on the CPU."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..renderers.filters import smoothstep
from ..renderers.frames import Box, Frame
from .deca import FlameHead
from .head import Head, HeadParams
from .parsing import Parts
from .tracker import Face

REACH = 4.0  # eye spans from the chest


@dataclass(frozen=True, eq=False)
class Detection:
    """A picture and the faces chosen in it."""

    picture: Tensor
    faces: tuple[Face, ...]
    everyone: tuple[Face, ...] = ()  # all that were found, from left to right


@dataclass(frozen=True, eq=False)
class Subject:
    """One person: as the photo shows them, and as edited so far."""

    face: Face
    parts: Parts
    head: Head
    fitted: HeadParams
    edited: HeadParams
    flame: FlameHead | None = None  # as the photo shows them; snapshots then draw it, following `edited`

    def surroundings(self, picture: Tensor, cells_per_span: float) -> tuple[Frame, Tensor]:
        """A frame over head and body, and a weight on it that fades out where edits of colour must end."""
        scale, chest = self.fitted.scale, self.fitted.project(torch.tensor([[0.0, 1.2, 0.0]]))[:, :2]
        frame = Frame.covering(Box.around(chest, picture, REACH * scale), max(scale / cells_per_span, 1.0))
        return frame, smoothstep((frame.grid() - chest).norm(dim=-1) / scale, REACH, 0.75 * REACH)[None]


@dataclass(frozen=True, eq=False)
class Portrait:
    """The picture that edits start from, and the people in it who are being edited."""

    picture: Tensor
    subjects: tuple[Subject, ...]

    @property
    def main(self) -> Subject:
        return max(self.subjects, key=lambda subject: subject.face.radius)

    def edit(self, change: Callable[[Subject], HeadParams]) -> "Portrait":
        return replace(self, subjects=tuple(replace(each, edited=change(each)) for each in self.subjects))
