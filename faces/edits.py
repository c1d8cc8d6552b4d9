"""Edits of a head's parameters. Each adds a change, so they chain in any order."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from ..renderers.shading import even_light, lamp, shade
from .controls import Expression, Light, Pose, Shape
from .creases import ironed, undone
from .head import PARTING, TRAITS, HeadParams, rotation, smile_of, units
from .landmarks import LIP_POINTS, MESH_POINTS
from .lips import OWN_TEETH, lip_gap
from .portrait import Subject

OPENERS = units(jawOpen=1, mouthUpperUp=1, mouthLowerDown=1)
LIPS = torch.zeros(MESH_POINTS, 1).index_fill(0, torch.tensor(LIP_POINTS), 1)
BROAD_GAP = 0.12  # between the lips of a broad smile, in eye spans
AMBIENT = 0.02
OVERHEAD = torch.tensor([0.0, 0, 1, 0, 0, 0, 1, 0, 0])[:, None]  # the harmonics in y and yz


def edit_pose(subject: Subject, pose: Pose) -> HeadParams:
    head, turn = subject.edited, torch.tensor([pose.yaw, pose.pitch, pose.roll]).deg2rad()
    return replace(
        head,
        angles=head.angles + turn,
        gaze=head.gaze - pose.hold_gaze * turn[:2],
        position=head.position + subject.fitted.scale * torch.tensor([pose.shift_x, -pose.shift_y]),
        scale=head.scale * pose.zoom,
    )


def edit_expression(subject: Subject, asked: Expression) -> HeadParams:
    head, own = subject.edited, subject.fitted
    kept = own.expression * (1 - asked.neutralise)
    change = (
        _smile(asked.smile, kept, (1 - asked.neutralise) * lip_gap(subject.face.landmarks))
        + _either(asked.mouth_open, units(jawOpen=0.6, mouthUpperUp=0.3, mouthLowerDown=0.2), -kept * OPENERS)
        + _either(asked.pucker, units(mouthPucker=1, mouthFunnel=0.15), units(mouthStretch=0.6))
        + _either(asked.blink, units(eyeBlink=1), units(eyeWide=1))
        + _either(asked.wink, _wink("Left"), _wink("Right"))
        + _either(asked.brows, units(browInnerUp=0.7, browOuterUp=0.8), units(browDown=1))
        + units(**asked.named_units())
        - asked.neutralise * own.expression
    )
    gaze = torch.tensor([asked.gaze_x, asked.gaze_y]).deg2rad()
    gone = undone(own.expression, own.expression + change)
    closing = max(-asked.mouth_open, -asked.smile, asked.neutralise, gone * (asked.smile < 0))
    return replace(
        head,
        expression=head.expression + change,
        gaze=head.gaze + gaze,
        creases=head.creases - gone * ironed(subject.head, own.creases),
        residual=head.residual - closing * LIPS * own.residual,
    )


def _either(amount: float, positive: Tensor, negative: Tensor) -> Tensor:
    return abs(amount) * (positive if amount > 0 else negative)


def _wink(side: str) -> Tensor:
    weights = {"eyeBlink": 1, "cheekSquint": 0.4, "browDown": 0.35, "mouthSmile": 0.15}
    return units(**{name + side: weight for name, weight in weights.items()})


def _smile(amount: float, own: Tensor, gap: float) -> Tensor:
    """The change that takes the photo's own smile `amount` of the way to a broad one, or to a sad mouth."""
    present = smile_of(own)
    if amount < 0:
        gone = min(-amount * (1 + 0.6 / max(present, 0.1)), 1.0)
        beyond = max(-amount * (present + 0.6) - present, 0.0)
        grin = own * (units(mouthSmile=1) + OPENERS)
        return beyond * units(mouthFrown=1.2, mouthSmile=-0.3) - gone * grin
    reached = amount * max(1.15 - present, 0.25)
    # Lips part only in a broad smile, and no further than the photo's own teeth can fill.
    room = 0.4 * gap if gap > OWN_TEETH else BROAD_GAP - gap
    parting = (max(amount - 0.6, 0.0) / 0.4) ** 0.6 * min(room, max(1.3 * BROAD_GAP - gap, 0.0)) / PARTING
    return reached * units(mouthSmile=1) + parting * units(mouthUpperUp=0.7, mouthLowerDown=1.15)


def edit_shape(subject: Subject, shape: Shape) -> HeadParams:
    change = torch.zeros_like(subject.edited.shape)
    change[: len(TRAITS)] = torch.tensor([getattr(shape, trait) for trait in TRAITS])
    return replace(subject.edited, shape=subject.edited.shape + change)


def edit_light(subject: Subject, asked: Light) -> HeadParams:
    light = torch.lerp(subject.edited.light, even_light(), asked.flatten)
    light = torch.lerp(light, _key(0, 0, asked.light_softness), asked.light_front)
    # The lamp comes on as it leaves the camera's axis, so that the defaults change nothing.
    on = min(math.hypot(asked.light_azimuth, asked.light_elevation) / 30, 1.0)
    tint = torch.tensor(asked.rgb()) ** 1.5
    tint = (tint + 0.05) / (tint.mean() + 0.05)
    key = _key(asked.light_azimuth, asked.light_elevation, asked.light_softness)
    # A level lamp leaves most of the photo's light from above, without which a face looks flat.
    key = key + 0.7 * max(1 - abs(asked.light_elevation) / 45, 0) * OVERHEAD * light
    share = on * asked.light_strength
    light = torch.lerp(light, key * tint, share) * (1 + (1 - on) * asked.light_strength * (tint - 1))
    kept = subject.edited.own_light * (1 - asked.flatten) * (1 - asked.light_front) * (1 - share)
    return replace(subject.edited, light=light, own_light=kept)


def _key(azimuth: float, elevation: float, softness: float) -> Tensor:
    """A lamp and a little ambient light, exposed for the front of the face."""
    angles = torch.tensor([math.radians(azimuth), math.radians(elevation), 0.0])
    front = torch.tensor([0, 0, -1.0])
    light = lamp(rotation(angles) @ front, softness) + AMBIENT * even_light()
    return 1.2 * light / shade(front, light).clamp(min=0.55)
