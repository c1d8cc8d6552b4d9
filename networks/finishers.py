"""Two U-Nets for what geometry cannot know: the wall behind a head, and a face without its light."""

import torch
from torch import Tensor

from .parser import Parser, ParserConfig

BACKDROP = ParserConfig((32, 64, 96, 128, 128), (0, 2, 2, 2, 2), 3)
DELIGHTER = ParserConfig((32, 48, 72, 112, 144), (0, 1, 2, 2, 2), 3)
DELIGHTER_SIZE, DELIGHTER_SPANS = 192, 3.0
TOE = 0.02  # added before a logarithm


class Backdrop(Parser):
    """Continues edges some 10 pixels into a hole."""

    def __init__(self) -> None:
        super().__init__(BACKDROP, inputs=4)

    def forward(self, filled: Tensor, known: Tensor) -> Tensor:  # type: ignore[override]
        """`filled` is `[B, 3, H, W]`, and smooth where the mask `known` is 0."""
        centred = filled - filled.mean((2, 3), keepdim=True)
        contrast = centred.std((1, 2, 3), keepdim=True) + 0.005  # so a plain wall stays plain
        change = super().forward(torch.cat([0.5 + centred / (4 * contrast), known], 1))
        return filled + (1 - known) * contrast * change


class Delighter(Parser):
    """An upright face, 64 pixels to the eye span, to the log gain that takes its shadows and shine away."""

    def __init__(self) -> None:
        super().__init__(DELIGHTER)

    def forward(self, picture: Tensor) -> Tensor:
        log = (picture + TOE).log()
        middle = log[..., log.shape[2] // 3 : -log.shape[2] // 3, log.shape[3] // 3 : -log.shape[3] // 3]
        return 0.3 * super().forward(0.5 + 0.6 * (log - middle.mean((1, 2, 3), keepdim=True)))
