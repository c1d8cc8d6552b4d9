"""ArcFace (Deng et al., 2019), with the crop that e4e's identity loss gives it."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from .irse import STRIDE, Trunk, TrunkConfig

ALIGNED = 256  # the side of the FFHQ square in which the crop is defined


@dataclass(frozen=True)
class ArcFaceConfig:
    """The official IR-SE50 by default."""

    trunk: TrunkConfig = TrunkConfig()  # noqa: RUF009 (frozen)
    size: int = 112  # a multiple of the trunk's stride
    embedding: int = 512
    dropout: float = 0.6


def inner_face(faces: Tensor, size: int) -> Tensor:
    """The part that ArcFace reads of FFHQ-aligned faces of any size."""
    return F.adaptive_avg_pool2d(F.adaptive_avg_pool2d(faces, ALIGNED)[..., 35:223, 32:220], size)


class ArcFace(Trunk):
    def __init__(self, config: ArcFaceConfig) -> None:
        super().__init__(config.trunk)
        self.config, width = config, config.trunk.widths[-1]
        self.output_layer = nn.Sequential(
            nn.BatchNorm2d(width),
            nn.Dropout(config.dropout),
            nn.Flatten(),
            nn.Linear(width * (config.size // STRIDE) ** 2, config.embedding),
            nn.BatchNorm1d(config.embedding),
        )

    def forward(self, crops: Tensor) -> Tensor:
        """`[B, 3, size, size]` inner faces in -1..1 to `[B, embedding]` of unit length."""
        return F.normalize(self.output_layer(self.pyramid(crops)[-1]))
