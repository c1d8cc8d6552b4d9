"""DisControlFace's Table 1: edit a face to match another, estimate it again, and measure what is left.

Each photo takes one aspect at a time from the next photo in the folder.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.host import Host, reported
from ..faces.choosing import Selection
from ..faces.controls import ASPECTS
from ..faces.deca import Estimator
from ..faces.estimate import Models, estimate, find_faces
from ..faces.head import rotation
from ..faces.recognition import Recogniser
from ..media.pictures import read_picture, to_tensor
from . import Maker, judge
from .sheets import pictures_in
from .tables import markdown

EYE_SPAN = 90  # millimetres, a typical adult's: the built-in head has no size of its own
ERRORS = {
    **{aspect: f"{aspect.capitalize()} error, mm" for aspect in ("pose", "expression", "shape")},
    "light": "Light error, harmonics",
    "turn": "Yaw and pitch error, degrees",
}
IDENTITY = (("Identity distance, dlib", 0), ("Identity similarity, ArcFace", 1))  # and what no edit scores


@dataclass(frozen=True, eq=False)
class Meter:
    """Estimates a picture's largest face. With an estimator, that is the paper's DECA re-inference."""

    models: Models
    estimator: Estimator | None = None
    recogniser: Recogniser | None = None

    def identity(self, first: Image.Image, second: Image.Image) -> float:
        if not self.recogniser:
            return identity_distance(first, second)
        found = (find_faces(to_tensor(photo), Selection(), self.models) for photo in (first, second))
        return float(
            torch.dot(*(self.recogniser.embed(each.picture, each.faces[0].landmarks) for each in found))
        )

    @torch.inference_mode()
    def __call__(self, photo: Image.Image) -> dict[str, Tensor]:
        """Points in millimetres that show each aspect on its own, the light, and yaw and pitch in degrees."""
        found = find_faces(to_tensor(photo), Selection(), self.models)
        if self.estimator:
            return _flame(self.estimator, found.picture, found.faces[0].landmarks)
        head, points = estimate(found, self.models).main.fitted, self.models.head.landmarks
        return {
            "pose": EYE_SPAN * points.mean @ rotation(head.angles).T,
            "expression": EYE_SPAN * points(0 * head.shape, head.expression),
            "shape": EYE_SPAN * points(head.shape, 0 * head.expression),
            "light": head.light.flatten()[:, None],
            "turn": head.angles[None, :2].rad2deg(),
        }


def _flame(estimator: Estimator, picture: Tensor, landmarks: Tensor) -> dict[str, Tensor]:
    codes, vertices = estimator.codes(picture, landmarks), estimator.flame.vertices
    shape, expression, (head, jaw) = codes.shape, codes.expression, codes.pose.split(3)
    return {
        "pose": 1000 * vertices(0 * shape, 0 * expression, F.pad(head, (0, 3))),
        "expression": 1000 * vertices(0 * shape, expression, F.pad(jaw, (3, 0))),
        "shape": 1000 * vertices(shape, 0 * expression, 0 * codes.pose),
        "light": codes.light.flatten()[:, None],
        "turn": head[None, :2].rad2deg(),
    }


def rmse(points: Tensor, wanted: Tensor) -> float:
    return float((points - wanted).square().sum(-1).mean().sqrt())


def identity_distance(first: Image.Image, second: Image.Image) -> float:
    return float(np.linalg.norm(judge.read(first).identity - judge.read(second).identity))


@dataclass(frozen=True)
class Finding:
    """Means over the edits whose result could be read."""

    measure: str
    unedited: float | None  # what doing nothing scores
    edited: float | None
    read: int
    tried: int


def measure(
    folder: Path,
    meter: Meter,
    edit: Maker,
    host: Host,
    people: int | None = None,
    only: Sequence[str] | None = None,
) -> list[Finding]:
    if not meter.recogniser:
        judge.require("dlib")
    faces = readable(folder, meter, people)
    jobs = [
        (aspect, *pair)
        for aspect in only or ASPECTS
        for pair in zip(faces, faces[1:] + faces[:1], strict=True)
    ]
    scores: dict[str, list[tuple[float, float] | None]] = defaultdict(list)
    for aspect, (path, own), (like, wanted) in reported(jobs, host):
        photo = read_picture(path)
        result = edit(photo, like=like, take=[aspect])
        got = _unless_lost(meter, result)
        for key in (aspect, "turn") if aspect == "pose" else (aspect,):
            scores[ERRORS[key]].append(got and (rmse(own[key], wanted[key]), rmse(got[key], wanted[key])))
        if aspect != "shape":  # another shape is another person
            name, perfect = IDENTITY[bool(meter.recogniser)]
            kept = _unless_lost(meter.identity, photo, result)
            scores[name].append(None if kept is None else (perfect, kept))
    return [_finding(name, values) for name, values in sorted(scores.items())]


def readable(
    folder: Path, meter: Callable[[Image.Image], dict[str, Tensor]], people: int | None
) -> list[tuple[Path, dict[str, Tensor]]]:
    faces: list[tuple[Path, dict[str, Tensor]]] = []
    for path in pictures_in(folder):
        if len(faces) != people and (seen := _unless_lost(lambda file: meter(read_picture(file)), path)):
            faces.append((path, seen))
    if len(faces) < 2:
        raise FacewrightError(f"'{folder}' gave {len(faces)} faces. Measure two or more portraits.")
    return faces


def _unless_lost(read: Callable[..., Any], *pictures: Image.Image | Path) -> Any:
    """One bad picture does not end a long run."""
    try:
        return read(*pictures)
    except FacewrightError:
        return None


def _finding(name: str, values: Sequence[tuple[float, float] | None]) -> Finding:
    read = [value for value in values if value]
    unedited, edited = np.mean(read, 0).tolist() if read else (None, None)
    return Finding(name, unedited, edited, len(read), len(values))


def table(findings: Sequence[Finding]) -> str:
    rows = [
        (
            each.measure,
            *("" if v is None else f"{v:.3g}" for v in (each.unedited, each.edited)),
            f"{each.read} of {each.tried}",
        )
        for each in findings
    ]
    return markdown(("Measure", "Unedited", "Edited", "Faces found"), rows)
