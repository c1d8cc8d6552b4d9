"""FLAME 2020 and its UV space: from FLAME's own file and DECA's data files, or from EMOCA's buffers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..core.errors import FacewrightError
from ..faces.displacement import SIDE, UVSpace
from ..faces.flame import PARENTS, Flame, Pins
from .catalogue import CATALOGUE
from .checkpoints import Checkpoint, damaged, first_bytes
from .pickles import read_pickle

SHAPES, EXPRESSIONS = 100, 50  # the components that DECA and EMOCA use
FIRST_EXPRESSION, COMPONENTS = 300, 400  # in FLAME's own file
LANDMARKS = "landmark_embedding.npy"


def load_flame(path: Path) -> Flame:
    """From generic_model.pkl. Other releases have the same layout, so not all of them can be refused."""
    if not path.is_file():
        raise FacewrightError(
            f"FLAME 2020 is not at '{path}'. {CATALOGUE['flame'].instructions(path.parent)}"
        )
    if "2023" in path.name:
        raise _wrong_flame(path, "is FLAME 2023, by its name")
    file = read_pickle(path)
    if "supr_expression_metadata" in {*file.tensors, *file.metadata}:
        raise _wrong_flame(path, "is FLAME 2023 Open")
    if "v_template" not in file.tensors:
        raise _wrong_flame(path, "is not a FLAME model")
    count = _length(file, "v_template")
    if (components := _length(file, "shapedirs", -1)) != COMPONENTS:
        raise _wrong_flame(path, f"has {components} shape and expression components, not {COMPONENTS}")
    _check_joints(file, file.tensor("kintree_table", (2, 5), torch.int64)[0])
    bases = file.tensor("shapedirs", (count, 3, COMPONENTS)).movedim(-1, 0)
    return Flame(
        file.tensor("v_template", (count, 3)),
        bases[:SHAPES].contiguous(),
        bases[FIRST_EXPRESSION : FIRST_EXPRESSION + EXPRESSIONS].contiguous(),
        file.tensor("posedirs", (count, 3, 36)).movedim(-1, 0).contiguous(),
        file.tensor("J_regressor", (5, count)),
        file.tensor("weights", (count, 5)),
        _indices(file, "f", (_length(file, "f"), 3), count),
    )


def load_uv_space(folders: Sequence[Path], flame: Flame, blended: bool) -> UVSpace:
    """From DECA's data files, each in the first of `folders` that has it."""
    obj = _read_obj(_required("head_template.obj", folders))
    uvs, size = obj.tensor("vt", (_length(obj, "vt"), 2)), flame.triangles.shape
    return UVSpace(
        _indices(obj, "f", size, len(flame.template)),
        _indices(obj, "ft", size, len(uvs)),
        uvs,
        _read_map(_required("uv_face_eye_mask.png", folders))[None],
        _read_map(_required("fixed_displacement_256.npy", folders)),
        blended,
    )


def load_marks(folders: Sequence[Path], flame: Flame) -> Pins | None:
    """FLAME's 68 landmarks, if one of `folders` has them."""
    path = _companion(LANDMARKS, folders)
    return None if path is None else _marks(read_pickle(path), "", flame)


def carried_flame(file: Checkpoint) -> Flame:
    count = _length(file, "deca.flame.v_template")
    _check_joints(file, file.tensor("deca.flame.parents", (5,), torch.int64))
    bases = file.tensor("deca.flame.shapedirs", (count, 3, SHAPES + EXPRESSIONS)).movedim(-1, 0).contiguous()
    return Flame(
        file.tensor("deca.flame.v_template", (count, 3)),
        bases[:SHAPES],
        bases[SHAPES:],
        file.tensor("deca.flame.posedirs", (36, 3 * count)).unflatten(1, (count, 3)),
        file.tensor("deca.flame.J_regressor", (5, count)),
        file.tensor("deca.flame.lbs_weights", (count, 5)),
        _indices(file, "deca.flame.faces_tensor", (_length(file, "deca.flame.faces_tensor"), 3), count),
    )


