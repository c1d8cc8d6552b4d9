"""Keeping still what must not move, while what is beside it gives way."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..renderers.filters import blur, distance_to, gradient, smoothstep
from ..renderers.frames import Box, Frame, uncrop
from ..renderers.resample import sample

ROOM = 1.5  # a motion dies out over this many times its length, so nothing folds or is seen twice


@dataclass(frozen=True, eq=False)
class Hold:
    frame: Frame
    distance: Tensor  # [1, H, W] in the picture's pixels, from what is held

    @classmethod
    def of(cls, mask: Tensor | None, frame: Frame) -> "Hold | None":
        if mask is None or not (held := mask >= 0.3).any():
            return None
        return cls(frame, (distance_to(held) - 1).clamp(min=0) * frame.step)

    def flow(self, flow: Tensor, box: Box) -> Tensor:
        """Skin may slide in under what is held, but nothing is known of what would come out."""
        field = torch.cat([self.distance, gradient(blur(self.distance, 2)) / self.frame.step])
        distance, x, y = uncrop(field, self.frame, box, padding="border")
        cos, sin = math.cos(self.frame.angle), math.sin(self.frame.angle)
        emerging = ((sin * y - cos * x) * flow[0] - (sin * x + cos * y) * flow[1]).clamp_(min=0)
        return flow * self._freedom(distance, emerging + 0.15 * torch.hypot(*flow))

    def points(self, old: Tensor, new: Tensor) -> Tensor:
        distance = sample(self.distance, self.frame.from_picture(old[None, :, :2]))[0].T
        return old.lerp(new, self._freedom(distance, (new - old)[:, :2].norm(dim=1, keepdim=True)))

    def _freedom(self, distance: Tensor, length: Tensor) -> Tensor:
        return smoothstep(distance, 0.0, ROOM * length + self.frame.step)
