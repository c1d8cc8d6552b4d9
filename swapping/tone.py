"""Giving a person another's colouring: all the skin about the head, and the irises."""

import torch
from torch import Tensor

from ..editing.canvas import Canvas
from ..editing.eye_view import EyeView, view_eye
from ..faces import landmarks as names
from ..faces.portrait import Subject
from ..faces.regions import plain_skin, region
from ..renderers.colour import luminance
from ..renderers.filters import blur, grow, mean_within, smoothstep
from ..renderers.frames import crop, pixel_grid
from ..renderers.guided import guided
from ..renderers.outlines import polygon

SHARE = 0.9  # the rest of a difference in skin colour is put down to the two photos' light
MIDFACE = [117, 6, 346, 411, 327, 2, 98, 187]  # cheeks and nose, above any beard


def skin_colour(picture: Tensor, subject: Subject) -> Tensor:
    """`[3, 1, 1]`, read where skin is neither in shadow nor shining."""
    landmarks = subject.face.landmarks
    frame = names.face_frame(landmarks, 2.0, 64)
    view = crop(picture, frame)
    weight = polygon(frame, landmarks[MIDFACE]) + 0.05 * plain_skin(landmarks, frame)
    weight = weight * (subject.parts.mask(frame, "skin") + 1e-3)
    off = (luminance(view) + 0.02).log() - (mean_within(luminance(view), weight) + 0.02).log()
    return mean_within(view, weight / (1 + (off / 0.25) ** 2)) + 0.01


def colourful(colour: Tensor) -> Tensor:
    """0 for the skin of a black-and-white photo, else 1."""
    return smoothstep(1 - colour.min() / colour.max(), 0.02, 0.07)


def recolour(canvas: Canvas, subject: Subject, source: Tensor, donor: Subject, amount: float) -> None:
    own, wanted = skin_colour(canvas.colour, subject), skin_colour(source, donor)
    ratio = wanted / own
    ratio = torch.lerp(luminance(wanted) / luminance(own), ratio, colourful(own) * colourful(wanted))
    for eye in names.EYES:
        _recolour_iris(canvas, view_eye(canvas.colour, subject.face.landmarks, eye), _iris_colour(source, donor), amount * float(colourful(own) * colourful(wanted)))
    frame = subject.parts.frame.resized(min(max(round(subject.parts.frame.step * 256), 256), 640))
    span = subject.fitted.scale / frame.step
    skin = smoothstep(guided(subject.parts.mask(subject.parts.frame, "skin"), crop(canvas.colour, frame), 2.0), 0.1, 0.85)
    whites = blur(region(subject.face.landmarks, frame, "eyes", "mouth_inside"), 0.006 * span)
    fade = smoothstep((pixel_grid(frame.height, frame.width) / frame.width - 0.5).abs(), 0.5, 0.33).prod(-1)
    gain = torch.lerp(ratio.log(), 0.35 * luminance(ratio.log()), whites)
    canvas.shade(frame, (SHARE * amount * gain * skin * fade).exp())


def _iris(eye: EyeView) -> Tensor:
    return smoothstep(eye.from_iris(), 1.0, 0.75) * eye.opening(eye.top + 0.03 * eye.size, eye.bottom)


def _mean_iris(eye: EyeView) -> Tensor:
    weight = _iris(eye) + 1e-6
    return mean_within(eye.picture, weight * _unshiny(eye)) + 0.02


def _unshiny(eye: EyeView) -> Tensor:
    grey = luminance(eye.picture) + 0.05
    return smoothstep(grey / mean_within(grey, _iris(eye) + 1e-6), 2.2, 1.4)


def _iris_colour(picture: Tensor, subject: Subject) -> Tensor:
    return sum(_mean_iris(view_eye(picture, subject.face.landmarks, eye)) for eye in names.EYES) / 2


def _recolour_iris(canvas: Canvas, eye: EyeView, colour: Tensor, amount: float) -> None:
    gain = (colour / _mean_iris(eye)).log()
    gain = luminance(gain).clamp(-0.8, 0.45) + (gain - luminance(gain)).clamp(-0.35, 0.35)
    canvas.shade(eye.frame, (0.85 * amount * gain * _iris(eye) * _unshiny(eye)).exp())
