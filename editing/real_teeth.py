"""Photographed teeth between moved lips: the photo's own, or those of a face whose expression is copied."""

from dataclasses import replace

import torch
from torch import Tensor

from ..faces import landmarks as names
from ..faces.lips import into_flesh, lip_gap
from ..faces.portrait import Subject
from ..faces.regions import region
from ..renderers.colour import luminance
from ..renderers.filters import blur, mean_within, smoothstep
from ..renderers.frames import Frame, pixel_grid, view_of
from ..renderers.outlines import curve
from ..renderers.resample import sample
from .mouth_look import in_look, read_look
from .mouth_opening import Jaws

LIPS = (names.UPPER_LIP_INNER, names.LOWER_LIP_INNER)
JAW_APART = 0.025  # a drop, in eye spans, that opens a space between the rows of teeth
LENDING_TURN, LENDING_SIZE = 25, 0.55  # the most degrees apart, and the least share of the size


def lip_curves(landmarks: Tensor, frame: Frame) -> Tensor:
    """`[2, 11, 2]`: the upper and the lower inner lip."""
    return frame.from_picture(landmarks[torch.tensor(LIPS), :2])


def moved_teeth(
    before: Tensor, was: Tensor, now: Tensor, shift: float, drop: float, jaws: Jaws
) -> tuple[Tensor, Tensor, Jaws]:
    """The photo's teeth: the upper row goes with the skull, by `shift`, and the lower with the jaw, each
    stretched only as far as it must to reach its lip. Returns them, where they show, and jaws to paint."""
    x, y = pixel_grid(*before.shape[-2:]).unbind(-1)
    (left, right), (new_left, new_right) = was[0][[0, -1], 0], now[0][[0, -1], 0]
    middle, new_middle = (left + right) / 2, (new_left + new_right) / 2
    along = (x[0] - new_middle) / (new_right - new_middle).clamp(min=1)
    widening = (new_right - new_middle - right + middle).clamp(min=0)
    old_x = middle + x[0] - new_middle - widening * (along + along**3) / 2
    top, bottom = curve(was[0], old_x), curve(was[1], old_x)
    new_top, new_bottom = curve(now[0], x[0]), curve(now[1], x[0])
    bite = _bite(before, old_x, top, bottom, jaws.span)
    new_bite = torch.maximum(bite + shift, new_top + 0.6 * (bite - top))
    if drop <= JAW_APART * jaws.span:  # or a sliver below the edge would be drawn out into fangs
        new_bite = torch.maximum(new_bite, new_bottom - 1.5 * (bottom - bite))
    upper = bite + (y - new_bite) * ((bite - top) / (new_bite - new_top).clamp(min=1)).clamp(max=1)
    lower = bite + (y - new_bite) * ((bottom - bite) / (new_bottom - new_bite).clamp(min=1)).clamp(max=1)
    teeth = sample(before, torch.stack([old_x.expand_as(y), upper.where(y < new_bite, lower)], -1), "bicubic")
    if drop <= JAW_APART * jaws.span:
        return teeth, torch.ones_like(y)[None], jaws
    # The jaw has dropped: the painted upper row hides above the lip, and the painted lower row takes over.
    hidden = float(new_top.min()) - 2
    above = smoothstep((new_bite - y) / jaws.span, -0.006, 0.006)
    solid = above * smoothstep((bottom - top) / jaws.span, 0.01, 0.04)
    painted = replace(jaws, bite=hidden, drop=float(new_bite[len(bite) // 2]) + 1.2 * drop - hidden)
    return teeth, solid[None], painted


def _bite(before: Tensor, x: Tensor, top: Tensor, bottom: Tensor, span: float) -> Tensor:
    """The biting edge of the upper teeth at each x: the strongest step from white to dark or red."""
    share = torch.linspace(0.3, 1.0, 36)[:, None]
    y = torch.lerp(top, bottom, share)
    white = blur(2 * before[1:2] - luminance(before), 0.004 * span)
    above, below = (sample(white, torch.stack([x.expand_as(y), y + d * span], -1)) for d in (-0.01, 0.01))
    step = (above - below) / white.mean().clamp(min=0.02)
    # The edge is one smooth arc; following each tooth would drag them into points.
    places = step[0][:, bottom - top >= 0.4 * (bottom - top).max()].mean(1)
    return torch.lerp(top, bottom, (places / 0.03).softmax(0) @ share)


def lent_teeth(subject: Subject, view: Tensor, now: Tensor, jaws: Jaws) -> Tensor | None:
    """The inside of the mouth whose expression was copied, in this photo's light, if it suits."""
    if subject.lender is None or not _suits(subject.lender.main, subject, now, jaws.span):
        return None
    landmarks = subject.lender.main.face.landmarks
    frame = names.mouth_frame(landmarks, jaws.span)
    theirs = view_of(subject.lender.picture[:3], frame, "bicubic")
    was = lip_curves(into_flesh(landmarks, 0.002), frame)
    look = read_look(view, now[0], now[1], jaws)
    their_look = read_look(theirs, was[0], was[1], Jaws(jaws.span, *was[0, 5].tolist()))
    enamel = mean_within(theirs, region(landmarks, frame, "mouth_inside") * theirs.amin(0) ** 6 + 1e-12)
    if their_look.colourful < look.colourful - 0.5 or luminance(enamel) < 0.7 * luminance(their_look.enamel):
        return None  # grey, dingy or in shadow
    teeth = moved_teeth(theirs, was, now, float(now[0, 5, 1] - was[0, 5, 1]), 0, jaws)[0]
    return in_look(teeth * (look.enamel / enamel.lerp(their_look.enamel, 0.4)) ** 0.85, look)


def _suits(lender: Subject, subject: Subject, now: Tensor, span: float) -> bool:
    """Their mouth is about as far open, seen from about the same side, sharp enough and in plain view."""
    landmarks = lender.face.landmarks
    gap, theirs = float((now[1] - now[0]).norm(dim=1).max()) / span, lip_gap(landmarks)
    cover = lender.parts.cover(frame := names.mouth_frame(landmarks, 32))
    return (
        not (lender.face.track and lender.face.track.moves)  # or teeth would change from frame to frame
        and theirs > 0.012
        and 0.5 * theirs < gap < 1.4 * theirs + 0.02
        and float((lender.usual.angles - subject.usual.angles)[:2].norm().rad2deg()) < LENDING_TURN
        and lender.usual.scale > LENDING_SIZE * min(subject.usual.scale, 300)
        and (cover is None or float((cover * region(landmarks, frame, "mouth")).max()) < 0.3)
    )
