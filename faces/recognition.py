"""Who a face is, as ArcFace's embedding."""

import torch.nn.functional as F
from torch import Tensor

from ..networks.arcface import ArcFace
from ..networks.models import Model
from ..networks.windows import ALIGNED
from ..renderers.frames import crop
from .landmarks import ffhq_frame


def ffhq_face(picture: Tensor, landmarks: Tensor, size: int = ALIGNED) -> Tensor:
    """`[3, size, size]` in -1..1: the face with the tracker's `landmarks` in `[3 or 4, H, W]`."""
    return 2 * crop(picture[:3], ffhq_frame(landmarks, size), padding="reflection") - 1


class Recogniser(Model[ArcFace]):
    def embed(self, picture: Tensor, landmarks: Tensor) -> Tensor:
        """A unit vector."""
        embedding = self.answer(self.network.embed, ffhq_face(picture, landmarks))
        return F.normalize(embedding, dim=0)  # again, as half precision leaves the length a little off
