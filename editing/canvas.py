"""The working copy of a picture, and the record of which of its pixels are invented."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from ..faces.parsing import Parts
from ..renderers.colour import expose_
from ..renderers.filters import resize, smoothstep
from ..renderers.frames import Box, Frame, crop, spread, uncrop
from ..renderers.guided import guided
from ..renderers.resample import read
from .holding import Hold

STILL = 0.02  # pixels; anything that moves less keeps its value exactly


class Canvas:
    def __init__(self, picture: Tensor, protect: Tensor | None = None) -> None:
        self.protect = protect
        self.picture = picture.clone(memory_format=torch.contiguous_format)
        self.unseen = torch.from_numpy(np.zeros((1, *picture.shape[-2:]), np.float32))  # pages come as used
        self.invented = False

    @property
    def colour(self) -> Tensor:
        return self.picture[:3]

    def places(self, box: Box, flow: Tensor, hold: Hold | None) -> tuple[Tensor, Tensor, Tensor]:
        """The x and y at which a flow over `box` reads, and 1 for each pixel that moves at all."""
        flow = hold.flow(flow, box) if hold else flow
        # Nothing is known beyond the picture's edge, so what lies near it stretches instead of leaving it.
        x, y = (
            (line + step).clamp_((line + 0.5) / 2, (line + length - 0.5) / 2)
            for line, step, length in zip(box.lines(), flow, self.picture.shape[:0:-1], strict=True)
        )
        return x, y, torch.addcmul(flow[0] * flow[0], flow[1], flow[1]).gt_(STILL**2)

    def move(self, box: Box, flow: Tensor, hold: Hold | None = None) -> None:
        """Resample `box` along a flow of its size."""
        (x, y, moving), region = self.places(box, flow, hold), box.of(self.picture)
        region.lerp_(read(self.picture, x, y, "sharp").clamp_(0, 1), moving)
        if self.invented:
            box.of(self.unseen).copy_(read(self.unseen, x, y))

    @contextmanager
    def sparing(self, parts: Parts) -> Iterator[None]:
        """Whatever is drawn meanwhile stays off the things in front of that face."""
        frame = parts.frame
        if (cover := parts.cover(frame)) is None:
            yield
            return
        box, fine = frame.box(self.picture), frame.finer(2)
        before = box.of(self.colour).clone()
        edge = smoothstep(guided(cover, crop(self.colour, fine), 1.0), 0.2, 0.7)
        yield
        spared = uncrop(edge, fine, box)
        box.of(self.colour).lerp_(before, spared)
        box.of(self.unseen).mul_(1 - spared)

    def paint(self, frame: Frame, layer: Tensor, alpha: Tensor) -> None:
        """Lay a picture drawn in `frame` over the canvas."""
        box = frame.box(self.picture)
        layer = uncrop(layer, frame, box, "bicubic", "border").clamp_(0, 1)
        box.of(self.colour).lerp_(layer, uncrop(alpha, frame, box))

    def shade(self, frame: Frame, gain: Tensor) -> None:
        """Multiply by a gain drawn in `frame`."""
        box = frame.box(self.picture)
        expose_(box.of(self.colour), spread(gain - 1, frame, box).add_(1))

    def shade_within(
        self, frame: Frame, gain: Tensor, mask: Tensor, reach: float, cut: tuple[float, float]
    ) -> None:
        """As `shade`, inside a rough mask. Its edge is drawn to the picture's own from `reach` cells away,
        and counts as outside below `cut[0]` and inside above `cut[1]`."""
        fine = frame.finer(3)
        edge = smoothstep(guided(mask, crop(self.colour, fine), reach), *cut)
        self.shade(fine, resize(gain - 1, edge.shape[1:]).mul_(edge).add_(1))

    def glaze(self, frame: Frame, light: Tensor, box: Box) -> None:
        """Add light that is drawn in `frame`, and lies within `box`."""
        box.of(self.colour).add_(uncrop(light, frame, box)).clamp_(0, 1)

    def invent(self, frame: Frame, mask: Tensor) -> None:
        """Record pixels that the photo did not show."""
        box = frame.box(self.picture)
        box.of(self.unseen).clamp_(min=spread(mask, frame, box))
        self.invented = True