def carried_uv_space(file: Checkpoint, flame: Flame) -> UVSpace:
    count, size = _length(file, "deca.render.raw_uvcoords", -2), (1, *flame.triangles.shape)
    return UVSpace(
        _indices(file, "deca.render.faces", size, len(flame.template))[0],
        _indices(file, "deca.render.uvfaces", size, count)[0],
        file.tensor("deca.render.raw_uvcoords", (1, count, 2))[0],
        file.tensor("deca.uv_face_eye_mask", (1, 1, SIDE, SIDE))[0],
        file.tensor("deca.fixed_uv_dis", (SIDE, SIDE)),
        blended=False,
    )


def carried_marks(file: Checkpoint, flame: Flame) -> Pins | None:
    return _marks(file, "deca.flame.", flame) if "deca.flame.full_lmk_faces_idx" in file.tensors else None


def _marks(file: Checkpoint, prefix: str, flame: Flame) -> Pins:
    triangles = _indices(file, f"{prefix}full_lmk_faces_idx", (1, 68), len(flame.triangles))[0]
    return Pins(flame.triangles[triangles], file.tensor(f"{prefix}full_lmk_bary_coords", (1, 68, 3))[0])


def _wrong_flame(path: Path, cause: str) -> FacewrightError:
    return FacewrightError(
        f"'{path}' {cause}, and only FLAME 2020 fits DECA and EMOCA. "
        + CATALOGUE["flame"].instructions(path.parent)
    )


def _length(file: Checkpoint, key: str, axis: int = 0) -> int:
    if key not in file.tensors or file.tensors[key].ndim < 2 or not file.tensors[key].numel():
        raise file.misfit(f"it lacks the array {key}")
    return file.tensors[key].shape[axis]


def _indices(file: Checkpoint, key: str, shape: Sequence[int], count: int) -> Tensor:
    indices = file.tensor(key, shape, torch.int64)
    if indices.min() < 0 or indices.max() >= count:
        raise file.misfit(f"{key} points outside the mesh")
    return indices


def _check_joints(file: Checkpoint, parents: Tensor) -> None:
    if tuple(parents[1:].tolist()) != PARENTS:
        raise file.misfit("its joints are not FLAME's")


def _companion(name: str, folders: Sequence[Path]) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def _required(name: str, folders: Sequence[Path]) -> Path:
    if (path := _companion(name, folders)) is None:
        raise FacewrightError(
            f"{name} is missing. Copy it from the data folder of https://github.com/yfeng95/DECA "
            f"into '{folders[0]}'."
        )
    first_bytes(path)
    return path


def _read_obj(path: Path) -> Checkpoint:
    """The UVs as "vt", and the triangles on the vertices and on the UVs as "f" and "ft", counted from 0."""
    try:
        rows = [line.split() for line in path.read_text("latin1").splitlines()]
        uvs = torch.tensor([[float(value) for value in row[1:3]] for row in rows if row[:1] == ["vt"]])
        faces = [[corner.split("/")[:2] for corner in row[1:]] for row in rows if row[:1] == ["f"]]
        corners = torch.tensor([[[int(v) - 1, int(vt) - 1] for v, vt in face] for face in faces])
        return Checkpoint(path, {"vt": uvs, "f": corners[:, :, 0], "ft": corners[:, :, 1]}, {})
    except (ValueError, IndexError) as error:
        raise damaged(path) from error


def _read_map(path: Path) -> Tensor:
    """`[SIDE, SIDE]`, from a plain array or a picture's first channel."""
    try:
        if path.suffix == ".npy":
            values = np.load(path, allow_pickle=False).astype(np.float32)
        else:
            with Image.open(path) as picture:
                values = np.asarray(picture.convert("RGB"))[..., 0] / 255
    except (OSError, ValueError, EOFError) as error:
        raise damaged(path) from error
    return Checkpoint(path, {"the map": torch.from_numpy(values)}, {}).tensor("the map", (SIDE, SIDE))
