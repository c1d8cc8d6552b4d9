"""Who a face is, as ArcFace's embedding."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.errors import FacewrightError
from ..networks.arcface import ALIGNED, ArcFace, inner_face
from ..renderers.frames import crop
from .landmarks import ffhq_frame


@dataclass(frozen=True, eq=False)
class Recogniser:
    """`network` runs on whatever device and dtype it has been moved to."""

    name: str  # the file's, for errors
    network: ArcFace

    @torch.no_grad()
    def embed(self, picture: Tensor, landmarks: Tensor) -> Tensor:
        """A unit CPU float32 vector for the face with the tracker's `landmarks` in `[3 or 4, H, W]`."""
        face = 2 * crop(picture[:3], ffhq_frame(landmarks, ALIGNED), padding="reflection") - 1
        view = inner_face(face[None], self.network.config.size).to(next(self.network.parameters()))
        embedding = self.network(view)[0].to("cpu", torch.float32)
        if not embedding.isfinite().all():
            raise FacewrightError(f"'{self.name}' gave an embedding that is not finite. Run it in float32.")
        return F.normalize(embedding, dim=0)  # again, as half precision leaves the length a little off
