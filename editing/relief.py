"""How a head's picture moves as it turns away from the camera.

Such a turn moves everything along one direction. The frame's x lies along it, so each row is a line that
stretches and shrinks. The side that the nose goes towards leads, and the other trails. Lengths are in eye
spans from the head's origin.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..faces.head import rotation
from ..faces.landmarks import CHIN, OVAL
from ..faces.neighbours import territory
from ..faces.portrait import Subject
from ..faces.regions import height_on_face, region, whole_face
from ..faces.surface import fitted_surface
from ..renderers.filters import blur, blur_within, distance_to, grow, smoothstep
from ..renderers.frames import Frame, reframe
from ..renderers.poisson import membrane

SPAN = 32  # cells to the eye span
RELIEF = 1.13  # makes up for the depth that smoothing takes from nose and brow
CROWN, TEMPLE, JAW = 0.45, 0.12, 0.42  # how far before the axis each part of the outline stands
# The most that a row may shrink or stretch. Past these, the outline gives way.
SHRINK, STRETCH, EAR_STRETCH, NECK_STRETCH, FAR_STRETCH = 0.2, 2.4, 1.55, 3.5, 1.5
EARS = torch.tensor([[-0.9, 0.0, 0.2], [0.9, 0.0, 0.2]])


@dataclass(frozen=True, eq=False)
class Relief:
    """Each is `[1, H, W]`."""

    face: Tensor  # where each cell of the face goes
    rest: Tensor  # the same for ears, hair and neck, over which the leading cheek slides
    head: Tensor  # the distance from the head


@dataclass(frozen=True, eq=False)
class _Seen:
    """A subject on the frame."""

    subject: Subject
    frame: Frame
    x: Tensor  # [W]
    face: Tensor
    height: Tensor  # 0 at the chin, 1 at the top of the forehead
    outside: Tensor  # the distance from the face
    person: Tensor
    beside: Tensor  # skin that is not the face's

    @classmethod
    def of(cls, subject: Subject, frame: Frame) -> "_Seen":
        x, landmarks = (torch.arange(frame.width) + 0.5 - frame.width / 2) / SPAN, subject.face.landmarks
        face, height = whole_face(landmarks, frame, 0.1), height_on_face(landmarks, frame)
        person = subject.parts.person(frame) * territory(subject.face, subject.neighbours, frame)
        beside = subject.parts.mask(frame, "skin") * (1 - face)
        return cls(subject, frame, x, face, height, _spans_to(face > 0.5), person, beside)

    @property
    def level(self) -> float:
        """1 in a turn to the side, 0 in a nod."""
        return math.cos(self.frame.angle - float(self.subject.fitted.angles[2])) ** 2

    @property
    def ears(self) -> Tensor:
        return self.beside * smoothstep((self.height - 0.58).abs(), 0.3, 0.2)


def relief(subject: Subject, frame: Frame, angle: float) -> Relief:
    seen = _Seen.of(subject, frame)
    x, (depth, solid, core) = seen.x, _depth(seen)
    rigid = (math.cos(angle) - 1) * x - math.sin(angle) * depth
    middle = (x * seen.face).sum() / seen.face.sum().clamp(min=1)
    sliding = smoothstep(x - middle, 0.0, 0.4) * smoothstep(seen.height, 0.95, 0.6)
    wanted = x + _between(seen, rigid, solid, angle).lerp(rigid, sliding)
    fastest = _stretch(seen).cumsum(-1) / SPAN
    # What one row drags along, its neighbours share, or the outline would be notched.
    forced = blur((_limited(wanted, SHRINK * x, fastest) - wanted) * (1 - sliding), 0.14 * SPAN)
    front = _limited(wanted + 1.5 * forced * smoothstep(_spans_to(core), 0.0, 0.2), SHRINK * x, fastest)
    hiding = _ear_motion(subject, frame, angle) * smoothstep(blur(seen.ears, 0.16 * SPAN), 0.0, 0.14)
    behind = _from_the_end(front.lerp(x + hiding, sliding) - SHRINK * x, torch.cummin) + SHRINK * x
    head = (seen.face > 0.5) | ((seen.person > 0.5) & (seen.height > 0.3) & (seen.outside < 1.2))
    face, rest = (x + blur(torch.cat([front, behind]) - x, 0.03 * SPAN)).split(1)
    return Relief(face, rest, _spans_to(head))


def _between(seen: _Seen, rigid: Tensor, solid: Tensor, angle: float) -> Tensor:
    """Skull and neck are round, so their outlines nearly stay. What lies within gives way evenly."""
    height, outside, neck = seen.height, seen.outside, 1.0 - 0.45 * seen.level  # a nod draws on the chest too
    collar = (seen.subject.parts.mask(seen.frame, "wear") > 0.5) & (height < 0.3) & (outside > neck - 0.25)
    still = (grow(seen.person, -0.03 * SPAN) < 0.5) | collar
    still |= outside > neck + (1.4 - neck) * smoothstep(height, 0.0, 0.6)
    jaw = (
        smoothstep(height, -0.05, 0.3)
        * (1 - 0.7 * smoothstep(height, 0.35, 0.65))
        * smoothstep(outside, 0.6, 0.2)
    )
    temple = smoothstep(height, 0.4, 0.7) * smoothstep(height, 1.5, 1.0)
    trailing = smoothstep(seen.x, 0.4, -0.4)
    before = CROWN * smoothstep(height, 0.9, 1.5) + (JAW * jaw + TEMPLE * temple) * trailing
    solid = solid & (_spans_to(seen.person < 0.5) >= 0.1 * seen.level**2 - 0.001)
    known = rigid.where(solid, seen.level * math.sin(angle) * before)
    return blur(membrane(known, ~solid & ~still), 0.03 * SPAN)


def _stretch(seen: _Seen) -> Tensor:
    """The most that each cell may. A far side that comes round has too few pixels to fill its place."""
    x, y, _ = rotation(seen.subject.fitted.angles)[:, 2]
    away = smoothstep(x * math.cos(seen.frame.angle) + y * math.sin(seen.frame.angle), 0.05, 0.3)
    person, neck = blur(seen.person, 0.04 * SPAN), seen.beside * smoothstep(seen.height, 0.35, 0.2)
    edge = (4 * person * (1 - person)).clamp(min=0).sqrt()
    usual = STRETCH + (EAR_STRETCH - STRETCH) * blur(seen.ears, 0.05 * SPAN) + (NECK_STRETCH - STRETCH) * neck
    far = torch.where(seen.face > 0.5, FAR_STRETCH, 2.0)
    usual, far = 1 + (usual - 1) * (1 - 0.4 * edge), 1 + (far - 1) * (1 - 0.6 * edge)
    return usual.lerp(far, away * smoothstep(seen.height, -0.3, 0.0) * smoothstep(person, 0, 0.02))


def _depth(seen: _Seen) -> tuple[Tensor, Tensor, Tensor]:
    """The depth of face and brow, where it holds, and its core, which is the mesh's own. Steep sides would
    stretch into smears, so they are ramps down to the outline. Hollows are spanned, or they would tear teeth
    and glasses."""
    subject, frame, height = seen.subject, seen.frame, seen.height
    mesh, landmarks = fitted_surface(subject.head, subject.fitted, frame), subject.face.landmarks
    hollows = torch.maximum(region(landmarks, frame, "mouth", "eyes"), subject.parts.mask(frame, "glasses"))
    features = grow(region(landmarks, frame, "eyes", "brows", "nose", "mouth"), 0.06 * SPAN)
    dome = (mesh.skull * seen.person > 0.5) & (height > 0.8)
    inner = _spans_to((seen.face < 0.5) & ~dome) > 0.1 + 0.16 * smoothstep(height, 0.1, 0.4)
    core = (inner | (features > 0.3)) & (mesh.skull > 0.5)
    solid = core | ((seen.face > 0.5) & (height < 0.75))
    edge = _rim(subject, frame).lerp(
        blur_within(mesh.depth, core.float(), 0.03 * SPAN), smoothstep(height, 0.65, 0.85)
    )
    depth = membrane(mesh.depth.where(core, edge), solid & ((grow(hollows, 0.05 * SPAN) > 0.3) | ~core))
    if seen.level < 0.98:
        jaw = smoothstep(_spans_to(features > 0.3), 0.03, 0.25) * smoothstep(height, 0.45, 0.25)
        depth = depth.lerp(_arc(subject, frame), (0.98 - seen.level) * jaw)
    return RELIEF * blur(depth, 0.03 * SPAN), solid, core


def _rim(subject: Subject, frame: Frame) -> Tensor:
    """The depth of the nearest part of the face's outline. On a far side, that is well before the ear."""
    head, across = subject.fitted, subject.head.landmarks.mean[OVAL, 0]
    coarse = frame.resized(frame.width // 4)
    apart = torch.cdist(coarse.grid() / head.scale, subject.face.landmarks[None, OVAL, :2] / head.scale)
    depth = head.landmarks(subject.head)[OVAL, 2] / head.scale - 0.07 * smoothstep(across.abs(), 0.3, 0.7)
    depth = depth - (across * head.angles[0].sin()).clamp(0, 0.25)
    return reframe(((apart.square() / -0.02).softmax(-1) @ depth)[None], coarse, frame, "border")


def _arc(subject: Subject, frame: Frame) -> Tensor:
    """In a nod the jaw's line shows every bump in its depth, so it lies on this."""
    head, chin = subject.fitted, subject.fitted.landmarks(subject.head)[CHIN]
    across = (frame.grid() - chin[:2]) @ rotation(head.angles)[:2, 0] / head.scale
    return chin[2] / head.scale + 0.06 + 0.58 * across**2 + across * head.angles[0].tan()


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


def _spans_to(mask: Tensor) -> Tensor:
    return distance_to(mask) / SPAN
