"""`facewright.edit` and `facewright.swap`: the stages of the nodes, for scripts."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import edit_engines, swap_engines
from .core.host import Host
from .core.streams import Stream
from .edit_engines import EDITING
from .editing.presets import write_preset
from .faces.choosing import Selection
from .finder import Finder, Loader
from .media.stills import Pictures, in_form_of
from .model_loaders.assets import load_models
from .model_loaders.library import Library
from .model_loaders.tracker import Folder, tracker_folders
from .pipeline import Result, returned, sources
from .swapping import saved
from .swapping.identity import Identity
from .swapping.merging import Sourcing


def edit(
    image: Pictures,
    *,
    like: Pictures | None = None,
    faces: str | Sequence[int] = Selection.faces,
    engine: str = EDITING[0],
    models: Folder = None,
    **controls: Any,
) -> Any:
    """Change the pose, expression, light or shape of the faces in `image`.

    `image` is a PIL image, a path (which gives a PIL image), a `[B, H, W, C]` or `[H, W, C]` tensor in 0..1,
    or a list of these; the result is of the same kind. `controls` are those of docs/controls.md, such as
    `yaw=15` or `smile=0.6`. `take=["expression"]` copies from the face in `like`. `models` is the folder
    for the face tracker and other weights. `person`, a picture of someone, chooses their face in place of
    `faces`. Nothing changes under the mask `protect`.

    A list or a batch may be a clip (`sequence`), and a control may then have one value for each frame.
    Frames without a usable face come back unchanged, with a `FacewrightWarning` that names them.

    With `engine="diffusion"`, `appearance` is a picture of someone whose looks the face takes, and `inpaint`
    a mask of what to paint anew.
    """
    values, library = {"faces": faces, **controls}, Library(tracker_folders(models), Host())
    return _run(image, edit_engines.results(image, like, engine, values, _loader(models), library))


def swap(
    source: Pictures,
    target: Pictures,
    mode: str = Identity.mode,
    *,
    structure: float = Identity.structure,
    texture: float = Identity.texture,
    faces: str | Sequence[int] = Selection.faces,
    engine: str = swap_engines.SWAPPING[0],
    models: Folder = None,
    **controls: Any,
) -> Any:
    """Give the chosen `faces` of `target` the identity of the largest face in `source`.

    `mode` is "full", "structure", "texture" or "self". The result is of the same kind as `target`.
    `source` may be a file from `save_face`, and `pairing` says what several sources mean.
    `controls` are those of docs/controls.md, such as the weights of `engine="latent"`.
    """
    values = {"mode": mode, "structure": structure, "texture": texture, "faces": faces, **controls}
    library = Library(tracker_folders(models), Host())
    return _run(target, swap_engines.results(source, target, engine, values, _loader(models), library))


def save_preset(path: str | os.PathLike[str], **controls: Any) -> Path:
    """Write controls of pose, expression, light and shape to a .json file, for `edit`'s `preset`.

    Returns where it went: a name that another preset has gets a number.
    """
    return write_preset(controls, Path(path))


def save_face(photos: Pictures, path: str | os.PathLike[str], *, models: Folder = None) -> Path:
    """Merge photos of one person into a .safetensors file, to give to `swap` as its source.

    Returns where it went: a name that another face has gets a number.
    """
    ((face,),) = sources(photos, Sourcing("merge"), Finder(_loader(models), Host()))
    return saved.save_face(face, Path(path))


def _loader(folder: Folder) -> Loader:
    return lambda: load_models(tracker_folders(folder))


def _run(given: Pictures, results: Stream[Result]) -> Any:
    return in_form_of(given, returned(results, Host()), len(results))
