"""What the stages hand to each other. Pictures are float32 `[3 or 4, H, W]` in 0..1, on the CPU."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor

from .head import Head, HeadParams
from .parsing import Parts
from .tracker import Face


@dataclass(frozen=True, eq=False)
class Detection:
    """A picture and the faces chosen in it."""

    picture: Tensor
    faces: tuple[Face, ...]


@dataclass(frozen=True, eq=False)
class Subject:
    """One person: as the photo shows them, and as edited so far."""

    face: Face
    parts: Parts
    head: Head
    fitted: HeadParams
    edited: HeadParams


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
