"""Changes of expression and shape, made in the photo's own pose."""

from dataclasses import replace

import torch
from torch import Tensor

from ..faces import landmarks as names
from ..faces.creases import crease_gain
from ..faces.head import smile_of, units
from ..faces.lips import SHUT, into_flesh, lip_gap
from ..faces.portrait import Subject
from ..renderers.colour import on_skin
from ..renderers.filters import blur, smoothstep
from ..renderers.frames import Box, Frame, crop
from ..renderers.resample import sample
from .canvas import Canvas
from .eyes import EYE_UNITS
from .face_flow import face_flow
from .holding import Hold
from .mouth import fill_mouth, keep_mouth

DRAWN_APART = units(**dict.fromkeys(EYE_UNITS, 1)) > 0  # a flow would squash the eyeball


def reshape(canvas: Canvas, subject: Subject) -> None:
    fitted, edited = subject.fitted, subject.edited
    expression = fitted.expression.where(DRAWN_APART, edited.expression)
    params = replace(fitted, shape=edited.shape, expression=expression, residual=edited.residual)
    old, new = fitted.landmarks(subject.head), params.landmarks(subject.head)
    if (new - old).abs().max() < 1e-4 * fitted.scale:
        return
    hold = Hold.of(subject.parts.cover(subject.parts.frame), subject.parts.frame)
    new = _behind_glasses(new, old, subject)
    new = _uncrossed(hold.points(old, new) if hold else new, old)
    reach = 0.24 + 2.3 * float((new - old)[names.OVAL, :2].norm(dim=1).max()) / fitted.scale
    box = Box.around(new[:, :2], canvas.picture, (reach + 0.1) * fitted.scale)
    with canvas.sparing(subject.parts):
        _fold(canvas, subject, old)
        # A change of shape alone takes the teeth along.
        inside = None if torch.equal(expression, fitted.expression) else keep_mouth(canvas, new)
        closed = lip_gap(new) < SHUT < lip_gap(old)  # then no sliver of teeth may come along
        start = into_flesh(old, 0.008) if closed else old
        canvas.move(box, face_flow(start, new, box, subject.head, reach), hold)
        if inside is not None:
            fill_mouth(canvas, inside, old, new, subject, params)


def _fold(canvas: Canvas, subject: Subject, landmarks: Tensor) -> None:
    """Shade the cheeks and folds of a change in smile, before the skin moves."""
    if smile_of(subject.edited.expression - subject.fitted.expression):
        frame = Frame.covering(
            Box.around(landmarks[:, :2], canvas.picture), max(subject.fitted.scale / 160, 1)
        )
        view = crop(canvas.colour, frame)
        folds = crease_gain(subject.head, subject.fitted, subject.edited, landmarks, frame, view)
        canvas.shade(frame, on_skin(folds ** subject.parts.mask(frame, "skin"), view))


def _behind_glasses(new: Tensor, old: Tensor, subject: Subject) -> Tensor:
    """Spectacle frames do not bend, so the landmarks beside them move only all together."""
    frame = subject.parts.frame
    near = blur(subject.parts.mask(frame, "glasses"), 0.06 * subject.fitted.scale / frame.step)
    held = smoothstep(sample(near, frame.from_picture(old[None, :, :2])), 0.01, 0.08)[0].T
    held[names.LIDS] *= 0.5
    return torch.lerp(new, old + (held * (new - old)).sum(0) / held.sum().clamp(min=1), held)


def _uncrossed(new: Tensor, old: Tensor) -> Tensor:
    """Lips and lids that would cross meet instead, as do shut lips that would barely part."""
    new, frame = new.clone(), names.mouth_frame(new, 1)
    pairs = [(names.UPPER_LIP_INNER, names.LOWER_LIP_INNER), *((eye.upper, eye.lower) for eye in names.EYES)]
    for upper, lower in pairs:
        gap, before = (
            (frame.from_picture(p[lower, :2]) - frame.from_picture(p[upper, :2]))[:, 1:] for p in (new, old)
        )
        kept = (gap > 0) * smoothstep(torch.maximum(gap.max(), 2 * before.max()), 0.008, 0.02)
        middle = (new[upper] + new[lower]) / 2
        new[upper], new[lower] = torch.lerp(middle, new[upper], kept), torch.lerp(middle, new[lower], kept)
    return new
