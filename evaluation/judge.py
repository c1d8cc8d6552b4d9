"""An independent judge: dlib's detector, 68 landmarks and recogniser, none of which the engine uses."""

import hashlib
import importlib.util
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..core import extras
from ..core.errors import NoFaceError
from ..media.pictures import to_pil, to_tensor

EXTRA = "evaluate", "Evaluation"
SAME_PERSON = 0.6  # dlib's own threshold on the distance between identities
SEARCH_SIDES = (270, 540, 1080)  # the detector needs 80 px of face, so a portrait stops at the first


@dataclass(frozen=True, eq=False)
class Reading:
    """A picture's largest face, as the judge sees it."""

    pixels: np.ndarray  # [H, W, 3] uint8
    landmarks: np.ndarray  # [68, 2] pixel indices, (x, y)
    chip: np.ndarray  # the aligned face that the recogniser reads
    memory: Path | None

    @cached_property
    def identity(self) -> np.ndarray:
        """128 numbers. They cost ten times the rest, so they are computed only when asked for."""
        file = self.memory and self.memory / f"{hashlib.sha256(self.chip.tobytes()).hexdigest()}.npy"
        if file and file.exists():
            return np.load(file)
        identity = np.array(_recogniser().compute_face_descriptor(self.chip))
        if file:
            with suppress(OSError):  # a read-only home only makes the next run slower
                file.parent.mkdir(parents=True, exist_ok=True)
                partial = file.with_stem(uuid.uuid4().hex)
                np.save(partial, identity)
                partial.replace(file)
        return identity


def read(picture: Image.Image, name: str = "the picture", memory: Path | None = None) -> Reading:
    """Judge a picture. `memory` is a folder that keeps its identity between runs."""
    picture = picture if picture.mode == "RGB" else to_pil(to_tensor(picture)[:3])
    pixels = np.array(picture)
    shape = _predictor()(pixels, _find(picture, name))
    landmarks = np.array([(point.x, point.y) for point in shape.parts()], float)
    return Reading(pixels, landmarks, require("dlib").get_face_chip(pixels, shape), memory)


def _find(picture: Image.Image, name: str) -> Any:
    for side in SEARCH_SIDES:
        zoom = side / max(picture.size)
        size = max(round(picture.width * zoom), 1), max(round(picture.height * zoom), 1)
        if boxes := _detector()(np.array(picture.resize(size, Image.Resampling.BILINEAR))):
            return require("dlib").scale_rect(max(boxes, key=lambda box: box.area()), 1 / zoom)
    raise NoFaceError(f"dlib finds no face in {name}. Use a portrait that faces the camera.")


def require(module: str) -> Any:
    return extras.require(module, *EXTRA)


def _model_file(name: str) -> str:
    # Importing this package needs pkg_resources, which setuptools no longer ships.
    spec = importlib.util.find_spec("face_recognition_models")
    if spec is None or spec.origin is None:
        raise extras.missing("face_recognition_models", *EXTRA)
    return str(Path(spec.origin).with_name("models") / name)


@cache
def _detector() -> Any:
    return require("dlib").get_frontal_face_detector()


@cache
def _predictor() -> Any:
    return require("dlib").shape_predictor(_model_file("shape_predictor_68_face_landmarks.dat"))


@cache
def _recogniser() -> Any:
    return require("dlib").face_recognition_model_v1(_model_file("dlib_face_recognition_resnet_model_v1.dat"))
