"""A source face in a file: a picture of the head, its landmarks and its shape."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ..core.errors import FacewrightError
from ..core.files import unclaimed
from ..faces.estimate import Models, estimate
from ..faces.landmarks import MESH_POINTS, eye_span
from ..faces.portrait import Detection, Portrait
from ..faces.tracker import Face
from ..model_loaders.formats import holds, read_kind, save
from ..renderers.frames import Box, Frame, crop

SUFFIX, FIELDS = ".safetensors", ("shape", "residual", "expression", "angles")
MARGIN, MAX_SPAN = 0.8, 512  # eye spans kept around the face, and pixels to one


def is_saved(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == SUFFIX


def save_face(portrait: Portrait, path: Path) -> Path:
    """Where it went: another face of that name is kept, and this one takes a number."""
    if not is_saved(path):
        raise FacewrightError(f"The face is to be '{path}'. Name a file that ends in {SUFFIX}.")
    subject = portrait.main
    landmarks, span = subject.face.landmarks, subject.fitted.scale
    frame = Frame.covering(
        Box.around(landmarks[:, :2], portrait.picture, MARGIN * span), max(span / MAX_SPAN, 1)
    )
    tensors = {
        "picture": (255 * crop(portrait.picture[:3], frame)).round().clamp(0, 255),
        "landmarks": torch.cat([frame.from_picture(landmarks[:, :2]), landmarks[:, 2:] / frame.step], 1),
        **{name: getattr(subject.edited, name) for name in FIELDS},
    }
    path = unclaimed(path, lambda taken: holds(taken, "face", tensors, {}))
    save("face", tensors | {"picture": tensors["picture"].byte()}, {}, path, half=False)
    return path


def load_face(path: Path, models: Models) -> Portrait:
    checkpoint = read_kind(path, "face")
    size = checkpoint.tensors.get("picture", torch.empty(0, 0)).shape[-2:]
    picture = checkpoint.tensor("picture", [3, *size]) / 255
    landmarks = checkpoint.tensor("landmarks", [MESH_POINTS + 10, 3])
    if not 8 < eye_span(landmarks) < 2 * MAX_SPAN or landmarks.abs().max() > 2 * max(size):
        raise checkpoint.misfit("its landmarks are not those of a face in its picture")
    portrait = estimate(Detection(picture, (Face(landmarks, 1.0),)), models)
    own = portrait.main.fitted
    kept: dict[str, Any] = {name: checkpoint.tensor(name, list(getattr(own, name).shape)) for name in FIELDS}
    return portrait.edit(lambda _: replace(own, **kept))
