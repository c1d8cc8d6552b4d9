"""Lifting a person off the wall behind them, so that they can move and it can stay."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..faces.portrait import Subject
from ..faces.regions import whole_face
from ..model_loaders.assets import load_backdrop
from ..renderers.filters import fill, grow, resize, smoothstep
from ..renderers.frames import Box, Frame, crop, uncrop
from ..renderers.guided import guided
from ..renderers.resample import read
from .canvas import Canvas
from .grain import borrow_grain_

CELLS_PER_SPAN = 40
CONTEXT = 0.45  # eye spans of wall that the network sees beyond what moves


@dataclass(frozen=True, eq=False)
class Lifted:
    """The picture is `person + (1 - matte) * wall` exactly, whatever the matte gets wrong."""

    box: Box  # where it is put back
    around: Box  # what the next two cover
    person: Tensor  # the picture's channels; the unseen mask, if anything is invented; the matte
    wall: Tensor
    frame: Frame
    hole: Tensor  # on that frame: where the wall is invented

    def at(self, x: Tensor, y: Tensor) -> Tensor:
        return read(self.person, x - self.around.left, y - self.around.top, "sharp").contiguous()

    def put_back(self, canvas: Canvas, layer: Tensor, moving: Tensor) -> None:
        within, channels = self.box.shifted(-self.around.left, -self.around.top), len(self.wall)
        bared = (within.of(self.person)[-1:] - layer[-1:]).clamp_(0, 1)
        wall, region = within.of(self.wall).contiguous(), self.box.of(canvas.picture)
        borrow_grain_(wall, bared, self.box, canvas.colour, self.frame, self.hole)
        region.lerp_(layer[:channels].addcmul_(wall, 1 - layer[-1:]).clamp_(0, 1), moving)
        unseen = torch.maximum(layer[-2:-1], bared) if canvas.invented else bared
        self.box.of(canvas.unseen).lerp_(unseen, moving)


def lifted(canvas: Canvas, subject: Subject, box: Box) -> Lifted:
    scale, corners = subject.fitted.scale, torch.tensor([[box.left, box.top], [box.right, box.bottom]])
    reach = 0.15 * scale + 3  # pixels beyond the box at which the person may be read
    around, context = (
        Box.around(corners, canvas.picture, each) for each in (reach, max(reach, CONTEXT * scale))
    )
    frame = Frame.covering(context, max(scale / CELLS_PER_SPAN, 1))
    span, picture = scale / frame.step, around.of(canvas.picture)
    face = grow(whole_face(subject.face.landmarks, frame), -0.04 * span)
    person = torch.maximum(subject.parts.person(frame), face)
    hole = grow(smoothstep(person, 0.1, 0.4), 0.06 * span)
    fine = frame.finer(3)
    matte = smoothstep(guided(person, crop(canvas.colour, fine), 0.025 * span), 0.15, 0.85)
    matte = uncrop(matte.mul_(resize(hole, matte.shape[1:])), fine, around, padding="border")
    wall = torch.cat([_continued(crop(canvas.picture, frame), (hole < 0.1).float()), hole])
    wall, invented = uncrop(wall, frame, around, padding="border").split([len(picture), 1])
    wall = torch.lerp(picture, wall, invented, out=wall)
    layers = picture.new_empty(len(picture) + 1 + canvas.invented, *around.size)
    torch.addcmul(picture, wall, matte - 1, out=layers[: len(picture)])
    layers[-1:] = matte
    if canvas.invented:
        layers[-2:-1] = around.of(canvas.unseen)
    return Lifted(box, around, layers, wall, frame, hole > 0.1)


@torch.no_grad()
def _continued(view: Tensor, known: Tensor) -> Tensor:
    filled = fill(view, known)
    # Deep in a hole the network's colours drift, so they stay among those nearby.
    bounds = F.max_pool2d(F.max_pool2d(torch.cat([filled[:3], -filled[:3]]), 8, ceil_mode=True), 7, 1, 3)
    high, low = resize(bounds, view.shape[1:]).split(3)
    guess = load_backdrop()(filled[None, :3], known[None])[0]
    return torch.cat([guess.clamp(-low, high).lerp(view[:3], known), filled[3:]])
