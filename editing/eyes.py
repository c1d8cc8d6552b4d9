"""Gaze and blinks: the iris slides under the lids, and the upper lid slides over it."""

import torch
from torch import Tensor

from ..faces import landmarks as names
from ..faces.fit import EYEBALL_RADIUS
from ..faces.head import units
from ..faces.portrait import Subject
from ..renderers.colour import luminance
from ..renderers.filters import blur, blur_within, smoothstep
from ..renderers.resample import read
from .canvas import Canvas
from .eye_view import EYE_WIDTH, EyeView, view_eye
from .lids import draw_lid

EYE_UNITS = ("eyeBlink", "eyeWide", "eyeLookIn", "eyeLookOut", "eyeLookUp", "eyeLookDown")
LOOK = 0.5  # radians of gaze for an eyeLook unit of 1


def move_eyes(canvas: Canvas, subject: Subject) -> None:
    for eye in names.EYES:
        closure, gaze = _asked(subject, eye)
        if abs(closure) > 1e-3 or gaze.abs().max() > 1e-3:
            _draw(canvas, subject, view_eye(canvas.colour, subject.face.landmarks, eye), closure, gaze)


def _draw(canvas: Canvas, subject: Subject, eye: EyeView, closure: float, gaze: Tensor) -> None:
    shift = gaze.sin() * torch.tensor([1, -0.8]) * EYEBALL_RADIUS / EYE_WIDTH * eye.size
    edge = eye.top + closure * (1 + 0.07 * closure**2) * (eye.bottom - eye.top)  # shut, it overlaps
    lid, changed = draw_lid(eye, edge, closure)
    opening = eye.opening(edge, eye.bottom)
    inner = eye.opening(edge + 0.03 * eye.size, eye.bottom - 0.02 * eye.size)
    hidden = smoothstep(subject.parts.mask(eye.frame, "glasses"), 0.4, 0.7)
    if (cover := subject.parts.cover(eye.frame)) is not None:
        hidden = torch.maximum(hidden, smoothstep(cover, 0.2, 0.7))
    picture = torch.lerp(lid, _eyeball(eye, edge, shift), inner)
    canvas.paint(eye.frame, picture, torch.maximum(changed, opening) * (1 - hidden))
    canvas.invent(eye.frame, (eye.opening(eye.top, eye.bottom) - opening).abs())


def _asked(subject: Subject, eye: names.Eye) -> tuple[float, Tensor]:
    """The share of the eye's opening that is to close, and its change of gaze."""
    fitted, edited = subject.fitted, subject.edited
    own = torch.stack([units(**{name + eye.side: 1}) for name in EYE_UNITS])
    blink, wide, inwards, outwards, up, down = (own @ (edited.expression - fitted.expression)).tolist()
    gaze = edited.gaze - fitted.gaze + LOOK * torch.tensor([eye.outwards * (outwards - inwards), up - down])
    shut = min(blink / max(1 - float(own[0] @ fitted.expression), 0.3), 1.0)
    closure = shut - (1 - shut) * (0.25 * wide + 0.7 * float(gaze[1]))  # the lid follows the eye up and down
    return min(max(closure, -0.3), 1.0), gaze.clamp(-0.7, 0.7)


def _eyeball(eye: EyeView, edge: Tensor, shift: Tensor) -> Tensor:
    """The eyeball turned by `shift`, in the shadow of a lid at `edge`."""
    # The iris moves as one; the white stretches between it and the corners.
    to_corner = (1.05 - eye.outward.abs()).clamp(min=0) * eye.size / 2
    to_iris = ((eye.x[0] - eye.iris[0] - shift[0]).abs() - 1.1 * eye.radius).clamp(min=0)
    rigid = to_corner / (to_corner + to_iris + 1e-3)
    lifted = (eye.top - edge + shift[1]).clamp(min=0) * smoothstep(eye.y, eye.bottom + 1, edge)
    x, y = eye.x - shift[0] * rigid, eye.y - shift[1] * rigid + 0.7 * lifted
    return read(_uncovered(eye), x, y, "bicubic") * _lit(eye.y - edge, eye.size) / _lit(y - eye.top, eye.size)


def _lit(below_lid: Tensor, size: float) -> Tensor:
    return 1 - 0.45 * torch.exp(-below_lid.clamp(min=0) / (0.07 * size))


def _uncovered(eye: EyeView) -> Tensor:
    """The eyeball continued under the lids: the iris ring by ring, the white from its neighbours."""
    seen, distance = eye.opening(eye.top + 0.035 * eye.size, eye.bottom - 0.025 * eye.size), eye.from_iris()
    glint = smoothstep(luminance(eye.picture - blur(eye.picture, 0.3 * eye.radius)), 0.04, 0.12)
    rings = (1 - (10 * distance.flatten()[:, None] - torch.arange(14)).abs()).clamp(min=0)
    weight = rings * (seen * (1 - glint) + 1e-4).flatten()[:, None]
    iris = (eye.picture.flatten(1) @ weight / weight.sum(0).clamp(min=1e-9) @ rings.T).view_as(eye.picture)
    outside = smoothstep(distance, 1.0, 1.2)[None]
    white = blur_within(eye.picture, outside * (seen * luminance(eye.picture) + 1e-6), 0.04 * eye.size)
    return torch.lerp(torch.lerp(iris, white, outside), eye.picture, seen)
