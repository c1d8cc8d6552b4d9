"""Lifting a person off the wall behind them, so that they can move and it can stay."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..faces.portrait import Subject
from ..faces.regions import whole_face
from ..model_loaders.assets import load_backdrop
from ..renderers.filters import blur_within, fill, grow, resize, smoothstep
from ..renderers.frames import Box, Frame, crop, uncrop
from ..renderers.guided import guided
from ..renderers.resample import read
from .canvas import Canvas
from .grain import mirrored_grain

CELLS_PER_SPAN = 48
CONTEXT = 0.45  # eye spans of wall that the network sees beyond what moves


@dataclass(frozen=True, eq=False)
class Lifted:
    """The picture is `person + (1 - matte) * wall` exactly, whatever the matte gets wrong."""

    box: Box  # where it is put back
    around: Box  # what the tensors cover
    person: Tensor  # the picture's channels, then the unseen mask and the matte
    wall: Tensor

    def at(self, x: Tensor, y: Tensor) -> Tensor:
        return read(self.person, x - self.around.left, y - self.around.top, "bicubic")

    def put_back(self, canvas: Canvas, layer: Tensor, moving: Tensor) -> None:
        within = self.box.shifted(-self.around.left, -self.around.top)
        colour, unseen, matte = layer.split([len(self.wall), 1, 1])
        region, bared = self.box.of(canvas.picture), (within.of(self.person)[-1:] - matte).clamp_(min=0)
        torch.where(moving, colour.addcmul_(within.of(self.wall), 1 - matte).clamp_(0, 1), region, out=region)
        self.box.of(canvas.unseen).copy_(torch.maximum(unseen, bared).clamp_(0, 1) * moving)


def lifted(canvas: Canvas, subject: Subject, box: Box) -> Lifted:
    scale = subject.fitted.scale
    corners = torch.tensor([[box.left, box.top], [box.right, box.bottom]])
    around = Box.around(corners, canvas.picture, CONTEXT * scale)
    frame = Frame.covering(around, max(scale / CELLS_PER_SPAN, 1))
    span, picture = scale / frame.step, around.of(canvas.picture)
    person = torch.maximum(subject.parts.person(frame), grow(whole_face(subject.face.landmarks, frame), -0.04 * span))
    hole = grow(smoothstep(person, 0.1, 0.4), 0.06 * span)
    fine = frame.resized(round(frame.width * min(frame.step, 3)))
    matte = smoothstep(guided(person, crop(canvas.colour, fine), 0.025 * span), 0.15, 0.85)
    matte = uncrop(matte * resize(hole, matte.shape[1:]), fine, around, padding="border")
    wall = torch.cat([_continued(crop(canvas.picture, frame), (hole < 0.1).float()), hole])
    wall, hole_there = uncrop(wall, frame, around, "bicubic", "border").split([len(picture), 1])
    wall[:3].addcmul_(mirrored_grain(picture, around, frame, hole > 0.1) / (wall[1:2] + 0.1) * (0.3 + 0.7 * matte), wall[:3] + 0.1)
    wall = picture.lerp(wall, hole_there.clamp_(0, 1))
    layers = [picture.addcmul(wall, matte - 1), around.of(canvas.unseen), matte]
    return Lifted(box, around, torch.cat(layers), wall)


@torch.no_grad()
def _continued(view: Tensor, known: Tensor) -> Tensor:
    filled = fill(view, known)
    # Deep in a hole the network's colours drift, so they stay among those nearby.
    bounds = F.max_pool2d(F.max_pool2d(torch.cat([filled[:3], -filled[:3]]), 8, ceil_mode=True), 7, 1, 3)
    high, low = resize(bounds, view.shape[1:]).split(3)
    return torch.cat([load_backdrop()(filled[None, :3], known[None])[0].clamp(-low, high).lerp(view[:3], known), filled[3:]])
