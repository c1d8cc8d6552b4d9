"""How a head's picture moves as it turns away from the camera.

Such a turn moves everything along one direction. The frame's x lies along it, so each row is a line that
stretches and shrinks. The side that the nose goes towards leads, and the other trails. Lengths are in eye
spans from the head's origin.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from ..faces.head import rotation
from ..faces.landmarks import OVAL
from ..faces.neighbours import territory
from ..faces.portrait import Subject
from ..faces.regions import height_on_face, region, whole_face
from ..faces.surface import surface
from ..renderers.filters import blur, blur_within, grow, smoothstep
from ..renderers.frames import Frame
from ..renderers.poisson import membrane

CELLS_PER_SPAN = 32
RELIEF = 1.08  # makes up for the depth that smoothing takes from nose and brow
CROWN = 0.45  # how far the top of the hair stands before the axis
SHRINK, STRETCH, EAR_STRETCH = 0.2, 3.0, 1.7  # the most that a row may; past them, the outline gives way
EARS = torch.tensor([[-0.9, 0.0, 0.2], [0.9, 0.0, 0.2]])


@dataclass(frozen=True, eq=False)
class Relief:
    """Each is `[1, H, W]`."""

    face: Tensor  # where each cell of the face goes
    rest: Tensor  # the same for ears, hair and neck, over which the leading cheek slides
    head: Tensor  # the distance from the head


def relief(subject: Subject, frame: Frame, angle: float) -> Relief:
    landmarks, span = subject.face.landmarks, CELLS_PER_SPAN
    x = (torch.arange(frame.width) + 0.5 - frame.width / 2) / span
    face, height = whole_face(landmarks, frame, 0.1), height_on_face(landmarks, frame)
    person = subject.parts.person(frame) * territory(subject.face, subject.neighbours, frame)
    outside, ears = distance_to(face > 0.5), _ears(subject, frame, face, height)
    depth, solid, core = _depth(subject, frame, face, height, person)
    rigid = (math.cos(angle) - 1) * x - math.sin(angle) * depth

    # Skull and neck are round, so their outlines stay. What lies between those and the face gives way evenly.
    collar = subject.parts.mask(frame, "wear") * (height < 0.3) > 0.5
    still = (grow(person, -0.03 * span) < 0.5) | (collar & (outside > 0.3))
    still |= outside > 0.55 + 0.85 * smoothstep(height, 0.0, 0.6)
    level = math.cos(frame.angle - float(subject.fitted.angles[2])) ** 2
    jaw = smoothstep(height, -0.25, 0.2) * (1 - 0.6 * smoothstep(height, 0.25, 0.55)) * smoothstep(outside, 0.6, 0.2)
    crown = level * math.sin(angle) * (CROWN * smoothstep(height, 0.9, 1.5) + 0.26 * jaw * smoothstep(x, 0.4, -0.4))
    solid &= distance_to(person < 0.5) > 0.1
    between = blur(membrane(rigid.where(solid, crown), ~solid & ~still), 0.03 * span)

    middle = (x * face).sum() / face.sum().clamp(min=1)
    sliding = smoothstep(x - middle, 0.0, 0.4) * smoothstep(height, 0.95, 0.6)
    stretch = STRETCH + (EAR_STRETCH - STRETCH) * blur(ears, 0.05 * span)
    wanted = x + between.lerp(rigid, sliding)
    forced = _limited(wanted, SHRINK * x, stretch.cumsum(-1) / span) - wanted
    spread = 1.5 * blur(forced * (1 - sliding), 0.14 * span) * smoothstep(distance_to(core), 0.0, 0.2)
    front = _limited(wanted + spread, SHRINK * x, stretch.cumsum(-1) / span)
    hiding = _ear_motion(subject, frame, angle) * smoothstep(blur(ears, 0.16 * span), 0.0, 0.14)
    behind = _from_the_end(front.lerp(x + hiding, sliding) - SHRINK * x, torch.cummin) + SHRINK * x
    head = (face > 0.5) | ((person > 0.5) & (height > 0.3) & (outside < 1.2))
    return Relief(x + blur(front - x, 0.03 * span), x + blur(behind - x, 0.03 * span), distance_to(head))


def _depth(subject: Subject, frame: Frame, face: Tensor, height: Tensor, person: Tensor) -> tuple[Tensor, Tensor]:
    """The depth of face and brow, and where it holds. Steep sides would stretch into smears, so they are
    ramps down to the outline. Hollows are spanned, or they would tear teeth and glasses."""
    seen, span = surface(subject.head, subject.fitted, frame), CELLS_PER_SPAN
    hollows = grow(region(subject.face.landmarks, frame, "mouth", "eyes"), 0.05 * span) > 0.3
    hollows |= grow(subject.parts.mask(frame, "glasses"), 0.05 * span) > 0.3
    dome = (seen.skull * person > 0.5) & (height > 0.8)
    core = (distance_to((face < 0.5) & ~dome) > 0.1 + 0.16 * smoothstep(height, 0.1, 0.4)) & (seen.skull > 0.5)
    core |= (grow(region(subject.face.landmarks, frame, "eyes", "brows", "nose", "mouth"), 0.06 * span) > 0.3) & (seen.skull > 0.5)
    oval = subject.face.landmarks[OVAL]
    near = (torch.cdist(frame.grid() / subject.fitted.scale, oval[None, :, :2] / subject.fitted.scale).square() / -0.02).softmax(-1)
    sides = smoothstep(subject.head.landmarks.mean[OVAL, 0].abs(), 0.3, 0.7)
    rim = near @ (subject.fitted.landmarks(subject.head)[OVAL, 2] / subject.fitted.scale + 0.05 * sides)
    solid = core | ((face > 0.5) & (height < 0.75))
    edge = rim.lerp(blur_within(seen.depth, core.float(), 0.03 * span), smoothstep(height, 0.65, 0.85))
    depth = membrane(seen.depth.where(core, edge), solid & (hollows | ~core))
    return RELIEF * blur(depth, 0.03 * span), solid, core


def _ears(subject: Subject, frame: Frame, face: Tensor, height: Tensor) -> Tensor:
    return subject.parts.mask(frame, "skin") * (1 - face) * smoothstep((height - 0.58).abs(), 0.3, 0.2)


def _ear_motion(subject: Subject, frame: Frame, angle: float) -> Tensor:
    """That of the leading ear, which lies behind the axis and so goes the other way."""
    x, y, z = rotation(subject.fitted.angles) @ EARS.T
    along = x * math.cos(frame.angle) + y * math.sin(frame.angle)
    return ((math.cos(angle) - 1) * along - math.sin(angle) * z)[along.argmax()]


def _limited(places: Tensor, slowest: Tensor, fastest: Tensor) -> Tensor:
    """Pushed and dragged forwards, just so far that each row rises between those two."""
    places = (places - slowest).cummax(-1).values + slowest
    return _from_the_end(places - fastest, torch.cummax) + fastest


def _from_the_end(rows: Tensor, scan: Callable[[Tensor, int], tuple[Tensor, Tensor]]) -> Tensor:
    return scan(rows.flip(-1), -1)[0].flip(-1)


def distance_to(mask: Tensor) -> Tensor:
    return torch.from_numpy(distance_transform_edt(~mask[0].numpy())).float()[None] / CELLS_PER_SPAN
