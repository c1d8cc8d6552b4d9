"""How faces are chosen among those in a picture, or among the people in a clip."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from torch import Tensor

from ..core.controls import Controls, text
from ..core.errors import FacewrightError, NoFaceError
from .tracker import Face


class Choice(Protocol):
    @property
    def single(self) -> bool:
        """Whether it is of the one face that scores best."""

    @property
    def wanted(self) -> int:
        """How many faces it needs in each frame."""

    def score(self, picture: Tensor, face: Face) -> float: ...

    def merit(self, scores: Sequence[float], frames: int) -> float:
        """Of someone who is in that many frames, from the scores of some."""

    def choose(self, merits: Sequence[float], name: str) -> list[int]:
        """Of faces in the order of their numbers. `name` says which input they are in, in errors."""


def no_face(name: str) -> NoFaceError:
    return NoFaceError(
        f"No face was found in the {name}. Use a photo that shows a face from the front or at an angle, "
        "not in profile, with at least 40 pixels across it."
    )


@dataclass(frozen=True)
class Selection(Controls):
    faces: str | Sequence[int] = text(
        "largest", 'Which faces: "largest", "all", or numbers such as "0, 2", counted from 0, left to right.'
    )

    def __post_init__(self) -> None:
        self.indices()

    def indices(self) -> list[int] | None:
        """None for "largest" and "all"."""
        if isinstance(self.faces, str) and self.faces in ("largest", "all"):
            return None
        listing = " ".join(map(str, self.faces)) if isinstance(self.faces, list | tuple) else str(self.faces)
        words = [word for word in re.split(r"[\s,;\[\]]+", listing) if word]
        if not words or not all(word.isdecimal() for word in words):
            raise FacewrightError(f'faces is {self.faces!r}. Give "largest", "all", or numbers from 0.')
        return list(dict.fromkeys(int(word) for word in words))

    @property
    def single(self) -> bool:
        return isinstance(self.faces, str) and self.faces == "largest"

    @property
    def wanted(self) -> int:
        return len(self.indices() or [0])

    def score(self, picture: Tensor, face: Face) -> float:
        return face.radius

    def merit(self, scores: Sequence[float], frames: int) -> float:
        """Someone who only passes close to the camera is not the largest."""
        return fmean(scores) * frames**0.5

    def choose(self, merits: Sequence[float], name: str) -> list[int]:
        indices, count = self.indices(), len(merits)
        if indices is None:
            return [max(range(count), key=merits.__getitem__)] if self.single else list(range(count))
        if max(indices) >= count:
            raise NoFaceError(
                f"faces asks for number {max(indices)}, but the {name} has {count}. "
                f"Give numbers from 0 to {count - 1}, counted left to right.",
                f"there is no face number {max(indices)}",
            )
        return indices
