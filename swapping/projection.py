"""Carrying a source's face to a target's landmarks."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from ..editing.face_flow import face_flow
from ..faces import landmarks as names
from ..faces.controls import Transfer
from ..faces.creases import crease_gain
from ..faces.lips import into_flesh, lip_gap
from ..faces.portrait import Subject
from ..faces.regions import whole_face
from ..faces.transfer import transfer
from ..renderers.colour import on_skin
from ..renderers.filters import grow, resize, smoothstep
from ..renderers.frames import Box, Frame, crop, sample
from ..renderers.outlines import curve
from .tone import toning

COARSE = 160


def project(source: Tensor, donor: Subject, own: Tensor, goal: Tensor, subject: Subject, box: Box) -> Tensor:
    """The donor's skin, toned from `own` to `goal`, on the subject's face in `box`.

    A fourth channel says where it is bare skin that the source really showed.
    """
    layers, old = _prepared(source, donor, own, goal, subject)
    new = subject.face.landmarks[: names.MESH_POINTS]

    def carried(landmarks: Tensor) -> Tensor:
        return sample(
            layers, box.grid() + face_flow(landmarks, new, box).permute(1, 2, 0), "bicubic", "zeros"
        )

    # The side that the source turns further from the camera than the target does is borrowed from the other.
    yaw, target_yaw = (math.degrees(each.fitted.angles[0]) for each in (donor, subject))
    if abs(yaw + target_yaw) + 20 < abs(
        yaw - target_yaw
    ):  # they face opposite ways, so the mirror image fits better
        old, yaw = old[subject.head.twins()], -yaw
    far = math.copysign(1, yaw)
    borrowed = float(smoothstep(torch.tensor(min(abs(yaw), far * (yaw - target_yaw))), 12, 20))
    if not borrowed:
        return carried(old).clamp_(0, 1)
    frame = names.mouth_frame(new, 1)
    x, y = frame.from_picture(box.grid()).unbind(-1)
    across = x - curve(frame.from_picture(new[names.MIDLINE, :2]).flip(1), y)
    side = smoothstep(far * across, -0.05, 0.07) * borrowed
    return torch.lerp(carried(old), carried(old[subject.head.twins()]), side).clamp_(0, 1)


def _prepared(
    source: Tensor, donor: Subject, own: Tensor, goal: Tensor, subject: Subject
) -> tuple[Tensor, Tensor]:
    """The source's face, no larger than the target's, with the target's smile folds; and its landmarks."""
    landmarks = donor.face.landmarks
    box = Box.around(landmarks[:, :2], source, 0.4 * donor.fitted.scale)
    frame = Frame.covering(box, max(donor.fitted.scale / subject.fitted.scale, 1))
    coarse = frame.resized(COARSE)
    span, view = donor.fitted.scale / coarse.step, crop(source, frame, "bicubic").clamp(0, 1)
    small = resize(view, (coarse.height, coarse.width))
    mimicking = transfer(replace(donor, edited=donor.fitted), subject.fitted, Transfer("expression", 0.7))
    folds = crease_gain(donor.head, donor.fitted, mimicking, landmarks, coarse)
    skin = donor.parts.mask(coarse, "skin") * whole_face(landmarks, coarse, 0.35)
    skin = grow(smoothstep(skin, 0.4, 0.9), -0.015 * span)
    gain, skin = resize(
        torch.cat([toning(small, own, goal) * on_skin(folds, small), skin]), view.shape[1:]
    ).split([3, 1])
    if (
        max(lip_gap(landmarks), lip_gap(subject.face.landmarks)) > 0.02
    ):  # leave its teeth, or its dark line, behind
        landmarks = into_flesh(landmarks, 0.014)
    points = frame.from_picture(landmarks[: names.MESH_POINTS, :2])
    # The outline is drawn in, so that skin, and not what lies behind it, reaches the edge of the target's face.
    points[names.OVAL] = torch.lerp(points[names.OVAL], points.mean(0), 0.05)
    return torch.cat([view * gain, skin]), points
