"""Taking a photo's own shadows and shine off a face."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..faces.landmarks import face_frame
from ..faces.portrait import Subject
from ..faces.regions import region
from ..model_loaders.assets import load_delighter
from ..networks.finishers import DELIGHTER_SIZE, DELIGHTER_SPANS
from ..renderers.colour import luminance, tintable
from ..renderers.filters import blur, fill, grow
from ..renderers.frames import Frame, reframe, view_of

EVENING = 0.85  # a face with none of its own shading left looks drawn
GENTLE = 0.25  # a log gain


@dataclass(frozen=True, eq=False)
class Evening:
    """The `[3, H, W]` log gain that lights a face's skin evenly, and keeps its mean colour."""

    gain: Tensor
    frame: Frame

    def on(self, frame: Frame) -> Tensor:
        return reframe(self.gain, self.frame, frame, "border")

    def harsh_light(self, frame: Frame) -> Tensor:
        """The log gain of deep shadows and strong shine alone. Gentle shading is much of a likeness."""
        gain = self.on(frame)
        return EVENING * gain * (luminance(gain).abs() / GENTLE).square_().neg_().expm1_()


@torch.no_grad()
def evening(picture: Tensor, subject: Subject) -> Evening:
    frame = face_frame(subject.face.landmarks, DELIGHTER_SPANS, DELIGHTER_SIZE)
    view = view_of(picture, frame, padding="reflection")
    gain = load_delighter()(view[None])[0]
    gain = luminance(gain).lerp(gain, 0.65 * tintable(blur(view, 1.5)))  # it is less sure of colour
    whites = grow(region(subject.face.landmarks, frame, "eyes", "mouth_inside"), 1.0)  # they are not shine
    return Evening(fill(gain, 1 - whites), frame)
