"""Snapping the inner lip curves to the photo, since edits cut along them."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..renderers.colour import luminance
from ..renderers.filters import blur, smoothstep
from ..renderers.frames import view_of
from ..renderers.resample import sample
from .landmarks import LOWER_LIP_INNER, UPPER_LIP_INNER, eye_span, mouth_frame
from .tracker import Face

SHUT = 0.025  # lips with a smaller gap, in eye spans, show no more than a dark line
OWN_TEETH = 0.05  # the least gap, in eye spans, that shows enough of the teeth to use them
SPAN = 160  # pixels per eye span in the working crop
REACH, STEPS = 6, 4  # pixels searched either way, and columns between landmarks


def snapped(picture: Tensor, face: Face) -> Face:
    return replace(face, landmarks=snap_lips(picture[:3], face.landmarks))


def snap_lips(picture: Tensor, landmarks: Tensor) -> Tensor:
    """Shut lips move to the dark line between them, parted ones to where their red ends."""
    frame = mouth_frame(landmarks, SPAN)
    view = view_of(picture, frame) + 0.03
    upper, lower = (frame.from_picture(landmarks[lip, :2]) for lip in (UPPER_LIP_INNER, LOWER_LIP_INNER))
    middle = (upper + lower) / 2
    brightness = luminance(view).log()
    line = _shifted(middle, blur(brightness, 3.0) - blur(brightness, 0.7))
    # Lips are redder than teeth and brighter than the cavity.
    flesh = blur(((view[:1] - view[1:2]) / luminance(view).mean()), 1.0)
    edge = 3 * (flesh.roll(1, 1) - flesh.roll(-1, 1))
    gap = lower[:, 1:] - upper[:, 1:]
    parted = smoothstep(gap.max(), 0.02 * SPAN, 0.035 * SPAN)
    upper, lower = line.lerp(_shifted(upper, edge), parted), line.lerp(_shifted(lower, -edge), parted)
    middle = (upper + lower) / 2
    crossed = (lower[:, 1:] < upper[:, 1:]).index_fill(0, torch.tensor([0, -1]), True)
    moved = landmarks.clone()
    moved[UPPER_LIP_INNER, :2] = frame.to_picture(middle.where(crossed, upper))
    moved[LOWER_LIP_INNER, :2] = frame.to_picture(middle.where(crossed, lower))
    return moved


def _shifted(points: Tensor, score: Tensor) -> Tensor:
    """Each point moved up or down to where `score` is best along its stretch of the curve."""
    columns = STEPS * (len(points) - 1) + 1
    dense = F.interpolate(points.T[None], columns, mode="linear", align_corners=True)[0].T
    offsets = torch.arange(-REACH, REACH + 0.25, 0.5)
    strip = sample(score, dense + offsets[:, None, None] * torch.tensor([0.0, 1]))
    strip = F.avg_pool1d(strip, 2 * STEPS + 1, STEPS, STEPS, count_include_pad=False)[0]
    # Neighbours must agree, or a shadow's edge would capture part of the curve.
    together = offsets @ ((strip.mean(1) - 0.1 * (offsets / REACH) ** 2) / 0.02).softmax(0)
    own = offsets @ ((strip - 0.2 * ((offsets[:, None] - together) / 3) ** 2) / 0.02).softmax(0)
    return points + own.clamp(together - 2.5, together + 2.5)[:, None] * torch.tensor([0.0, 1])


def lip_gap(landmarks: Tensor) -> float:
    """The widest opening between the lips, in eye spans."""
    gaps = (landmarks[UPPER_LIP_INNER, :2] - landmarks[LOWER_LIP_INNER, :2]).norm(dim=1)
    return float(gaps.max()) / eye_span(landmarks)


def into_flesh(landmarks: Tensor, depth: float) -> Tensor:
    """The inner lip curves moved `depth` eye spans apart, each into its own lip."""
    down = mouth_frame(landmarks, 1).to_picture(torch.tensor([[0.0, 0], [0, 1]])).diff(dim=0)
    step = depth * torch.linspace(0, torch.pi, len(UPPER_LIP_INNER)).sin().clamp(min=0).sqrt()[:, None] * down
    moved = landmarks.clone()
    moved[UPPER_LIP_INNER, :2] -= step
    moved[LOWER_LIP_INNER, :2] += step
    return moved


def sealed(points: Tensor) -> Tensor:
    """Both inner lips made one, so that these `[..., N, 3]` points or motions leave a shut mouth shut."""
    middle = (points[..., UPPER_LIP_INNER, :] + points[..., LOWER_LIP_INNER, :]) / 2
    points = points.clone()
    points[..., UPPER_LIP_INNER, :] = points[..., LOWER_LIP_INNER, :] = middle
    return points
