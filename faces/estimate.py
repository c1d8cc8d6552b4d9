"""The first two stages: finding faces, and estimating each one's head and light."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor

from ..core.errors import NoFaceError
from ..renderers.frames import crop
from .choosing import Choice, no_face
from .conversion import from_estimator
from .cover import covered
from .creases import measure_creases
from .deca import Estimator
from .fit import fit_head, usual_head
from .head import Head
from .light import estimate_light
from .lips import snapped
from .neighbours import their_faces
from .parsing import parse
from .portrait import Detection, Portrait, Subject
from .search import track
from .tracker import Face, Tracker, doubt

TURNED, PROFILE, DOUBT = 30, 60, 0.04  # degrees of yaw, between which a face needs less than that doubt
BARE = 0.03  # the least share of a face that is skin


@dataclass(frozen=True, eq=False)
class Models:
    tracker: Tracker
    parser: Callable[[Tensor], Tensor]
    cover: Callable[[Tensor], Tensor]
    head: Head


def find_faces(picture: Tensor, selection: Choice, models: Models, name: str = "image") -> Detection:
    """`name` says which input this is, in errors."""
    if not (faces := track(picture[:3], models.tracker)):
        raise no_face(name)
    numbers = selection.choose([selection.score(picture, face) for face in faces], name)
    chosen = (replace(snapped(picture, faces[number]), place=place) for place, number in enumerate(numbers))
    return Detection(picture, tuple(chosen), tuple(faces), name=name)


def estimate(found: Detection, models: Models, estimator: Estimator | None = None) -> Portrait:
    """With an `estimator`, head and light are its own, and each subject keeps its FLAME."""
    subjects = tuple(_subject(found, face, models, estimator) for face in found.faces)
    return Portrait(found.picture, subjects, found.terms)


def usable(found: Detection, models: Models, estimator: Estimator | None = None) -> Portrait:
    """As `estimate`, without the faces that cannot be drawn on."""

    def problem(subject: Subject) -> NoFaceError | None:
        if found.terms.protect is None and subject.bare() < BARE:
            return NoFaceError(
                f"A face in the {found.name} shows no skin: it is a cartoon, a thing, or wholly covered. "
                "Use a photo, or choose another face with `faces`.",
                "a face shows no skin",
            )
        yaw, face = subject.turned, subject.face
        allowed = DOUBT * (1.5 if face.track else 1)  # a clip should not flicker between edited and not
        if yaw < TURNED or (yaw < PROFILE and doubt(found.picture[:3], face, models.tracker) < allowed):
            return None
        return NoFaceError(
            f"A face in the {found.name} is seen too far from the side to be tracked, and would come out "
            "distorted. Use a photo in which both eyes show well.",
            "a face is seen too far from the side",
        )

    return estimate(found, models, estimator).keeping(problem)


def _subject(found: Detection, face: Face, models: Models, estimator: Estimator | None) -> Subject:
    picture, landmarks, head = found.picture[:3], face.landmarks, models.head
    neighbours = tuple(other for other in found.everyone if not other.centre.equal(face.centre))
    parts = covered(
        parse(picture, landmarks, models.parser, models.tracker.matte), picture, face, models.cover
    )
    if neighbours:
        parts = parts.behind(their_faces(face, neighbours, parts.frame))
    if found.terms.protect is not None:
        parts = parts.behind(crop(found.terms.protect, parts.frame))
    shape = usual_head(face.track, head).shape if face.track else None
    if estimator is None:
        params, flame = fit_head(landmarks, head, shape=shape), None
        params = replace(params, light=estimate_light(picture, landmarks, parts, head, params))
    else:
        params, flame = from_estimator(picture, landmarks, head, estimator, shape)
    params = replace(params, creases=measure_creases(picture, landmarks, parts, head, params.expression))
    return Subject(face, parts, head, params, params, flame, neighbours)
