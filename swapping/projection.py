"""Carrying a source's face to a target's landmarks."""

import math

import torch
from torch import Tensor

from ..editing.face_flow import face_flow
from ..faces import landmarks as names
from ..faces.head import rotation, units
from ..faces.lips import SHUT, into_flesh, lip_gap
from ..faces.portrait import Subject
from ..faces.regions import region, whole_face
from ..faces.transfer import how_shut
from ..renderers.colour import luminance
from ..renderers.filters import blur, grow, resize, smoothstep
from ..renderers.frames import Box, Frame, crop, pixel_grid
from ..renderers.outlines import curve
from ..renderers.resample import read
from ..renderers.warp import squeeze
from .donor import Donor


def project(source: Donor, subject: Subject, box: Box, coarse: Frame) -> tuple[Tensor, Tensor]:
    """The donor's face without its harsh light, on the subject's in `box`; and on `coarse`, its bare skin."""
    donor, new, twins = source.subject, awake(subject), subject.head.twins()
    old, shrink = _within_skin(donor, subject), donor.fitted.scale / subject.fitted.scale
    frame = Frame.covering(Box.around(old, source.picture, 0.35 * donor.fitted.scale), max(shrink, 1))
    view, small = crop(source.picture, frame, "bicubic"), frame.resized(128)
    gain = source.evening.harsh_light(small).neg_().exp_()
    view = view * resize(gain, view.shape[1:])
    # Its deepest shadows hold too little colour to be brightened.
    bare = bare_face(donor, small) * blur(smoothstep(luminance(gain), 1.75, 1.4), 1.5)

    def carried(landmarks: Tensor) -> tuple[Tensor, Tensor]:
        places = face_flow(frame.from_picture(landmarks), new, box, subject.head)
        for plane, line in zip(places, box.lines(), strict=True):
            plane += line
        rough = resize(places, (coarse.height, coarse.width)) * frame.step
        # Skin that the source saw edge on would be drawn out into streaks.
        motion = rough / (shrink * coarse.step) - pixel_grid(coarse.height, coarse.width).movedim(-1, 0)
        streaked = smoothstep(blur(squeeze(motion).abs(), 2.5), 0.45, 0.25)
        outer = 1 - grow(
            region(new, coarse, "eyes", "nose", "mouth"), 0.12 * subject.fitted.scale / coarse.step
        )
        usable = read(bare, rough[0] / small.step, rough[1] / small.step, padding="zeros")
        return read(view, places[0], places[1], "sharp").clamp_(0, 1), usable * (1 - streaked * outer)

    yaw, target_yaw = (math.degrees(each.fitted.angles[0]) for each in (donor, subject))
    theirs, own = (math.degrees(each.usual.angles[0]) for each in (donor, subject))  # decided once for a clip
    if abs(theirs + own) + 20 < abs(theirs - own):
        old, yaw = old[twins], -yaw  # they face opposite ways, so the mirror image fits better
    skin, usable = carried(old)
    borrowed = _hidden_side(new, yaw, target_yaw, coarse)
    if borrowed.any():
        other_skin, other_usable = carried(old[twins])
        skin, usable = skin.lerp_(other_skin, resize(borrowed, box.size)), usable.lerp(other_usable, borrowed)
    return skin, usable


def awake(subject: Subject, margin: float = 0.0) -> Tensor:
    """`[468, 3]` landmarks with shut lids open, and `margin` eye spans more each way. The source has no such
    lid to give, so the target's stays."""
    head, opening = subject.fitted, torch.zeros(names.MESH_POINTS, 3)
    for eye in names.EYES:
        unit = units(**{f"eyeBlink{eye.side}": 1})
        if shut := float(how_shut(subject, eye) * smoothstep(head.expression @ unit, 0.25, 0.45)):
            opening -= shut * 0.7 * torch.tensordot(unit, subject.head.landmarks.expression, 1)
            opening[eye.upper[1:-1], 1] -= shut * margin
            opening[eye.lower[1:-1], 1] += shut * margin
    return subject.face.landmarks[: names.MESH_POINTS] + head.scale * opening @ rotation(head.angles).T


def bare_face(donor: Subject, frame: Frame) -> Tensor:
    """The donor's face where no glasses, hair or clothes cover it, nor their shadows."""
    span = donor.fitted.scale / frame.step
    skin = donor.parts.mask(frame, "skin") * whole_face(donor.face.landmarks, frame, 0.35)
    shaded = grow(donor.parts.mask(frame, "hair", "wear"), 0.04 * span)
    return grow(smoothstep(skin, 0.4, 0.9), -0.015 * span) * (1 - shaded)


def _within_skin(donor: Subject, subject: Subject) -> Tensor:
    """The donor's landmarks, drawn in so that no wall comes along at the outline, nor teeth at the lips."""
    landmarks = donor.face.landmarks
    if max(lip_gap(landmarks), lip_gap(subject.face.landmarks)) > SHUT:
        landmarks = into_flesh(landmarks, 0.014)
    points = landmarks[: names.MESH_POINTS, :2].clone()
    points[names.OVAL] = torch.lerp(points[names.OVAL], points.mean(0), 0.05)
    # The ridge of a turned nose is its outline, whose dark edge would be mirrored into a stripe.
    yaw, ridge = donor.fitted.angles[0], torch.exp(-((donor.head.landmarks.mean[:, :1] / 0.1) ** 2))
    turned = smoothstep(yaw.abs() - subject.fitted.angles[0].abs(), 0.2, 0.7) * yaw.sign()
    return points - 0.035 * turned * ridge * names.across(points)


def _hidden_side(landmarks: Tensor, yaw: float, target_yaw: float, frame: Frame) -> Tensor:
    """The side that the source turns further from the camera than the target does."""
    far, level = math.copysign(1, yaw), names.mouth_frame(landmarks, 1)
    x, y = level.from_picture(frame.grid()).unbind(-1)
    across = x - curve(level.from_picture(landmarks[names.MIDLINE, :2]).flip(1), y)
    turned = torch.tensor(min(abs(yaw), far * (yaw - target_yaw)))
    return smoothstep(far * across, -0.05, 0.07)[None] * smoothstep(turned, 12, 20)
