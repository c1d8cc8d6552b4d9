"""Taking pose, expression, light or shape from another face.

One photo does not say exactly where shape ends and expression begins: a slight smile may be how a mouth
is made. Whatever is in doubt goes with whichever of the two is taken.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from ..renderers.filters import smoothstep
from .controls import Transfer
from .edits import LIPS, OPENERS
from .head import HeadParams, smile_of, units
from .landmarks import EYES, LOWER_LIP_INNER, OVAL, Eye
from .lips import sealed
from .portrait import Subject

FIELDS = {"pose": ["angles"], "expression": ["expression", "gaze"], "light": ["light"], "shape": ["shape"]}
MOVING = ("angles", "gaze", "residual")
# The mean and the reach of each unit on faces at rest.
RESTING = units(mouthSmile=0.2)
RESTING_SPREAD = (0.25 + units(mouthSmile=0.12)) * (OPENERS == 0) + 1e-6
ALIKE, UNLIKE = 1.1, 1.9  # distances between shapes: two photos of one person, and two people
DOUBTFUL_PITCH = math.radians(4)


def transfer(subject: Subject, reference: HeadParams, asked: Transfer) -> HeadParams:
    """Add `amount` of the difference between the reference and the photo's own face."""
    taken = set(asked.aspects())
    if taken == {"shape"}:  # one change for a whole clip
        subject = replace(subject, fitted=subject.usual)
    own = subject.fitted
    change = {
        name: getattr(reference, name) - getattr(own, name) for aspect in taken for name in FIELDS[aspect]
    }
    if "expression" in taken:  # creases count as expression only as far as the smiles differ
        apart = min(abs(smile_of(change["expression"])) / 0.4, 1.0)
        change["creases"] = (0.45 + 0.55 * _alike(own, reference)) * apart * (reference.creases - own.creases)
    if {"shape", "expression"} <= taken:
        change["residual"] = _residual_change(own, reference)
    elif "shape" in taken:
        change["residual"] = _residual_of_shape(subject, reference)
    elif "expression" in taken:
        change["residual"] = _residual_of_expression(subject, reference, "pose" in taken)
    head = subject.edited
    if "light" in taken and change["light"].any():
        head = replace(head, own_light=head.own_light * max(1 - asked.amount, 0))
    return replace(head, **{name: getattr(head, name) + asked.amount * step for name, step in change.items()})


def _alike(own: HeadParams, reference: HeadParams) -> Tensor:
    """1 for two photos of one person, 0 for two people."""
    return smoothstep((reference.shape - own.shape).norm(), UNLIKE, ALIKE)


def _residual_change(own: HeadParams, reference: HeadParams) -> Tensor:
    return (reference.residual - own.residual) * torch.tensor([1, 1, 0.25])  # depth is mostly noise


def _reshaping(subject: Subject, reference: HeadParams) -> Tensor:
    """How the reference's shape would move the landmarks."""
    return torch.tensordot(reference.shape - subject.fitted.shape, subject.head.landmarks.shape, 1)


def _residual_of_shape(subject: Subject, reference: HeadParams) -> Tensor:
    own = subject.fitted
    slight = _at_rest(reference.expression) - _at_rest(own.expression)
    motion = _residual_change(own, reference) + torch.tensordot(slight, subject.head.landmarks.expression, 1)
    motion = sealed(_trusted(motion, subject, reference)) + _profile(subject, reference)
    whole = _reshaping(subject, reference) + motion
    return motion - stray_smile(subject, whole, smile_of(reference.expression)) - reopening(subject, whole)


def _residual_of_expression(subject: Subject, reference: HeadParams, with_pose: bool) -> Tensor:
    """Between two photos of one person, what seems a change of shape is expression too."""
    own = subject.fitted
    residual, smile = _residual_change(own, reference), smile_of(reference.expression - own.expression)
    whole = residual + _reshaping(subject, reference) + smile * _corners(subject)
    if not with_pose:
        whole = whole + _profile(subject, reference)
    return torch.lerp(LIPS * residual, whole, _alike(own, reference))


def driven(own: HeadParams, driver: Subject) -> HeadParams:
    """That head, moved as a driving clip's is from its usual self. The driver's build does not come along."""
    now, usual = driver.edited, driver.usual
    moved = {name: getattr(own, name) + getattr(now, name) - getattr(usual, name) for name in MOVING}
    expression = now.expression + _at_rest(own.expression) - _at_rest(usual.expression)
    return replace(now, shape=own.shape, expression=expression, **moved)


def _at_rest(expression: Tensor) -> Tensor:
    """The part of an expression that is slight enough to be the face's own."""
    off = expression - RESTING
    return off * torch.exp(-((off / RESTING_SPREAD) ** 4))


def _profile(subject: Subject, reference: HeadParams) -> Tensor:
    """A longer nose over a shorter chin is tracked as a nod, so the first degrees of pitch are in doubt."""
    theirs, own = (
        DOUBTFUL_PITCH * (head.angles[1] / DOUBTFUL_PITCH).tanh() for head in (reference, subject.fitted)
    )
    depth = subject.head.landmarks.mean[:, 2:]
    return (theirs - own) * (depth - depth[OVAL].mean()) * torch.tensor([0.0, 1.0, 0.0])


def stray_smile(subject: Subject, motion: Tensor, theirs: float = 0.0) -> Tensor:
    """The part of a change of shape that would undo a plain smile, or bring the source's (`theirs`) along."""
    smile = torch.tensordot(units(mouthSmile=1), subject.head.landmarks.expression, 1)
    on_lips = (LIPS * (smile - smile[LOWER_LIP_INNER].mean(0)))[:, :2]
    share = (motion[:, :2] * on_lips).sum() / (smile[:, :2] * on_lips).sum()
    own = torch.tensor(smile_of(subject.fitted.expression))
    return share * smoothstep(own if share < 0 else theirs - own + 0.1, 0.4, 0.7) * smile


def how_shut(subject: Subject, eye: Eye) -> Tensor:
    points = subject.face.landmarks[:, :2]
    gap = (points[eye.upper] - points[eye.lower]).norm(dim=1).max()
    return smoothstep(gap / subject.fitted.scale, 0.08, 0.045)


def reopening(subject: Subject, motion: Tensor) -> Tensor:
    """The part of a change of shape that would part lids that are shut."""
    parting = torch.zeros_like(motion)
    for eye in EYES:
        half = how_shut(subject, eye) * (motion[eye.lower, 1] - motion[eye.upper, 1]).clamp(min=0) / 2
        parting[eye.upper, 1], parting[eye.lower, 1] = -half, half
    return parting


def symmetric(subject: Subject, motion: Tensor) -> Tensor:
    """The part of a motion of the landmarks that is the same on both sides."""
    return (motion + motion[subject.head.twins()] * torch.tensor([-1, 1, 1])) / 2


def _trusted(motion: Tensor, subject: Subject, reference: HeadParams) -> Tensor:
    """A turned face is tracked with a lean of its own, so then only half of the symmetric part is shape."""
    yaw = torch.maximum(subject.fitted.angles[0].abs(), reference.angles[0].abs()).rad2deg()
    return motion.lerp(symmetric(subject, motion) / 2, smoothstep(yaw, 8, 22))


def _corners(subject: Subject) -> Tensor:
    """A smile's corners end in a crease, further up and out than the tracker puts them."""
    points = subject.head.landmarks.mean
    near = torch.exp(-((torch.cdist(points, points[[61, 291]]).amin(1, keepdim=True) / 0.1) ** 2))
    return near * (points.sign() * torch.tensor([0.006, 0, 0]) - torch.tensor([0, 0.013, 0]))
