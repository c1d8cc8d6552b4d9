"""Changes of pose: the face slides over the rest of the person, and both over a wall that stays."""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy.ndimage import label, mean
from torch import Tensor

from ..core.errors import FacewrightError
from ..faces.head import HeadParams, rotation, turn_between
from ..faces.neighbours import their_faces
from ..faces.portrait import Subject
from ..faces.regions import height_on_face, whole_face
from ..renderers.filters import blur, gradient, grow, length, resize, smoothstep
from ..renderers.frames import Box, Frame, crop, pixel_grid, spread
from ..renderers.resample import read
from ..renderers.warp import along, invert, invert_rows, squeeze
from .backdrop import Lifted, lifted
from .canvas import STILL, Canvas
from .grain import restore_grain_
from .holding import Hold
from .relief import SPAN, relief

Outline = Callable[[Tensor, Tensor], Tensor]
MAX_TURN = 65  # degrees; only chained or transferred poses get there


def turn(canvas: Canvas, subject: Subject) -> None:
    old, new = subject.fitted, subject.edited
    angle, direction, flat, shift = _parts_of_turn(old, new)
    sideways = float(1.3 * flat.norm() + shift.norm())
    if sideways + angle < 1e-4:
        return
    _check(old, new)
    margin = 0.3 + min(1.3 * sideways, 1.3)
    cells = 4 * round((2.2 + margin) * SPAN / 2)
    frame = Frame.square(old.position, cells / SPAN * old.scale, direction, cells)
    moved = relief(subject, frame, angle)
    swing = _swing(flat, shift, smoothstep(moved.head, margin, 0.05))
    face, rest = (_flow(places, swing) for places in (moved.face, moved.rest))
    person = subject.parts.person(frame)
    near = grow(torch.maximum(person, along(person, face)), 0.1 * SPAN)[0] > 0.01
    if (moving := near & (rest.abs().amax(0) * frame.step > STILL)).any():
        box = Box.around(frame.grid()[moving], canvas.picture, frame.step)
        _draw(canvas, subject, frame, box, face, rest)
        canvas.invent(frame, smoothstep(squeeze(rest), 0.75, 0.55) * along(person, rest))


def _parts_of_turn(old: HeadParams, new: HeadParams) -> tuple[float, float, Tensor, Tensor]:
    """An angle out of the picture's plane, and its direction. Then the similarity that follows in the plane,
    less the identity, and its shift: both in axes along that direction."""
    turned = turn_between(old, new)
    x, y, z = turned[2].tolist()
    angle, direction = math.atan2(math.hypot(x, y), z), math.atan2(y, x)
    axes = rotation(torch.tensor([0.0, 0.0, direction]))
    flat = (axes.T @ turned @ axes @ rotation(torch.tensor([-angle, 0.0, 0.0])))[:2, :2]
    shift = (new.position - old.position) / old.scale @ axes[:2, :2]
    return angle, direction, new.scale / old.scale * flat - torch.eye(2), shift


def _swing(flat: Tensor, shift: Tensor, held: Tensor) -> Tensor:
    """The flow, in cells, of a motion in the plane that takes along what is `held`."""
    size = held.shape[-1] // 4
    points = (4 * pixel_grid(size, size) - 2 * size) / SPAN
    small = resize(held, (size, size))
    motion = small * (points @ flat.T + shift).movedim(-1, 0) * SPAN
    return resize(blur(4 * invert(motion / 4, -small), 0.6), held.shape[1:], "bicubic")


def _flow(places: Tensor, swing: Tensor) -> Tensor:
    """In cells: the turn that takes each to `places`, and then the swing."""
    size = places.shape[-1]
    turning = along(blur(invert_rows(places * SPAN + size / 2), 0.7), swing)
    return swing + torch.cat([turning, torch.zeros_like(turning)])


def _draw(canvas: Canvas, subject: Subject, frame: Frame, box: Box, face: Tensor, rest: Tensor) -> None:
    hold, person = _hold(canvas, subject, frame), lifted(canvas, subject, box)
    axes = rotation(torch.tensor([0.0, 0.0, frame.angle]))[:2, :2]

    def places(flow: Tensor, window: Box) -> tuple[Tensor, Tensor, Tensor]:
        return canvas.places(window, spread(torch.tensordot(frame.step * axes, flow, 1), frame, window), hold)

    x, y, moving = places(rest, box)
    layer, outline = person.at(x, y), _outline(subject)
    sources = frame.outward(*(pixel_grid(*face.shape[1:]).movedim(-1, 0) + face))
    sliding = ((face - rest).abs().amax(0) * frame.step > 0.1) & (outline(*sources)[0] > 0.001)
    if sliding.any():
        window = Box.around(frame.grid()[sliding] - torch.tensor([box.left, box.top]), layer, 2 * frame.step)
        x, y, also = places(face, window.shifted(box.left, box.top))
        _lay_over(window.of(layer), person, outline, x, y, axes[:, 0])
        window.of(moving).clamp_(min=also)
    restore_grain_(layer, canvas.colour, box, frame, face, subject.fitted.scale)
    person.put_back(canvas, layer, moving)


def _outline(subject: Subject) -> Outline:
    """How much of what lies at those places of the picture is the face, with its glasses and its chin."""
    frame, landmarks = subject.parts.frame, subject.face.landmarks
    span = subject.fitted.scale / frame.step
    face = blur(
        torch.maximum(whole_face(landmarks, frame), subject.parts.mask(frame, "glasses")), 0.015 * span
    )
    chin = smoothstep(height_on_face(landmarks, frame), 0.2, 0.03) * subject.parts.mask(frame, "skin")
    face = torch.maximum(face, 2 * chin * blur(face, 0.1 * span))
    return lambda x, y: smoothstep(read(face, *frame.inward(x, y), padding="zeros"), 0.15, 0.95)


def _lay_over(under: Tensor, person: Lifted, outline: Outline, x: Tensor, y: Tensor, way: Tensor) -> None:
    """The leading cheek is squeezed along the `way` of the turn. Read only once, its edge would be jagged."""
    dx, dy = (
        0.27 * (torch.tensordot(way, gradient(line[None]), 1) - way[i]) for i, line in enumerate((x, y))
    )
    over = person.at(x - dx, y - dy).lerp_(person.at(x + dx, y + dy), 0.5)
    extent = outline(x - dx, y - dy).lerp_(outline(x + dx, y + dy), 0.5)
    # The chin fades into the neck, but is crisp against a collar or the wall.
    extent = extent.lerp(smoothstep(extent, 0.35, 0.75), smoothstep(length(over - under), 0.1, 0.3))
    under.lerp_(over, extent * torch.maximum(over[-1:], 1 - under[-1:]))


def _hold(canvas: Canvas, subject: Subject, frame: Frame) -> Hold | None:
    """Other faces stay, as do a hand and what the user protects. A mask is on the face, and goes along."""
    held = their_faces(subject.face, subject.neighbours, frame)
    if (cover := subject.parts.cover(frame)) is not None:
        patches, count = label(cover[0].numpy() > 0.15)
        within = grow(whole_face(subject.face.landmarks, frame), 0.1 * SPAN)[0].numpy()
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
