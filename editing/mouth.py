"""What shows between moved lips: the photo's own teeth, else a copied expression's, else painted ones."""

import torch
from torch import Tensor

from ..faces import landmarks as names
from ..faces.head import HeadParams, smile_of, units
from ..faces.lips import OWN_TEETH, SHUT, into_flesh, lip_gap
from ..faces.portrait import Subject
from ..renderers.colour import on_skin
from ..renderers.filters import smoothstep
from ..renderers.frames import Frame, crop, pixel_grid, view_of
from ..renderers.outlines import between, curve
from .canvas import Canvas
from .mouth_interior import paint_interior
from .mouth_opening import Jaws
from .real_teeth import JAW_APART, lent_teeth, lip_curves, moved_teeth

BITE_BELOW_LIPS = 0.03  # eye spans that the upper teeth typically reach below the line of closed lips
JAW_TRAVEL = 0.42  # eye spans that the lower teeth drop for jawOpen = 1
MAX_SPAN = 640  # pixels to the eye span at which teeth are drawn


def _frame(landmarks: Tensor) -> Frame:
    return names.mouth_frame(landmarks, min(names.eye_span(landmarks), MAX_SPAN))


def keep_mouth(canvas: Canvas, new: Tensor) -> Tensor:
    """The mouth before the lips move."""
    return crop(canvas.colour, _frame(new), "bicubic")


def fill_mouth(
    canvas: Canvas, before: Tensor, old: Tensor, new: Tensor, subject: Subject, params: HeadParams
) -> None:
    frame, gap_was, gap = _frame(new), lip_gap(old), lip_gap(new)
    span = names.eye_span(new) / frame.step
    was, now = lip_curves(old, frame), lip_curves(new, frame)
    if gap < min(gap_was, SHUT):
        _shade_seam(canvas, frame, now, span, min((gap_was - gap) / 0.04, 1) * (1 - gap / SHUT))
    if gap < 1e-3 or (now - was).abs().max() < 0.002 * span:
        return
    jaws = _jaws(subject, params, frame, span)
    drop = JAW_TRAVEL * float((params.expression - subject.fitted.expression) @ units(jawOpen=1))
    if own := _enough_teeth(gap_was, gap, drop):
        shift = jaws.bite - float(_front_teeth(subject, subject.fitted, frame)[1])
        teeth, shown, jaws = moved_teeth(before, was, now, shift, drop * span, jaws)
    else:  # cutting a little into the lips removes the line, or the slivers of teeth, that lay between them
        now = lip_curves(into_flesh(new, min(0.08 * gap, 0.006)), frame)
        teeth, shown = before, torch.zeros_like(before[:1])
    x, y = torch.arange(frame.width) + 0.5, torch.arange(frame.height)[:, None] + 0.5
    hole = between(curve(now[0], x), curve(now[1], x), y, 1 + 0.006 * span)
    if shown.min() < 1:
        view = view_of(canvas.colour, frame)
        made = None if own else lent_teeth(subject, view, now, jaws)
        if made is None:
            light = 0.45 + 0.55 * smoothstep(torch.tensor(gap), 0.02, 0.07)  # little gets between close lips
            made = light * paint_interior(view, now[0], now[1], jaws)
        teeth = torch.lerp(made, teeth, shown)
        canvas.invent(frame, hole * (1 - shown))
    canvas.paint(frame, teeth, hole)


def _enough_teeth(gap_was: float, gap: float, drop: float) -> bool:
    """Whether the photo's teeth can fill the new gap. All are in eye spans."""
    if drop > JAW_APART:
        return gap_was > 2 * OWN_TEETH  # only a whole upper row looks right above a painted lower one
    return gap < max(1.6 * gap_was * (gap_was > OWN_TEETH), gap_was + 0.015) and gap_was > 0.01


def _shade_seam(canvas: Canvas, frame: Frame, lips: Tensor, span: float, amount: float) -> None:
    """The dark line between lips that the photo showed apart."""
    x, y = pixel_grid(frame.height, frame.width).unbind(-1)
    line = (lips[0] + lips[1]) / 2
    below = (y - curve(line, x[0])) / span
    within = smoothstep(torch.minimum(x - line[0, 0], line[-1, 0] - x) / span, -0.02, 0.02)
    shadow = 0.5 * torch.exp(-((below / 0.006) ** 2)) + 0.22 * torch.exp(-(((below + 0.005) / 0.022) ** 2))
    canvas.shade(frame, on_skin(torch.exp(-amount * shadow * within)[None], crop(canvas.colour, frame)))


def _front_teeth(subject: Subject, params: HeadParams, frame: Frame) -> Tensor:
    """Where the upper front teeth's edges meet. They move with the face's shape, not with its lips."""
    resting = subject.head.landmarks(params.shape, units())[13]
    return frame.from_picture(params.project(resting + torch.tensor([0, BITE_BELOW_LIPS, 0.05]))[:2])


def _jaws(subject: Subject, params: HeadParams, frame: Frame, span: float) -> Jaws:
    opened = float(params.expression @ units(jawOpen=1)) - 0.06 - 0.08 * smile_of(params.expression)
    drop = JAW_TRAVEL * span * max(opened, 0)
    midline, bite = _front_teeth(subject, params, frame).tolist()
    return Jaws(span, midline, bite, drop, float(params.angles[0]), float(params.angles[1]))
