"""Carrying a source's face to a target's landmarks."""

import math

import torch
from torch import Tensor

from ..editing.face_flow import face_flow
from ..faces import landmarks as names
from ..faces.lips import SHUT, into_flesh, lip_gap
from ..faces.portrait import Subject
from ..faces.regions import whole_face
from ..renderers.filters import grow, resize, smoothstep
from ..renderers.frames import Box, Frame, crop
from ..renderers.outlines import curve
from ..renderers.resample import read


def project(
    source: Tensor, donor: Subject, subject: Subject, box: Box, coarse: Frame
) -> tuple[Tensor, Tensor]:
    """The donor's face on the subject's, in `box`; and on `coarse`, where that is bare skin."""
    new, old, twins = (
        subject.face.landmarks[: names.MESH_POINTS],
        _within_skin(donor, subject),
        subject.head.twins(),
    )
    window = Box.around(old, source, 0.35 * donor.fitted.scale)
    frame = Frame.covering(window, max(donor.fitted.scale / subject.fitted.scale, 1))
    view, bare_frame = crop(source, frame, "bicubic"), frame.resized(128)
    span = donor.fitted.scale / bare_frame.step
    bare = donor.parts.mask(bare_frame, "skin") * whole_face(donor.face.landmarks, bare_frame, 0.35)
    bare = grow(smoothstep(bare, 0.4, 0.9), -0.015 * span)
    bare = bare * (1 - grow(donor.parts.mask(bare_frame, "hair", "wear"), 0.04 * span))  # nor their shadows

    def carried(landmarks: Tensor) -> tuple[Tensor, Tensor]:
        places = face_flow(frame.from_picture(landmarks), new, box)
        for plane, line in zip(places, box.lines(), strict=True):
            plane += line
        rough = resize(places, (coarse.height, coarse.width)) * (frame.step / bare_frame.step)
        return read(view, places[0], places[1], "bicubic").clamp_(0, 1), read(
            bare, rough[0], rough[1], padding="zeros"
        )

    yaw, target_yaw = (math.degrees(each.fitted.angles[0]) for each in (donor, subject))
    if abs(yaw + target_yaw) + 20 < abs(
        yaw - target_yaw
    ):  # facing opposite ways, the mirror image fits better
        old, yaw = old[twins], -yaw
    skin, usable = carried(old)
    borrowed = _hidden_side(new, yaw, target_yaw, coarse)
    if borrowed.any():
        other_skin, other_usable = carried(old[twins])
        skin, usable = skin.lerp_(other_skin, resize(borrowed, box.size)), usable.lerp(other_usable, borrowed)
    return skin, usable


def _within_skin(donor: Subject, subject: Subject) -> Tensor:
    """The donor's landmarks, drawn in so that no wall comes along at the outline, nor teeth at the lips."""
    landmarks = donor.face.landmarks
    if max(lip_gap(landmarks), lip_gap(subject.face.landmarks)) > SHUT:
        landmarks = into_flesh(landmarks, 0.014)
    points = landmarks[: names.MESH_POINTS, :2].clone()
    points[names.OVAL] = torch.lerp(points[names.OVAL], points.mean(0), 0.05)
    return points


def _hidden_side(landmarks: Tensor, yaw: float, target_yaw: float, frame: Frame) -> Tensor:
    """The side that the source turns further from the camera than the target does."""
    far, level = math.copysign(1, yaw), names.mouth_frame(landmarks, 1)
    x, y = level.from_picture(frame.grid()).unbind(-1)
    across = x - curve(level.from_picture(landmarks[names.MIDLINE, :2]).flip(1), y)
    turned = torch.tensor(min(abs(yaw), far * (yaw - target_yaw)))
    return smoothstep(far * across, -0.05, 0.07)[None] * smoothstep(turned, 12, 20)
