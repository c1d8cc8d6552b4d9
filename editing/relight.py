"""Changes of light: the person is multiplied by the new shading over the old."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..faces.head import rotation
from ..faces.portrait import Subject
from ..faces.regions import region, whole_face
from ..faces.surface import Surface, surface
from ..renderers.colour import luminance, on_skin, to_srgb
from ..renderers.filters import blur, blur_within, gradient, grow, smoothstep
from ..renderers.frames import Frame, crop
from ..renderers.shading import cast_shadow, shade
from .canvas import Canvas

CELLS_PER_SPAN = 40
FLOOR = 0.06  # light that reaches even the deepest shadow


def relight(canvas: Canvas, subject: Subject) -> None:
    old, new = subject.fitted, subject.edited
    if (new.light - old.light).abs().max() < 1e-5:
        return
    frame, fade = subject.surroundings(canvas.picture, CELLS_PER_SPAN)
    span, seen, person = (
        old.scale / frame.step,
        surface(subject.head, old, frame),
        subject.parts.person(frame),
    )
    skin = subject.parts.mask(frame, "skin", "glasses")
    face = smoothstep(blur(whole_face(subject.face.landmarks, frame) * skin, 0.07 * span), 0.15, 0.95)
    normals = _normals(subject, frame, seen, person, face)
    turn = rotation(new.angles) @ rotation(old.angles).T
    shadow = _shadow(seen, turn.T @ new.light[1:4].mean(1), span) - _shadow(
        seen, old.light[1:4].mean(1), span
    )
    lit = shade(torch.tensordot(turn, normals, 1), new.light) * (1 - shadow.clamp(min=0) * skin)
    ratio = _lifted(lit) / _lifted(shade(normals, old.light))
    # The old light is only estimated, so brightening is held back; off the face the shape is a guess too.
    gain = to_srgb(ratio / (1 + (luminance(ratio) - 1).clamp(min=0) / 6)) ** (0.9 + 0.25 * face)
    gain = torch.lerp(gain, on_skin(gain, blur(crop(canvas.colour, frame), 0.03 * span)), skin)
    canvas.shade_within(frame, 1 + (gain - 1) * fade, person, 0.04 * span, (0.4, 0.95))


def _lifted(irradiance: Tensor) -> Tensor:
    return FLOOR + F.softplus(irradiance, beta=12)


def _shadow(seen: Surface, towards: Tensor, span: float) -> Tensor:
    """The share of light lost to the nose's and chin's shadows. `towards` is the light's first band."""
    depth = (seen.depth + 3 * (1 - seen.mask)) * span
    shadow = cast_shadow(depth, F.normalize(towards, dim=0), 0.7 * span) * seen.mask
    return blur(shadow, 0.03 * span) * 0.6 * float(towards.norm().clamp(max=1))


def _normals(subject: Subject, frame: Frame, seen: Surface, person: Tensor, face: Tensor) -> Tensor:
    """The head's normals on the face, and the inflated outline's on hair and body."""
    span = subject.fitted.scale / frame.step
    outline = gradient(person)
    slope = torch.stack([blur(outline, width * span) * width * span for width in (0.15, 0.4, 0.8)]).sum(0)
    inflated = F.normalize(torch.cat([-1.4 * slope, -torch.ones_like(person)]), dim=0)
    hollows = grow(region(subject.face.landmarks, frame, "mouth_inside", "eyes"), 0.02 * span)
    modelled = blur_within(seen.normals, seen.skull * (1 - hollows), 0.025 * span)
    modelled[:2] *= 1.3  # the mean head is flatter than anyone's
    return F.normalize(torch.lerp(inflated, modelled, face), dim=0)
