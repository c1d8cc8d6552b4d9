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
from ..faces.landmarks import CHIN, OVAL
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
FAR_SIDE, FAR_STRETCH = 1.0, 1.5
SHRINK, STRETCH, EAR_STRETCH = 0.2, 2.4, 1.55  # the most that a row may; past them, the outline gives way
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
    level = math.cos(frame.angle - float(subject.fitted.angles[2])) ** 2
    neck = 1.0 - 0.45 * level  # a nod draws on the chest too
    still = (grow(person, -0.03 * span) < 0.5) | (collar & (outside > neck - 0.25))
    still |= outside > neck + (1.4 - neck) * smoothstep(height, 0.0, 0.6)
    jaw = smoothstep(height, -0.05, 0.3) * (1 - 0.7 * smoothstep(height, 0.35, 0.65)) * smoothstep(outside, 0.6, 0.2)
    crown = level * math.sin(angle) * (CROWN * smoothstep(height, 0.9, 1.5) + (0.42 * jaw + 0.12 * smoothstep(height, 0.4, 0.7) * smoothstep(height, 1.5, 1.0)) * smoothstep(x, 0.4, -0.4))
    solid &= distance_to(person < 0.5) >= 0.1 * level * level - 0.001
    between = blur(membrane(rigid.where(solid, crown), ~solid & ~still), 0.03 * span)

    middle = (x * face).sum() / face.sum().clamp(min=1)
    sliding = smoothstep(x - middle, 0.0, 0.4) * smoothstep(height, 0.95, 0.6)
    stretch = _stretch(subject, frame, face, height, person)
    wanted = x + between.lerp(rigid, sliding)
    forced = _limited(wanted, SHRINK * x, stretch.cumsum(-1) / span) - wanted
    spread = 1.5 * blur(forced * (1 - sliding), 0.14 * span) * smoothstep(distance_to(core), 0.0, 0.2)
    front = _limited(wanted + spread, SHRINK * x, stretch.cumsum(-1) / span)
    hiding = _ear_motion(subject, frame, angle) * smoothstep(blur(ears, 0.16 * span), 0.0, 0.14)
    behind = _from_the_end(front.lerp(x + hiding, sliding) - SHRINK * x, torch.cummin) + SHRINK * x
    head = (face > 0.5) | ((person > 0.5) & (height > 0.3) & (outside < 1.2))
    return Relief(x + blur(front - x, 0.03 * span), x + blur(behind - x, 0.03 * span), distance_to(head))


def _stretch(subject: Subject, frame: Frame, face: Tensor, height: Tensor, person: Tensor) -> Tensor:
    """The most that each cell may. A far side that comes round has too few pixels to fill its place."""
    span = CELLS_PER_SPAN
    x, y, _ = rotation(subject.fitted.angles)[:, 2].tolist()
    away = smoothstep(torch.tensor(x * math.cos(frame.angle) + y * math.sin(frame.angle)), 0.05, 0.3)
    ears, outline = blur(_ears(subject, frame, face, height), 0.05 * span), blur(person, 0.04 * span)
    neck = subject.parts.mask(frame, "skin") * (1 - face) * smoothstep(height, 0.35, 0.2)
    usual = STRETCH + (EAR_STRETCH - STRETCH) * ears + 1.1 * neck
    far = torch.where(face > 0.5, FAR_STRETCH, 2.0).lerp(torch.ones(1), 0.6 * (4 * outline * (1 - outline)).sqrt())
    usual = usual.lerp(torch.ones(1), 0.4 * (4 * outline * (1 - outline)).sqrt())
    return usual.lerp(far, away * smoothstep(height, -0.3, 0.0) * smoothstep(outline, 0, 0.02))


def _depth(subject: Subject, frame: Frame, face: Tensor, height: Tensor, person: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The depth of face and brow, where it holds, and its core, which is the mesh's own. Steep sides would
    stretch into smears, so they are ramps down to the outline. Hollows are spanned, or they would tear teeth
    and glasses."""
    seen, span, landmarks = surface(subject.head, subject.fitted, frame), CELLS_PER_SPAN, subject.face.landmarks
    hollows = torch.maximum(region(landmarks, frame, "mouth", "eyes"), subject.parts.mask(frame, "glasses"))
    features = grow(region(landmarks, frame, "eyes", "brows", "nose", "mouth"), 0.06 * span) > 0.3
    dome = (seen.skull * person > 0.5) & (height > 0.8)
    inner = distance_to((face < 0.5) & ~dome) > 0.1 + 0.16 * smoothstep(height, 0.1, 0.4)
    core = (inner | features) & (seen.skull > 0.5)
    solid = core | ((face > 0.5) & (height < 0.75))
    edge = _rim(subject, frame).lerp(blur_within(seen.depth, core.float(), 0.03 * span), smoothstep(height, 0.65, 0.85))
    depth = membrane(seen.depth.where(core, edge), solid & ((grow(hollows, 0.05 * span) > 0.3) | ~core))
    # In a nod the jaw's line shows every bump in its depth, so it lies on one arc.
    across = ((frame.grid() - landmarks[CHIN, :2]) @ rotation(subject.fitted.angles)[:2, 0] / subject.fitted.scale)[None]
    chin = subject.fitted.landmarks(subject.head)[CHIN, 2] / subject.fitted.scale
    arc = chin + 0.06 + 0.5 * across**2 + across * subject.fitted.angles[0].tan()
    nod = math.sin(frame.angle - float(subject.fitted.angles[2])) ** 2
    depth = depth.lerp(arc, nod * smoothstep(distance_to(features), 0.03, 0.25) * smoothstep(height, 0.45, 0.25))
    return RELIEF * blur(depth, 0.03 * span), solid, core


def _rim(subject: Subject, frame: Frame) -> Tensor:
    """The depth of the nearest part of the face's outline. On a far side, that is well before the ear."""
    head, across = subject.fitted, subject.head.landmarks.mean[OVAL, 0]
    apart = torch.cdist(frame.grid() / head.scale, subject.face.landmarks[None, OVAL, :2] / head.scale)
    depth = head.landmarks(subject.head)[OVAL, 2] / head.scale - 0.07 * smoothstep(across.abs(), 0.3, 0.7)
    return (apart.square() / -0.02).softmax(-1) @ (depth - FAR_SIDE * (across * head.angles[0].sin()).clamp(0, 0.25))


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
