"""Taking a photo's own shadows and shine off a face."""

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


@torch.no_grad()
def evening(picture: Tensor, subject: Subject, frame: Frame) -> Tensor:
    """`[3, H, W]` on `frame`: the log gain that lights the skin evenly, and keeps its mean colour."""
    own = face_frame(subject.face.landmarks, DELIGHTER_SPANS, DELIGHTER_SIZE)
    view = view_of(picture, own, padding="reflection")
    gain = load_delighter()(view[None])[0]
    gain = luminance(gain).lerp(gain, 0.65 * tintable(blur(view, 1.5)))  # it is less sure of colour
    whites = grow(region(subject.face.landmarks, own, "eyes", "mouth_inside"), 1.0)  # they are not shine
    return reframe(fill(gain, 1 - whites), own, frame, "border")


def harsh_light(picture: Tensor, subject: Subject, frame: Frame) -> Tensor:
    """The log gain of deep shadows and strong shine alone. Gentle shading is much of a likeness."""
    gain = evening(picture, subject, frame)
    return EVENING * gain * (luminance(gain).abs() / GENTLE).square_().neg_().expm1_()
