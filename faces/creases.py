"""How an expression shades the cheeks: folds learnt from many smiles, plus each face's own creases."""

from functools import cache

import torch
from torch import Tensor

from ..renderers.colour import luminance, to_log
from ..renderers.filters import blur, blur_within, grow, mean_within, smoothstep
from ..renderers.frames import Frame, crop
from .atlas import ATLAS, SPAN, from_atlas, layout, to_atlas
from .head import Head, HeadParams, smile_of, units
from .landmarks import eye_span, face_frame
from .parsing import Parts
from .regions import plain_skin, region

FOLD_STRENGTH = 0.45  # the faces that the folds were learnt from are older and more harshly lit than most
FINEST = 0.017  # eye spans; thinner lines are not copied from face to face
LIMIT = 0.3  # on a crease's log brightness; anything stronger is a beard or a cast shadow


@cache
def _zones(head: Head) -> tuple[Tensor, Tensor]:
    """On the atlas: plain skin, and the part of it that a smile shades."""
    points = layout(head)[0]
    skin = plain_skin(points, ATLAS)
    nose = grow(region(points, ATLAS, "nose"), 0.02 * SPAN)
    within = grow(region(points, ATLAS, "face"), -0.09 * SPAN) * (1 - nose)
    return skin, skin * within * smoothstep(blur(head.folds.abs(), 0.11 * SPAN), 0.001, 0.007)


@cache
def _smile_lines(head: Head) -> Tensor:
    """On the atlas: how much of the cheeks' shading a smile accounts for. Little, up by the eyes."""
    nose, y = layout(head)[0][1, 1], ATLAS.lines()[1]
    return 0.25 + 0.75 * smoothstep(y - nose, -0.22, -0.05)[None]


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
    layers = torch.cat([to_log(luminance(crop(picture, frame))), parts.mask(frame, "skin")])
    shading, bare = to_atlas(layers, frame.from_picture(landmarks[:, :2]), head).split(1)
    seen = skin * smoothstep(bare, 0.7, 0.95)
    detail = blur_within(shading, seen, FINEST * SPAN) - blur_within(shading, seen, 0.15 * SPAN)
    return LIMIT * ((detail - _folds(head, expression)) / LIMIT).tanh() * cheeks * seen


def undone(old: Tensor, new: Tensor) -> float:
    """The share of the photo's smile lines that go, from one expression to the other."""
    return min(max(smile_of(old - new), 0), smile_of(old), 0.8) / 0.8


def ironed(head: Head, creases: Tensor) -> Tensor:
    """What goes of a face's creases with its whole smile: most of the folds, and less of the shine."""
    return _smile_lines(head) * (0.6 * creases - 0.25 * creases.abs())


def crease_gain(
    head: Head, old: HeadParams, new: HeadParams, landmarks: Tensor, frame: Frame, view: Tensor
) -> Tensor:
    """`[1, H, W]`: what takes the cheeks of a face at `landmarks`, as in `view`, from `old` to `new`."""
    change = _folds(head, new.expression) - _folds(head, old.expression) + new.creases - old.creases
    layers = torch.cat([change, *_zones(head), _smile_lines(head).expand_as(change)])
    change, skin, cheeks, lower = from_atlas(layers, landmarks, head, frame).split(1)
    if share := undone(old.expression, new.expression):
        span, shading = eye_span(landmarks) / frame.step, to_log(luminance(view))
        lines = blur(shading, 0.004 * span) - blur_within(shading, skin, FINEST * span)
        # Skin that is lined all over is lined at rest too.
        usual = mean_within(lines.abs(), skin * (1 - cheeks))
        lines = lines.clamp(-LIMIT, LIMIT)
        change = change - share * smoothstep(usual, 0.075, 0.015) * cheeks * lower * lines
    return change.exp()
