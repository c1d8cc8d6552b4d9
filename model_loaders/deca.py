"""DECA's and EMOCA's checkpoints, told apart by their keys."""

import re
from pathlib import Path

from ..core.errors import FacewrightError
from ..faces.deca import Estimator
from ..networks.deca import COARSE, DETAIL, Deca, DecaConfig, DetailDecoder, Encoder
from .catalogue import CATALOGUE
from .checkpoints import Checkpoint, build, read_checkpoint
from .flame import carried_flame, carried_marks, carried_uv_space, load_flame, load_marks, load_uv_space

EMOCA = "deca."  # what its keys start with
FIRST = "encoder.conv1.weight"  # of every encoder


def load_estimator(path: Path, flame: Path | None = None) -> Estimator:
    """`path` is deca_model.tar, an EMOCA checkpoint, or the folder of either.

    Geometry that the checkpoint does not carry comes from `flame` (by default the generic_model.pkl beside
    `path`), and from DECA's data files beside either.
    """
    home = path if path.is_dir() else path.parent
    file = read_checkpoint(_checkpoint_in(path) if path.is_dir() else path)
    prefix = next((prefix for prefix in ("", EMOCA) if f"{prefix}E_flame.{FIRST}" in file.tensors), None)
    if prefix is None:
        raise FacewrightError(
            f"'{file.path}' is another kind of model: it has neither DECA's keys nor EMOCA's. "
            "Choose deca_model.tar or an EMOCA checkpoint."
        )
    flame = flame or home / CATALOGUE["flame"].file
    folders = (flame.parent, home)
    if "deca.flame.v_template" in file.tensors:
        model = carried_flame(file)
        uv, marks = carried_uv_space(file, model), carried_marks(file, model)
    else:
        model = load_flame(flame)
        uv, marks = load_uv_space(folders, model, blended=prefix != EMOCA), None
    return Estimator(f"'{path}'", _network(file, prefix), model, uv, marks or load_marks(folders, model))


def _checkpoint_in(folder: Path) -> Path:
    """Of EMOCA's checkpoints, the one with the lowest loss, which ends its name."""
    if deca := CATALOGUE["deca"].find([folder]):
        return deca
    if found := sorted((folder / "detail" / "checkpoints").rglob("*.ckpt")):
        return min(found, key=_loss)
    raise FacewrightError(
        f"'{folder}' holds neither deca_model.tar nor a checkpoint under detail/checkpoints. "
        f"For EMOCA: {CATALOGUE['emoca'].instructions(folder.parent)}"
    )


def _loss(path: Path) -> float:
    number = re.search(r"=(\d+(\.\d+)?)$", path.stem)
    return float(number[1] if number else "inf")


def _network(file: Checkpoint, prefix: str) -> Deca:
    config = DecaConfig()

    def encoder(name: str, outputs: int) -> Encoder:
        return build(lambda: Encoder(config, outputs), file, f"{prefix}{name}.")

    emoca = any(key.startswith(f"{prefix}E_expression.") for key in file.tensors)
    expression = encoder("E_expression", COARSE["expression"]) if emoca else None
    decoder = build(lambda: DetailDecoder(config), file, f"{prefix}D_detail.")
    return Deca(
        encoder("E_flame", sum(COARSE.values())), encoder("E_detail", DETAIL), decoder, expression
    ).eval()
