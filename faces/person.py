"""Choosing a face by who it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.errors import NoFaceError
from .portrait import Detection
from .recognition import Recogniser
from .tracker import Face

CLEAR = 0.08  # a match's least lead over the next face
ALIKE, ALIKE_IF_SMALL = 0.3, 0.68  # its least similarity: strangers score higher with a small recogniser


@dataclass(frozen=True, eq=False)
class Person:
    embeddings: Tensor  # of each photo, and their mean
    recogniser: Recogniser
    single, wanted = True, 1

    @classmethod
    def of(cls, photos: Sequence[Detection], recogniser: Recogniser) -> "Person":
        each = torch.stack([recogniser.embed(photo.picture, photo.faces[0].landmarks) for photo in photos])
        return cls(torch.cat([each, F.normalize(each.mean(0, keepdim=True))]), recogniser)

    def score(self, picture: Tensor, face: Face) -> float:
        return float((self.embeddings @ self.recogniser.embed(picture, face.landmarks)).max())

    def merit(self, scores: Sequence[float], frames: int) -> float:
        """By the better half of the views."""
        return fmean(sorted(scores)[len(scores) // 2 :])

    def choose(self, merits: Sequence[float], name: str) -> list[int]:
        best, *others = sorted(merits, reverse=True)
        least = ALIKE if self.recogniser.network.config.embedding >= 512 else ALIKE_IF_SMALL
        if best < least or any(best - other < CLEAR for other in others):
            raise NoFaceError(
                f"No face in the {name} is clearly that of the `person`. Add a photo of them in a like "
                "pose, or choose by number with `faces`.",
                "nobody is clearly the `person`",
            )
        return [merits.index(best)]
