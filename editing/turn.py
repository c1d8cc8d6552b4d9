"""Changes of pose: face, skull and hair move as one relief, and their surroundings give way smoothly."""

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt, label, mean
from torch import Tensor

from ..core.errors import FacewrightError
from ..faces.head import HeadParams, rotation
from ..faces.neighbours import territory, their_faces
from ..faces.portrait import Subject
from ..faces.regions import region, whole_face
from ..faces.surface import surface
from ..renderers.filters import blur, grow, smoothstep
from ..renderers.frames import Box, Frame, crop, uncrop
from ..renderers.poisson import membrane
from ..renderers.warp import invert, squeeze
from .canvas import STILL, Canvas
from .holding import Hold

CELLS_PER_SPAN = 22
RELIEF = 1.1  # makes up for the depth that smoothing takes from nose and brow
MAX_TURN = 65  # degrees; only chained or transferred poses get there


def turn(canvas: Canvas, subject: Subject) -> None:
    old, new = subject.fitted, subject.edited
    linear = new.scale / old.scale * rotation(new.angles) @ rotation(old.angles).T
    change, shift = (linear - torch.eye(3))[:2], (new.position - old.position) / old.scale
    sideways, tilt = float(1.3 * change[:, :2].norm() + shift.norm()), float(change[:, 2].norm())
    if sideways + tilt < 1e-4:
        return
    _check(old, new)
    margin = 0.2 + min(2.2 * sideways + 1.2 * tilt, 1.6)
    frame = Frame.square(
        old.position, 2 * (1.9 + margin) * old.scale, 0.0, round(2 * (1.9 + margin) * CELLS_PER_SPAN)
    )
    depth, held = _relief(subject, frame, margin)
    points = ((frame.grid() - old.position) / old.scale).permute(2, 0, 1)
    motion = (
        held * (torch.tensordot(change[:, :2], points, 1) + shift[:, None, None])
        + change[:, 2, None, None] * depth
    )
    flow = blur(invert(motion * CELLS_PER_SPAN, depth), 0.6)
    moving = flow.abs().amax(0) * frame.step > STILL
    if moving.any():
        box = Box.around(frame.grid()[moving], canvas.picture, frame.step)
        canvas.move(box, uncrop(flow * frame.step, frame, box), _hold(canvas, subject, frame))
        canvas.invent(frame, smoothstep(squeeze(flow), 0.75, 0.55))


def _hold(canvas: Canvas, subject: Subject, frame: Frame) -> Hold | None:
    """Other faces stay, as do a hand and what the user protects. A mask is on the face, and goes along."""
    held = their_faces(subject.face, subject.neighbours, frame)
    if (cover := subject.parts.cover(frame)) is not None:
        patches, count = label(cover[0].numpy() > 0.15)
        within = grow(whole_face(subject.face.landmarks, frame), 0.1 * CELLS_PER_SPAN)[0].numpy()
        outside = np.append(False, mean(within, patches, range(1, count + 1)) < 0.5)
        held = held + torch.from_numpy(outside[patches])
    return Hold.of(held if canvas.protect is None else held + 3 * crop(canvas.protect, frame), frame)


def _check(old: HeadParams, new: HeadParams) -> None:
    degrees = float((new.angles - old.angles)[:2].norm().rad2deg())
    if degrees > MAX_TURN:
        raise FacewrightError(
            f"The edits add up to a turn of {degrees:.0f} degrees; the limit is {MAX_TURN}. "
            "Lower yaw, pitch or the amount of pose that is transferred."
        )


def _relief(subject: Subject, frame: Frame, margin: float) -> tuple[Tensor, Tensor]:
    """Depth in eye spans, and how firmly the head holds each cell. Both are 0 `margin` spans beyond it."""
    landmarks, params, span = subject.face.landmarks, subject.fitted, CELLS_PER_SPAN
    seen = surface(subject.head, params, frame)
    face = whole_face(landmarks, frame, 0.1)
    offset = (frame.grid() - params.position) / params.scale
    down = offset @ rotation(params.angles)[:2, 1]
    near = smoothstep(offset.norm(dim=-1), 2.0, 1.7) * smoothstep(down, 0.7, 0.1)
    near = near * territory(subject.face, subject.neighbours, frame)
    head = torch.maximum(torch.maximum(face, seen.skull), subject.parts.person(frame) * near) > 0.5
    distance = _distance_to(head)
    held = smoothstep(distance, margin, 0.0)

    # The hollows of the mouth and eyes are spanned, or they would tear teeth and glasses.
    hollows = grow(region(landmarks, frame, "mouth", "eyes"), 0.05 * span) > 0.3
    hollows |= grow(subject.parts.mask(frame, "glasses"), 0.05 * span) > 0.3
    known = (seen.skull > 0.5) & ~hollows
    depth = membrane(seen.depth * known, ~known & (distance < margin))
    # Steep sides would stretch into smears, so the slope there is spread over hair and ears.
    core = grow(face, -0.16 * span)
    depth = torch.lerp(blur(depth, 0.14 * span), blur(depth, 0.04 * span), core)
    # A turning skull keeps its outline, so away from the face the depth ends there.
    outline = smoothstep(_distance_to(~head), 0.4, -0.1) * smoothstep(_distance_to(face > 0.5), 0.1, 0.5)
    return RELIEF * depth * (1 - blur(outline, 2)) * smoothstep(distance, margin, 0.4 * margin), held


def _distance_to(mask: Tensor) -> Tensor:
    """In eye spans."""
    return torch.from_numpy(distance_transform_edt(~mask.numpy())).float() / CELLS_PER_SPAN
