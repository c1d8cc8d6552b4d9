"""Who a face is, as ArcFace's embedding."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from ..networks.arcface import ArcFace
from ..networks.graph import Graph
from ..networks.models import Model
from ..networks.windows import ALIGNED
from ..renderers.frames import crop
from .landmarks import ffhq_frame


def ffhq_face(picture: Tensor, landmarks: Tensor, size: int = ALIGNED, framing: float = 1.0) -> Tensor:
    """`[3, size, size]` in -1..1: the face with the tracker's `landmarks` in `[3 or 4, H, W]`."""
    return 2 * crop(picture[:3], ffhq_frame(landmarks, size, framing), padding="reflection") - 1


def face_for(model: Model[Any], picture: Tensor, landmarks: Tensor) -> Tensor:
    """In that network's framing."""
    return ffhq_face(picture, landmarks, framing=model.network.config.framing)


class Recogniser(Model[ArcFace | Graph]):
    def embed(self, picture: Tensor, landmarks: Tensor) -> Tensor:
        """A unit vector."""
        embedding = self.answer(self.network.embed, face_for(self, picture, landmarks))
        return F.normalize(embedding, dim=0)  # again, as half precision leaves the length a little off
