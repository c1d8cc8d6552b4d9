"""The working copy of a picture, and the record of which of its pixels are invented."""

import torch
from torch import Tensor

from ..renderers.colour import expose
from ..renderers.frames import Box, Frame, sample, uncrop

STILL = 0.02  # pixels; anything that moves less keeps its value exactly


class Canvas:
    def __init__(self, picture: Tensor) -> None:
        self.picture = picture.clone()
        self.unseen = picture.new_zeros(1, *picture.shape[-2:])

    @property
    def colour(self) -> Tensor:
        return self.picture[:3]

    def move(self, box: Box, flow: Tensor) -> None:
        """Resample `box` along a flow of its size."""
        grid = box.grid()
        # Nothing is known beyond the picture's edge, so what lies near it stretches instead of leaving it.
        last = torch.tensor(self.picture.shape[:0:-1]) - 0.5
        points = (grid + flow.permute(1, 2, 0)).clamp_(0.25 + grid / 2, (grid + last) / 2)
        moved = sample(self.picture, points, "bicubic").clamp_(0, 1)
        box.of(self.picture).copy_(moved.where(flow.abs().amax(0) > STILL, box.of(self.picture)))
        if box.of(self.unseen).any():
            box.of(self.unseen).copy_(sample(self.unseen, points))

    def paint(self, frame: Frame, layer: Tensor, alpha: Tensor) -> None:
        """Lay a picture drawn in `frame` over the canvas."""
        box = frame.box(self.picture)
        layer = uncrop(layer, frame, box, "bicubic", "border").clamp_(0, 1)
        box.of(self.colour).lerp_(layer, uncrop(alpha, frame, box))

    def shade(self, frame: Frame, gain: Tensor) -> None:
        """Multiply by a gain drawn in `frame`."""
        box = frame.box(self.picture)
        box.of(self.colour).copy_(expose(box.of(self.colour), 1 + uncrop(gain - 1, frame, box)))

    def invent(self, frame: Frame, mask: Tensor) -> None:
        """Record pixels that the photo did not show."""
        box = frame.box(self.picture)
        box.of(self.unseen).copy_(torch.maximum(box.of(self.unseen), uncrop(mask, frame, box)))
