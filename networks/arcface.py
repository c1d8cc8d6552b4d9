"""ArcFace (Deng et al., 2019), with the crop that e4e's identity loss gives it."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from .bounds import check_config, within
from .irse import STRIDE, Trunk, TrunkConfig
from .windows import Window, window, window_checks


@dataclass(frozen=True)
class ArcFaceConfig:
    """The official IR-SE50 by default."""

    trunk: TrunkConfig = TrunkConfig()  # noqa: RUF009 (frozen)
    size: int = 112  # a multiple of the trunk's stride
    embedding: int = 512
    dropout: float = 0.6
    window: Window = (35, 32, 188)
    framing: float = 1.0

    def __post_init__(self) -> None:
        checks = {
            "size": within([self.size], STRIDE, 256) and self.size % STRIDE == 0,
            "embedding": within([self.embedding], 1, 1024),
            "dropout": 0 <= self.dropout < 1,
        }
        check_config(self, "An ArcFace", checks | window_checks(self.window, self.framing))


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

    def inner(self, faces: Tensor) -> Tensor:
        """The part that it reads of faces in its framing."""
        return window(faces, self.config.window, self.config.size)

    def embed(self, faces: Tensor) -> Tensor:
        """Of faces in its framing."""
        return self(self.inner(faces))
