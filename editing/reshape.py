"""Changes of expression and shape, made in the photo's own pose."""

from dataclasses import replace

import torch
from torch import Tensor

from ..faces import landmarks as names
from ..faces.head import HeadParams, units
from ..faces.portrait import Subject
from ..renderers.filters import smoothstep
from ..renderers.frames import Box
from .canvas import Canvas
from .face_flow import face_flow
from .mouth import fill_mouth, keep_mouth

# These slide the lids over the eyeball, which `eyes` draws; a flow would squash it.
EYE_UNITS = units(eyeBlink=1, eyeWide=1, eyeLookUp=1, eyeLookDown=1, eyeLookIn=1, eyeLookOut=1) > 0


def reshape(canvas: Canvas, subject: Subject) -> None:
    fitted, edited = subject.fitted, subject.edited
    expression = fitted.expression.where(EYE_UNITS, edited.expression)
    params: HeadParams = replace(fitted, shape=edited.shape, expression=expression, residual=edited.residual)
    old, new = fitted.landmarks(subject.head), params.landmarks(subject.head)
    if (new - old).abs().max() < 1e-4 * fitted.scale:
        return
    new = _uncrossed(new, old)
    reach = 0.3 + 2.5 * float((new - old)[names.OVAL, :2].norm(dim=1).max()) / fitted.scale
    box = Box.around(new[:, :2], canvas.picture, (reach + 0.1) * fitted.scale)
    inside = keep_mouth(canvas, old, new)
    canvas.move(box, face_flow(old, new, box, reach))
    fill_mouth(canvas, inside, old, new, subject, params)


def _uncrossed(new: Tensor, old: Tensor) -> Tensor:
    """Lips and lids that would pass through each other meet instead, as do shut lips that would barely part."""
    new, frame = new.clone(), names.mouth_frame(new, 1)
    pairs = [(names.UPPER_LIP_INNER, names.LOWER_LIP_INNER), *((eye.upper, eye.lower) for eye in names.EYES)]
    for upper, lower in pairs:
        gap, before = ((frame.from_picture(p[lower, :2]) - frame.from_picture(p[upper, :2]))[:, 1:] for p in (new, old))
        kept = (gap > 0) * smoothstep(torch.maximum(gap.max(), 2 * before.max()), 0.008, 0.02)
        middle = (new[upper] + new[lower]) / 2
        new[upper], new[lower] = torch.lerp(middle, new[upper], kept), torch.lerp(middle, new[lower], kept)
    return new
