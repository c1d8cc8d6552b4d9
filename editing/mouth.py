"""What shows between moved lips: the photo's own teeth where it has enough of them, painted ones otherwise."""

from dataclasses import replace

import torch
from torch import Tensor

from ..faces import landmarks as names
from ..faces.head import HeadParams, units
from ..faces.portrait import Subject
from ..renderers.colour import luminance, on_skin
from ..renderers.filters import blur, smoothstep
from ..renderers.frames import Frame, crop, pixel_grid, sample
from ..renderers.outlines import between, curve
from .canvas import Canvas
from .mouth_interior import BITE_BELOW_LIPS, Jaws, paint_interior

LIPS = (names.UPPER_LIP_INNER, names.LOWER_LIP_INNER)
JAW_TRAVEL = 0.42  # eye spans that the lower teeth drop for jawOpen = 1
SHUT = 0.025  # a gap, in eye spans, below which lips shade each other
MAX_SPAN = 640  # pixels to the eye span at which teeth are drawn


def _frame(landmarks: Tensor) -> Frame:
    return names.mouth_frame(landmarks, min(names.eye_span(landmarks), MAX_SPAN))


def keep_mouth(canvas: Canvas, old: Tensor, new: Tensor) -> Tensor:
    """The mouth before the lips move."""
    return crop(canvas.colour, _frame(new), "bicubic")


def fill_mouth(canvas: Canvas, before: Tensor, old: Tensor, new: Tensor, subject: Subject, params: HeadParams) -> None:
    frame = _frame(new)
    span = names.eye_span(new) / frame.step
    was, now = ([frame.from_picture(points[lip, :2]) for lip in LIPS] for points in (old, new))
    gap_was, gap_now = (float((lower - upper)[:, 1].max()) / span for upper, lower in (was, now))
    if gap_now < min(gap_was, SHUT):
        _shade_seam(canvas, frame, now, span, min((gap_was - gap_now) / 0.04, 1) * (1 - gap_now / SHUT))
    if gap_now < 1e-3 or max(float((a - b).abs().max()) for a, b in zip(was, now, strict=True)) < 0.002 * span:
        return
    x, y = torch.arange(frame.width) + 0.5, torch.arange(frame.height)[:, None] + 0.5
    top, bottom = curve(now[0], x), curve(now[1], x)
    hole = between(top, bottom, y, 1 + 0.006 * span)
    drop = JAW_TRAVEL * span * float((params.expression - subject.fitted.expression) @ units(jawOpen=1))
    own = float(smoothstep(torch.tensor((gap_now - max(drop, 0) / span - 0.01) / max(gap_was, 1e-3)), 1.7, 1.5))
    own *= gap_was > 0.05 or gap_now < gap_was + 0.015
    jaws = _jaws(subject, params, frame, span)
    if own:
        teeth, shown, jaws = _own_teeth(before, was, now, drop, jaws)
        shown = shown * own
    else:
        teeth, shown = before, torch.zeros_like(hole)
    invented = hole * (1 - shown)
    if invented.max() > 0.05:
        teeth = torch.lerp(paint_interior(crop(canvas.colour, frame).clamp(0, 1), *now, jaws), teeth, shown)
        canvas.invent(frame, invented)
    canvas.paint(frame, teeth, hole)


def _shade_seam(canvas: Canvas, frame: Frame, lips: list[Tensor], span: float, amount: float) -> None:
    """The dark line between lips that the photo showed apart."""
    x, y = pixel_grid(frame.height, frame.width).unbind(-1)
    line = (lips[0] + lips[1]) / 2
    below = (y - curve(line, x[0])) / span
    within = smoothstep(torch.minimum(x - line[0, 0], line[-1, 0] - x) / span, -0.02, 0.02)
    shadow = 0.75 * torch.exp(-((below / 0.007) ** 2)) + 0.3 * torch.exp(-(((below + 0.005) / 0.022) ** 2))
    canvas.shade(frame, on_skin(torch.exp(-amount * shadow * within)[None], crop(canvas.colour, frame)))


def _jaws(subject: Subject, params: HeadParams, frame: Frame, span: float) -> Jaws:
    resting = subject.head.landmarks(params.shape, units())[13]
    midline, bite = frame.from_picture(params.project(resting + torch.tensor([0, BITE_BELOW_LIPS, 0.05]))[:2]).tolist()
    drop = JAW_TRAVEL * span * max(float(params.expression @ units(jawOpen=1, mouthSmile=-0.06)) - 0.03, 0)
    return Jaws(span, midline, bite, drop, float(params.angles[0]), float(params.angles[1]))


def _own_teeth(before: Tensor, was: list[Tensor], now: list[Tensor], drop: float, jaws: Jaws) -> tuple[Tensor, Tensor, Jaws]:
    """The photo's teeth: the upper row stays with the skull and the lower goes with the jaw, each stretched
    only as far as it must to reach its lip. Returns them, where they show, and jaws to paint the rest with."""
    x, y = pixel_grid(*before.shape[-2:]).unbind(-1)
    (left, right), (new_left, new_right) = was[0][[0, -1], 0], now[0][[0, -1], 0]
    middle, new_middle = (left + right) / 2, (new_left + new_right) / 2
    along = (x[0] - new_middle) / (new_right - new_middle).clamp(min=1)
    old_x = middle + (x[0] - new_middle) - (new_right - new_middle - right + middle).clamp(min=0) * along**3
    top, bottom = curve(was[0], old_x), curve(was[1], old_x)
    new_top, new_bottom = curve(now[0], x[0]), curve(now[1], x[0])
    bite = _bite(before, old_x, top, bottom, jaws.span)
    upper = bite + (y - bite) * ((bite - top) / (bite - new_top).clamp(min=1)).clamp(0.3, 1)
    low = torch.minimum(bite + drop, new_bottom) if drop > 0 else bite + drop
    lower = bite + (y - low) * ((bottom - bite) / (new_bottom - low).clamp(min=1)).clamp(0.1, 1)
    in_upper = smoothstep(y - bite, 0.006 * jaws.span, -0.006 * jaws.span)
    teeth = sample(before, torch.stack([old_x.expand_as(y), upper.where(y < bite, lower)], -1), "bicubic")
    if drop < 0.02 * jaws.span:
        return teeth, torch.ones_like(y)[None], jaws
    # The painted upper row hides above the lip, and the painted lower row takes over.
    hidden = float(new_top.min()) - 2
    solid = in_upper * smoothstep(bottom - top, 0.01 * jaws.span, 0.04 * jaws.span)
    return teeth, solid[None], replace(jaws, bite=hidden, drop=float(bite[len(bite) // 2]) + drop - hidden)


def _bite(before: Tensor, x: Tensor, top: Tensor, bottom: Tensor, span: float) -> Tensor:
    """The biting edge of the upper teeth at each x: the strongest step from white to dark or red."""
    share = torch.linspace(0.3, 1.0, 36)[:, None]
    y = torch.lerp(top, bottom, share)
    white = blur(2 * before[1:2] - luminance(before), 0.004 * span)
    above, below = (sample(white, torch.stack([x.expand_as(y), y + d * span], -1)) for d in (-0.01, 0.01))
    step = (above - below) / white.mean().clamp(min=0.02)
    score = torch.nn.functional.avg_pool1d(step, 2 * round(0.03 * span) + 1, 1, round(0.03 * span))[0]
    score = score + 1.5 * step[0, :, bottom - top >= 0.5 * (bottom - top).max()].mean(1, keepdim=True)
    return ((score / 0.04).softmax(0) * y).sum(0)
