"""The first two stages: finding faces, and estimating each one's head and light."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor

from ..core.errors import FacewrightError, NoFaceError
from .controls import Selection
from .creases import measure_creases
from .fit import fit_head
from .head import Head
from .light import estimate_light
from .lips import snap_lips
from .parsing import parse
from .portrait import Detection, Portrait, Subject
from .tracker import Face, Tracker, track


@dataclass(frozen=True, eq=False)
class Models:
    tracker: Tracker
    parser: Callable[[Tensor], Tensor]
    head: Head


def find_faces(picture: Tensor, selection: Selection, models: Models, name: str = "image") -> Detection:
    """`name` says which input this is, in errors."""
    faces = track(picture[:3], models.tracker)
    if not faces:
        raise NoFaceError(
            f"No face was found in the {name}. Use a photo that shows a face from the front or at an angle, "
            "and crop closer if the face is small."
        )
    chosen = _choose(faces, selection, name)
    return Detection(
        picture, tuple(replace(f, landmarks=snap_lips(picture[:3], f.landmarks)) for f in chosen)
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


def estimate(detection: Detection, models: Models) -> Portrait:
    return Portrait(
        detection.picture, tuple(_subject(detection.picture[:3], f, models) for f in detection.faces)
    )


def _subject(picture: Tensor, face: Face, models: Models) -> Subject:
    parts = parse(picture, face.landmarks, models.parser, models.tracker.matte)
    params = fit_head(face.landmarks, models.head)
    light = estimate_light(picture, face.landmarks, parts, models.head, params)
    creases = measure_creases(picture, face.landmarks, parts, models.head, params.expression)
    params = replace(params, light=light, creases=creases)
    return Subject(face, parts, models.head, params, params)
