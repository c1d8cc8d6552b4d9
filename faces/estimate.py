"""The first two stages: finding faces, and estimating each one's head and light."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor

from ..core.errors import FacewrightError, NoFaceError
from .controls import Selection
from .conversion import from_estimator
from .creases import measure_creases
from .deca import Estimator
from .fit import fit_head
from .head import Head
from .light import estimate_light
from .lips import snap_lips
from .parsing import parse
from .portrait import Detection, Portrait, Subject
from .search import track
from .tracker import Face, Tracker

Choice = Selection | Callable[[Tensor, list[Face], str], list[Face]]  # from a picture, its faces and its name


@dataclass(frozen=True, eq=False)
class Models:
    tracker: Tracker
    parser: Callable[[Tensor], Tensor]
    head: Head


def find_faces(picture: Tensor, selection: Choice, models: Models, name: str = "image") -> Detection:
    """`name` says which input this is, in errors."""
    return detection(picture, track(picture[:3], models.tracker), selection, name)


def detection(picture: Tensor, faces: list[Face], selection: Choice, name: str) -> Detection:
    if not faces:
        raise NoFaceError(
            f"No face was found in the {name}. Use a photo that shows a face from the front or at an angle, "
            "with at least 40 pixels across it."
        )
    chosen = (
        _choose(faces, selection, name)
        if isinstance(selection, Selection)
        else selection(picture, faces, name)
    )
    return Detection(
        picture,
        tuple(replace(f, landmarks=snap_lips(picture[:3], f.landmarks)) for f in chosen),
        tuple(faces),
    )


def _choose(faces: list[Face], selection: Selection, name: str) -> list[Face]:
    indices = selection.indices()
    if indices is None:
        return faces if selection.faces == "all" else [max(faces, key=lambda face: face.radius)]
    if max(indices) >= len(faces):
        raise FacewrightError(
            f"faces asks for number {max(indices)}, but the {name} has {len(faces)}. "
            f"Give numbers from 0 to {len(faces) - 1}, counted left to right."
        )
    return [faces[index] for index in indices]


def estimate(found: Detection, models: Models, estimator: Estimator | None = None) -> Portrait:
    """With an `estimator`, head and light are its own, and each subject keeps its FLAME."""
    return Portrait(
        found.picture,
        tuple(_subject(found.picture[:3], f, models, estimator) for f in found.faces),
    )


def _subject(picture: Tensor, face: Face, models: Models, estimator: Estimator | None) -> Subject:
    parts = parse(picture, face.landmarks, models.parser, models.tracker.matte)
    if estimator is None:
        params, flame = fit_head(face.landmarks, models.head), None
        params = replace(params, light=estimate_light(picture, face.landmarks, parts, models.head, params))
    else:
        params, flame = from_estimator(picture, face.landmarks, models.head, estimator)
    creases = measure_creases(picture, face.landmarks, parts, models.head, params.expression)
    params = replace(params, creases=creases)
    return Subject(face, parts, models.head, params, params, flame)
