"""Whether one frame continues another, as the correlation of their patterns. Each is a unit vector."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..faces.landmarks import face_frame
from ..faces.tracker import Face
from ..renderers.colour import luminance
from ..renderers.filters import blur, resize, smoothstep
from ..renderers.frames import crop

SIZE = 96
RELATED, STEADY = 0.8, 0.92  # two portraits before one wall can be related, but are not steady


def _band(picture: Tensor, fine: float, coarse: float, weight: Tensor | float = 1.0) -> Tensor:
    grey = (luminance(picture).clamp(min=0) + 0.05).log()
    return F.normalize((weight * (blur(grey, fine) - blur(grey, coarse))).flatten(), dim=0, eps=1e-3)


def look_of(picture: Tensor, face: Face) -> Tensor:
    """The fine pattern of a head, which lasts from frame to frame but not from photo to photo."""
    line = (torch.arange(SIZE) + 0.5) / SIZE - 0.5
    away = torch.hypot(1.25 * line, line[:, None])
    weight = 0.2 + smoothstep(away, 0.45, 0.3)  # what is behind the head changes sooner
    return _band(crop(picture, face_frame(face.landmarks, 2.6, SIZE)), 0.6, 1.6, weight)


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A whole picture."""

    size: tuple[int, ...]
    layout: Tensor
    pattern: Tensor

    @classmethod
    def of(cls, picture: Tensor) -> "Glimpse":
        stride = max(min(picture.shape[1:]) // 256, 1)
        small = resize(picture[:, ::stride, ::stride], (64, 64))
        return cls(tuple(picture.shape), _band(small, 1.5, 30), _band(small, 0.8, 4))

    def related(self, other: "Glimpse") -> bool:
        """With no cut between them, though the camera may move."""
        return self.size == other.size and float(self.layout @ other.layout) > RELATED

    def steady(self, other: "Glimpse") -> bool:
        return self.size == other.size and float(self.pattern @ other.pattern) > STEADY
