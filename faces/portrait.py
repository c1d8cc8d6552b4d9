"""What the stages hand to each other. Pictures are float32 `[3 or 4, H, W]` in 0..1, on the CPU."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..core.errors import NoFaceError
from ..renderers.filters import mean_within, smoothstep
from ..renderers.frames import Box, Frame
from .deca import FlameHead
from .fit import usual_head
from .head import Head, HeadParams
from .neighbours import territory
from .parsing import Parts
from .regions import region
from .tracker import Face

REACH = 4.0  # eye spans from the chest


@dataclass(frozen=True, eq=False)
class Terms:
    """What goes with a picture through every stage."""

    protect: Tensor | None = None  # [1, H, W]: 1 where no pixel may change
    masked: bool = False  # the picture's last channel is a node's `alpha` MASK
    lenient: bool = False  # a face that cannot be used is left as it is, and does not stop the run
    problem: NoFaceError | None = None  # why one was

    def noting(self, problem: NoFaceError | None) -> "Terms":
        if problem and not self.lenient:
            raise problem
        return replace(self, problem=self.problem or problem)


@dataclass(frozen=True, eq=False)
class Detection:
    """A picture and the faces chosen in it."""

    picture: Tensor
    faces: tuple[Face, ...]
    everyone: tuple[Face, ...] = ()  # all that were found, in the order of their numbers
    terms: Terms = Terms()
    name: str = "image"  # which input it is, in errors


@dataclass(frozen=True, eq=False)
class Subject:
    """One person: as the photo shows them, and as edited so far."""

    face: Face
    parts: Parts
    head: Head
    fitted: HeadParams
    edited: HeadParams
    flame: FlameHead | None = None  # as the photo shows them; snapshots then draw it, following `edited`
    neighbours: tuple[Face, ...] = ()
    lender: "Portrait | None" = None  # whose expression was copied; their teeth and tongue may come along

    @property
    def usual(self) -> HeadParams:
        """As they are throughout their clip, if they are in one."""
        return usual_head(self.face.track, self.head) if self.face.track else self.fitted

    @property
    def turned(self) -> float:
        """Degrees of yaw from the camera, to either side."""
        return abs(float(self.fitted.angles[0].rad2deg()))

    def bare(self) -> float:
        """The share of the face that nothing covers."""
        frame = self.parts.frame.resized(64)
        return float(mean_within(self.parts.mask(frame, "skin"), region(self.face.landmarks, frame, "face")))

    def surroundings(self, picture: Tensor, cells_per_span: float) -> tuple[Frame, Tensor]:
        """A frame over head and body, and a weight on it that fades out where edits of colour must end."""
        scale, chest = self.fitted.scale, self.fitted.project(torch.tensor([[0.0, 1.2, 0.0]]))[:, :2]
        frame = Frame.covering(Box.around(chest, picture, REACH * scale), max(scale / cells_per_span, 1.0))
        x, y = frame.lines()
        fade = smoothstep(torch.hypot(x - chest[0, 0], y - chest[0, 1]) / scale, REACH, 0.75 * REACH)[None]
        return frame, fade * territory(self.face, self.neighbours, frame)


@dataclass(frozen=True, eq=False)
class Portrait:
    """The picture that edits start from, and the people in it who are being edited."""

    picture: Tensor
    subjects: tuple[Subject, ...]
    terms: Terms = Terms()

    @property
    def main(self) -> Subject:
        return max(self.subjects, key=lambda subject: subject.face.radius)

    def edit(self, change: Callable[[Subject], HeadParams]) -> "Portrait":
        return replace(self, subjects=tuple(replace(each, edited=change(each)) for each in self.subjects))

    def keeping(self, problem: Callable[[Subject], NoFaceError | None]) -> "Portrait":
        """With only the subjects that have none."""
        problems = [problem(subject) for subject in self.subjects]
        kept = tuple(subject for subject, own in zip(self.subjects, problems, strict=True) if not own)
        return replace(self, subjects=kept, terms=self.terms.noting(next(filter(None, problems), None)))

    def lack(self, name: str) -> NoFaceError | None:
        """Why nothing can be taken from this picture, which is the input of that name."""
        problem = None if self.subjects else self.terms.problem
        return problem and NoFaceError(str(problem), f"in the {name}, {problem.reason}")

    def redrawn(self, picture: Tensor) -> "Portrait":
        """With that picture, in which what is protected is put back."""
        if self.terms.protect is not None:
            picture.lerp_(self.picture, self.terms.protect)
        return replace(self, picture=picture)
