"""Which pixels around a face are skin, hair, clothes, glasses and background."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..networks import bisenet, models
from ..networks.parser import CLASSES
from ..networks.windows import resized
from ..renderers.filters import inside, smoothstep
from ..renderers.frames import Box, Frame, crop, pixel_grid, reframe
from .landmarks import eye_span, face_frame, ffhq_frame
from .recognition import ffhq_face
from .tracker import Model

SIZE, HEAD_SPANS, BODY_SPANS = 256, 3.6, 8.0
PARTS_OF_BISENET = {
    "background": ("background",),
    "skin": (
        *("skin", "left brow", "right brow", "left eye", "right eye", "left ear", "right ear"),
        *("nose", "mouth", "upper lip", "lower lip", "neck"),
    ),
    "hair": ("hair",),
    "wear": ("earring", "necklace", "clothes", "hat"),
    "glasses": ("glasses",),
}


@dataclass(frozen=True, eq=False)
class Parts:
    """In half precision, as a clip has one for each face in each frame."""

    frame: Frame
    classes: Tensor  # [5, SIZE, SIZE] probabilities, in the order of CLASSES
    body_frame: Frame
    body: Tensor  # [1, SIZE, SIZE], a coarser matte of the whole person
    things: Tensor | None = None  # [1, SIZE, SIZE]: what is in front of the face and no part of the head

    def mask(self, frame: Frame, *names: str) -> Tensor:
        """`[1, H, W]`: the named classes together, as `frame` sees them."""
        chosen = self.classes[[CLASSES.index(name) for name in names]].float().sum(0, keepdim=True)
        return reframe(chosen, self.frame, frame)

    def cover(self, frame: Frame) -> Tensor | None:
        """`[1, H, W]`: the things, if there are any, continued beyond the parser's view."""
        return None if self.things is None else reframe(self.things.float(), self.frame, frame, "border")

    def relabelled(self, mask: Tensor, name: str) -> "Parts":
        """With the skin under a `[1, SIZE, SIZE]` mask given to that class."""
        classes, skin = self.classes.float(), CLASSES.index("skin")
        classes[CLASSES.index(name)] += mask[0] * classes[skin]
        classes[skin] *= 1 - mask[0]
        return replace(self, classes=classes.half())

    def bared(self, mask: Tensor) -> "Parts":
        """With skin wherever a `[1, SIZE, SIZE]` mask is."""
        classes = self.classes * (1 - mask)
        classes[CLASSES.index("skin")] += mask[0]
        return replace(self, classes=classes.half())

    def behind(self, things: Tensor | None) -> "Parts":
        if things is None or things.max() < 0.01:
            return self
        every = things if self.things is None else torch.maximum(things, self.things)
        return replace(self.relabelled(things, "wear"), things=every.half())

    def person(self, frame: Frame) -> Tensor:
        """The matte of the person: the parser's near the head, the coarser one beyond."""
        reach = smoothstep((pixel_grid(SIZE, SIZE) / SIZE - 0.5).abs().amax(-1), 0.5, 0.42)[None]
        near, reach = reframe(torch.cat([1 - self.classes[:1].float(), reach]), self.frame, frame).split(1)
        return torch.lerp(reframe(self.body.float(), self.body_frame, frame, "border"), near, reach)


def parse(picture: Tensor, landmarks: Tensor, parser: Callable[[Tensor], Tensor], matte: Model) -> Parts:
    frame = face_frame(landmarks, HEAD_SPANS, SIZE)
    with torch.no_grad():
        classes = parser(crop(picture, frame)[None])[0].softmax(0)
    chest = frame.to_picture(torch.tensor([[0.5, 0.9]]) * SIZE)
    box = Box.around(chest, picture, BODY_SPANS / 2 * eye_span(landmarks))
    body_frame = Frame.square(torch.tensor(Frame.covering(box, 1).centre), max(box.size), frame.angle, SIZE)
    body = matte(crop(picture, body_frame))[0].view(1, SIZE, SIZE)
    return Parts(frame, classes.half(), body_frame, body.half())


def reparsed(
    parts: Parts, picture: Tensor, landmarks: Tensor, parser: models.Model[bisenet.BiSeNet]
) -> Parts:
    """With BiSeNet's classes within FFHQ's square, which is all that it knows."""
    frame, face = ffhq_frame(landmarks, SIZE), ffhq_face(picture, landmarks, bisenet.SIZE)
    chances = parser.answer(lambda faces: resized(parser.network(faces)[0].softmax(1), SIZE), face)
    groups = ([bisenet.CLASSES.index(name) for name in PARTS_OF_BISENET[part]] for part in CLASSES)
    classes = reframe(torch.stack([chances[group].sum(0) for group in groups]), frame, parts.frame, "border")
    classes = parts.classes.float().lerp(classes, reframe(inside(frame, 0.03), frame, parts.frame))
    return replace(parts, classes=classes.half()).behind(parts.things)
