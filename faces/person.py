"""Choosing a face by who it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.errors import NoFaceError
from .portrait import Detection
from .recognition import Recogniser
from .tracker import Face

CLEAR = 0.08  # a match's least lead over the next face
ALIKE, ALIKE_IF_SMALL = 0.3, 0.5  # its least similarity: strangers score higher with a small recogniser


@dataclass(frozen=True, eq=False)
class Person:
    embedding: Tensor
    recogniser: Recogniser

    @classmethod
    def of(cls, photos: Sequence[Detection], recogniser: Recogniser) -> "Person":
        each = [recogniser.embed(photo.picture, photo.faces[0].landmarks) for photo in photos]
        return cls(F.normalize(torch.stack(each).mean(0), dim=0), recogniser)

    def __call__(self, picture: Tensor, faces: list[Face], name: str) -> list[Face]:
        scores = [float(self.recogniser.embed(picture, face.landmarks) @ self.embedding) for face in faces]
        best, *others = sorted(scores, reverse=True)
        least = ALIKE if self.recogniser.network.config.embedding >= 512 else ALIKE_IF_SMALL
        if best < least or any(best - other < CLEAR for other in others):
            raise NoFaceError(
                f"No face in the {name} is clearly that of the `person`. Give more photos of them, "
                "or choose by number with `faces`."
            )
        return [faces[scores.index(best)]]
