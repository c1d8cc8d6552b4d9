"""`facewright.edit` and `facewright.swap`: the stages of the nodes, for scripts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from .core.controls import check_names
from .core.errors import FacewrightError
from .editing.chain import GROUPS, Edit
from .editing.photo import warp_photo
from .faces.controls import Selection
from .faces.estimate import estimate, find_faces
from .faces.portrait import Portrait
from .media.batches import from_batch, numbered, paired
from .media.pictures import read_picture, to_pil, to_tensor, upright
from .model_loaders.assets import load_models
from .model_loaders.folders import default_folders
from .swapping.identity import Identity, transfer_identity

ENGINES = ("photo",)
Still = Image.Image | str | os.PathLike[str] | Tensor
Pictures = Still | Sequence[Still]
Folder = str | os.PathLike[str] | None


def edit(
    image: Pictures,
    *,
    like: Pictures | None = None,
    faces: str | Sequence[int] = "largest",
    engine: str = "photo",
    models: Folder = None,
    **controls: Any,
) -> Any:
    """Change the pose, expression, light or shape of the faces in `image`.

    `image` is a PIL image, a path (which gives a PIL image), a `[B, H, W, C]` or `[H, W, C]` tensor in 0..1,
    or a list of these; the result is of the same kind. `controls` are those of docs/controls.md, such as
    `yaw=15` or `smile=0.6`. `take=["expression"]` copies from the face in `like`. `models` is the folder
    for the face tracker.
    """
    check_names([engine], ENGINES, "engine")
    check_names(controls, chain.from_iterable(group.declared() for group in GROUPS), "control")
    if like is None and "take" in controls:
        raise FacewrightError("`take` needs a face to take from. Give a picture as `like`.")
    asked, selection, stills = Edit.pick(controls), Selection(faces), _stills(image, "image")
    references = [None] if like is None else _portraits(like, "reference picture (like)", models)
    return _like(
        image,
        [
            still.returned(warp_photo(asked.apply(still.portrait(selection, models), reference)).picture)
            for still, reference in paired(stills, references, "image", "reference picture (like)")
        ],
    )


def swap(
    source: Pictures,
    target: Pictures,
    mode: str = "full",
    *,
    structure: float = 1.0,
    texture: float = 1.0,
    faces: str | Sequence[int] = "largest",
    engine: str = "photo",
    models: Folder = None,
) -> Any:
    """Give the chosen `faces` of `target` the identity of the largest face in `source`.

    `mode` is "full", "structure", "texture" or "self". The result is of the same kind as `target`.
    """
    check_names([engine], ENGINES, "engine")
    asked, selection, stills = Identity(mode, structure, texture), Selection(faces), _stills(target, "target")
    return _like(
        target,
        [
            still.returned(warp_photo(transfer_identity(donor, still.portrait(selection, models), asked)).picture)
            for still, donor in paired(stills, _portraits(source, "source", models), "target", "source")
        ],
    )


@dataclass(frozen=True, eq=False)
class _Still:
    """One picture as it was given: a PIL image, or an `[H, W, C]` tensor."""

    given: Image.Image | Tensor
    name: str

    def portrait(self, selection: Selection, folder: Folder) -> Portrait:
        given = self.given
        picture = from_batch(given[None], self.name)[0] if isinstance(given, Tensor) else to_tensor(given)
        models = load_models(default_folders() if folder is None else (Path(folder).expanduser(),))
        return estimate(find_faces(picture, selection, models, self.name), models)

    def returned(self, picture: Tensor) -> Image.Image | Tensor:
        if isinstance(self.given, Tensor):
            return picture[: self.given.shape[-1]].permute(1, 2, 0).to(self.given).contiguous()
        return to_pil(picture, self.given)


def _stills(pictures: Pictures, name: str) -> list[_Still]:
    items = list(pictures) if isinstance(pictures, list | tuple) else [pictures]
    stills: list[_Still] = []
    for index, item in enumerate(items):
        label = numbered(name, index, len(items))
        if isinstance(item, Tensor):
            batch = item if item.ndim == 4 else item[None]
            stills += [_Still(each, numbered(label, i, len(batch))) for i, each in enumerate(batch)]
        elif isinstance(item, Image.Image):
            stills.append(_Still(upright(item, label), label))
        elif isinstance(item, str | os.PathLike):
            stills.append(_Still(read_picture(item, label), f"{label} '{item}'"))
        else:
            raise FacewrightError(f"The {label} is a {type(item).__name__}. Give a PIL image, a path or a tensor.")
    if not stills:
        raise FacewrightError(f"The {name} is empty. Give at least one picture.")
    return stills


def _portraits(pictures: Pictures, name: str, folder: Folder) -> list[Portrait]:
    return [still.portrait(Selection(), folder) for still in _stills(pictures, name)]


def _like(given: Pictures, results: list[Any]) -> Any:
    """The results in the form that `given` came in. One picture edited after several gives a list or a batch."""
    if isinstance(given, Tensor):
        return torch.stack(results) if given.ndim == 4 or len(results) > 1 else results[0]
    if not isinstance(given, list | tuple):
        return results if len(results) > 1 else results[0]
    if len(given) != len(results):
        return results
    return [_like(item, [result]) for item, result in zip(given, results, strict=True)]
