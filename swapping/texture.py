"""Laying one face's skin on another, in the other's pose, expression and light."""

import torch
from torch import Tensor

from ..editing.canvas import Canvas
from ..editing.face_flow import face_flow
from ..faces import landmarks as names
from ..faces.lips import into_flesh
from ..faces.portrait import Subject
from ..faces.regions import height_on_face, region, whole_face
from ..renderers.colour import luminance
from ..renderers.filters import blur, grow, resize, smoothstep
from ..renderers.frames import Box, Frame
from ..renderers.guided import guided
from .matching import Overlay, match_contrast, match_grain, match_light
from .projection import project
from .tone import colourful, met, recolour_irises, recolour_skin, skin_colour

CELLS_PER_SPAN = 56


def wear_texture(canvas: Canvas, subject: Subject, source: Tensor, donor: Subject, amount: float) -> None:
    own, theirs = skin_colour(canvas.colour, subject), skin_colour(source, donor)
    goal, in_colour = met(own, theirs, amount), colourful(own) * colourful(theirs)
    recolour_skin(canvas, subject, own, goal)
    recolour_irises(canvas, subject, source, donor, amount * in_colour)

    span = subject.fitted.scale
    box = Box.around(subject.face.landmarks[:, :2], canvas.picture, 0.22 * span)
    target, fine = box.of(canvas.colour), Frame.covering(box, 1)
    frame = fine.resized(min(round(fine.width * CELLS_PER_SPAN / span), fine.width))
    skin, usable = project(source, donor, theirs, goal, subject, box).split([3, 1])
    if in_colour < 1:  # one photo is black and white, so colour can only be the target's
        skin = torch.lerp(luminance(skin) * (target + 0.01) / (luminance(target) + 0.01), skin, in_colour)

    overlay = _overlay(subject, frame, target, usable)
    skin = match_contrast(skin, overlay)
    gain = match_light(skin, overlay)
    skin = match_grain(skin * resize(gain, box.size), target, overlay, span)
    # The source's deepest shadows hold too little colour to be brightened.
    area = overlay.area * blur(smoothstep(luminance(gain), 2.6, 1.9), 0.03 * overlay.span)
    target.lerp_(
        skin.clamp_(0, 1), amount * resize(area, box.size) * _open_to_change(subject, frame, fine, target)
    )


def _overlay(subject: Subject, frame: Frame, target: Tensor, usable: Tensor) -> Overlay:
    landmarks, span = subject.face.landmarks, subject.fitted.scale / frame.step
    size, height = (frame.height, frame.width), height_on_face(landmarks, frame)
    usable, face = resize(usable, size), whole_face(landmarks, frame, 0.18)
    # The edge is close to the jaw but fades slowly up the forehead, and ignores holes as thin as spectacles.
    solid, brow = face * grow(grow(usable, 0.04 * span), -0.04 * span), smoothstep(height, 0.72, 0.9)
    edge = torch.lerp(blur(solid, 0.025 * span), blur(solid, 0.1 * span), brow)
    area = smoothstep(edge, 0.3 + 0.25 * brow, 0.8 + 0.18 * brow) * usable
    features = grow(region(landmarks, frame, "eyes", "brows", "mouth"), 0.03 * span)
    plain = face * usable * grow(subject.parts.mask(frame, "skin"), -0.02 * span) * (1 - features)
    beard = smoothstep(height, 0.45, 0.3)
    return Overlay(resize(target, size), span, area, plain, features, beard, _mirror(subject, frame))


def _mirror(subject: Subject, frame: Frame) -> Tensor:
    """For each of the frame's pixels, the matching place on the other side of the face."""
    landmarks = subject.face.landmarks[: names.MESH_POINTS]
    points = torch.cat([frame.from_picture(landmarks[:, :2]), landmarks[:, 2:] / frame.step], 1)
    whole = Box(0, 0, frame.width, frame.height)
    return whole.grid() + face_flow(points[subject.head.twins()], points, whole).permute(1, 2, 0)


def _open_to_change(subject: Subject, frame: Frame, fine: Frame, target: Tensor) -> Tensor:
    """The target's bare skin: it keeps its hair, glasses, eyeballs and the inside of its mouth."""
    openings = region(into_flesh(subject.face.landmarks, 0.008), fine, "eyes", "mouth_inside")
    bare = smoothstep(guided(subject.parts.mask(frame, "skin"), target, 1.0), 0.35, 0.85)
    return bare * smoothstep(blur(openings, 0.006 * subject.fitted.scale), 0.7, 0.1)
