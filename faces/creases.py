"""How an expression shades the cheeks: folds learnt from many smiles, plus each face's own creases."""

from functools import cache

import torch
from torch import Tensor

from ..renderers.colour import luminance
from ..renderers.filters import blur, blur_within, smoothstep
from ..renderers.frames import Frame, crop
from .atlas import ATLAS, SPAN, from_atlas, layout, to_atlas
from .head import Head, HeadParams, units
from .landmarks import face_frame
from .parsing import Parts
from .regions import plain_skin

FOLD_STRENGTH = 0.45  # the faces that the folds were learnt from are older and more harshly lit than most
LIMIT = 0.2  # on a crease's log brightness; anything stronger is a beard or a cast shadow


@cache
def _zones(head: Head) -> tuple[Tensor, Tensor]:
    """On the atlas: plain skin, and the part of it that a smile shades."""
    skin = plain_skin(layout(head)[0], ATLAS)
    return skin, skin * smoothstep(blur(head.folds.abs(), 0.05 * SPAN), 0.003, 0.02)


def _folds(head: Head, expression: Tensor) -> Tensor:
    """Each side of the face follows its own smile."""
    left, right = (expression @ units(**{unit: 1}) for unit in ("mouthSmileRight", "mouthSmileLeft"))
    amount = torch.lerp(left, right, smoothstep(torch.linspace(-1, 1, ATLAS.width), -0.15, 0.15))
    return FOLD_STRENGTH * head.folds * amount.clamp(-0.3, 1.3)


def measure_creases(
    picture: Tensor, landmarks: Tensor, parts: Parts, head: Head, expression: Tensor
) -> Tensor:
    """The cheeks' shading on the atlas, less what the learnt folds explain."""
    frame, (skin, cheeks) = face_frame(landmarks, 2.3, 160), _zones(head)
    layers = torch.cat(
        [(luminance(crop(picture, frame)).clamp(min=0) + 0.04).log(), parts.mask(frame, "skin")]
    )
    shading, bare = to_atlas(layers, frame.from_picture(landmarks[:, :2]), head).split(1)
    seen = skin * smoothstep(bare, 0.7, 0.95)
    detail = blur_within(shading, seen, 0.017 * SPAN) - blur_within(shading, seen, 0.15 * SPAN)
    return LIMIT * ((detail - _folds(head, expression)) / LIMIT).tanh() * cheeks * seen


def crease_gain(head: Head, old: HeadParams, new: HeadParams, landmarks: Tensor, frame: Frame) -> Tensor:
    """`[1, H, W]`: what takes the cheeks of a face at `landmarks` from `old` to `new`."""
    change = _folds(head, new.expression) - _folds(head, old.expression) + new.creases - old.creases
    return from_atlas(change, landmarks, head, frame).exp()
