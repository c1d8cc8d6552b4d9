"""Changes of light: the person is multiplied by the new shading over the old."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..faces.head import rotation
from ..faces.landmarks import eye_span
from ..faces.portrait import Subject
from ..faces.regions import region, whole_face
from ..faces.surface import surface
from ..renderers.colour import luminance, to_srgb
from ..renderers.filters import blur, blur_within, gradient, grow, smoothstep
from ..renderers.frames import Box, Frame, crop
from ..renderers.guided import guided
from ..renderers.shading import shade
from .canvas import Canvas

CELLS_PER_SPAN = 56
FLOOR = 0.08  # light that reaches even the deepest shadow


def relight(canvas: Canvas, subject: Subject) -> None:
    old, new = subject.fitted, subject.edited
    if (new.light - old.light).abs().max() < 1e-5:
        return
    box = subject.parts.body_frame.box(canvas.picture)
    frame = Frame.covering(box, max(old.scale / CELLS_PER_SPAN, 1.0))
    person = _person(subject, frame, crop(canvas.colour, frame))
    normals, face = _normals(subject, frame, person)
    turned = torch.tensordot(rotation(new.angles) @ rotation(old.angles).T, normals, 1)
    ratio = _lifted(shade(turned, new.light)) / _lifted(shade(normals, old.light))
    # The old light is only estimated, so brightening is held back; off the face the shape is a guess too.
    ratio = ratio / (1 + (luminance(ratio) / 3.0) ** 2 - 1 / 9).sqrt()
    canvas.shade(frame, to_srgb(ratio) ** (person * (0.8 + 0.2 * face)))


def _lifted(irradiance: Tensor) -> Tensor:
    return FLOOR + F.softplus(irradiance, beta=10)


def _person(subject: Subject, frame: Frame, view: Tensor) -> Tensor:
    """The matte, drawn to the photo's edges, and fading out far from the head."""
    span = subject.fitted.scale / frame.step
    matte = smoothstep(guided(subject.parts.person(frame), view, 0.05 * span), 0.45, 0.95)
    offset = (frame.grid() - subject.fitted.position) / subject.fitted.scale
    across, down = (offset @ rotation(subject.fitted.angles * torch.tensor([0, 0, 1]))[:2, :2]).unbind(-1)
    width = 2.0 + 1.6 * smoothstep(down, 0.5, 2.0)
    return matte * smoothstep(across.abs() / width, 1.1, 0.8) * smoothstep(down, 5.2, 2.5)


def _normals(subject: Subject, frame: Frame, person: Tensor) -> tuple[Tensor, Tensor]:
    """The head's normals on the face, and the inflated outline's on hair and body; and where the face is."""
    span, landmarks = subject.fitted.scale / frame.step, subject.face.landmarks
    seen = surface(subject.head, subject.fitted, frame)
    slope = -sum(gradient(blur(person, width * span)) * width * span for width in (0.15, 0.4, 0.8)) * 1.5
    inflated = F.normalize(torch.cat([slope, -torch.ones_like(person)]), dim=0)
    hollows = grow(region(landmarks, frame, "mouth_inside", "eyes"), 0.02 * span)
    modelled = blur_within(seen.normals, seen.skull * (1 - hollows), 0.025 * span)
    face = blur(whole_face(landmarks, frame) * subject.parts.mask(frame, "skin", "glasses"), 0.07 * span)
    face = smoothstep(face, 0.15, 0.95)
    return F.normalize(torch.lerp(inflated, modelled, face), dim=0), face
