"""Our safetensors formats and the notes in their headers, and telling each kind of file from the others."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.files import replacing
from .checkpoints import Checkpoint, read_checkpoint

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Config = TypeVar("Config", bound="DataclassInstance")

VERSION = "1"
LONGEST_NOTE = 4096
OURS = {
    f"facewright-{kind}": kind
    for kind in (
        *("backbone", "control", "attributes", "training"),
        *("e4e", "recogniser", "unsup3d", "mappers", "identity", "regressor", "face"),
    )
}
OFFICIAL = {  # a key and its shape, which tell the kind
    ("classifier.weight", (40, 512)): "attributes",
    ("conds_std", (512,)): "statistics",
    ("ema_model.time_embed.time_embed.0.weight", (512, 128)): "backbone",
    ("E_flame.encoder.conv1.weight", (64, 3, 7, 7)): "estimator",
    ("deca.E_flame.encoder.conv1.weight", (64, 3, 7, 7)): "estimator",
    ("output_layer.3.weight", (512, 25088)): "recogniser",
    ("encoder.latlayer1.weight", (512, 256, 1, 1)): "e4e",
    ("netD.network.11.weight", (256, 512, 4, 4)): "unsup3d",
    ("ffm.convblk.conv.weight", (256, 256, 1, 1)): "bisenet",
    ("d.convs.0.0.weight", (128, 3, 1, 1)): "discriminator",
}
KINDS = {  # what each is, and what to do with it
    "backbone": ("a Diff-AE backbone", "Give it to Load Diff-AE, or as `backbone`."),
    "control": ("a Face-ControlNet", "Give it to Load Face-ControlNet, or as `controlnet`."),
    "attributes": ("a set of attribute directions", "Give it to Load Attributes, or as `directions`."),
    "training": ("the state of a training run", "Resume the run, and load the file that it writes."),
    "statistics": ("Diff-AE's table of codes", "Load Attributes finds it beside the classifier."),
    "estimator": ("a DECA or EMOCA model", "Give it to Load EMOCA or DECA, or as `estimator`."),
    "recogniser": ("an ArcFace recogniser", "Give it to Load ArcFace, or as `recogniser`."),
    "e4e": ("an e4e encoder", "Give it to Load e4e, or as `e4e`."),
    "unsup3d": ("an Unsup3D model", "Give it to Load Unsup3D, or as `unsup3d`."),
    "bisenet": ("a BiSeNet face parser", "Give it to Load Face Parser, or as `parser`."),
    "discriminator": (
        "a 256 px StyleGAN2 discriminator",
        "Give it to Load Discriminator, or as `discriminator`.",
    ),
    "regressor": ("a head regressor", "Give it to Load Head Regressor, or as `regressor`."),
    "mappers": ("a set of W+ mappers", "Give it to Load Mappers, or as `mappers`."),
    "identity": ("a saved identity", "Give it to Load Identity."),
    "face": ("a saved face", "Give it to Load Face, or as the source of a swap."),
    None: ("a model that Facewright does not know", "Choose another file."),
}


def kind_of(path: Path) -> str | None:
    """Which of `OURS` a file is, from its header alone."""
    try:
        with safe_open(path, "pt") as file:
            return _our_kind(file.metadata() or {})
    except (OSError, SafetensorError):
        return None


def _our_kind(metadata: Mapping[str, str]) -> str | None:
    return OURS.get(metadata.get("format", ""))


def is_ours(checkpoint: Checkpoint) -> bool:
    return _our_kind(checkpoint.metadata) is not None


def read_kind(path: Path, kind: str) -> Checkpoint:
    """The file, ours or official, if it is of that kind and of a version that is known."""
    checkpoint = read_checkpoint(path)
    held = {(key, tuple(value.shape)) for key, value in checkpoint.tensors.items()}
    official = next((name for mark, name in OFFICIAL.items() if mark in held), None)
    if (found := _our_kind(checkpoint.metadata) or official) != kind:
        what, remedy = KINDS[found]
        raise FacewrightError(f"'{path}' is {what}, not {KINDS[kind][0]}. {remedy}")
    if is_ours(checkpoint) and (version := note(checkpoint, "version")) != VERSION:
        raise FacewrightError(
            f"'{path}' has version {version!r} of its format, and this Facewright reads {VERSION!r}. "
            "Update Facewright."
        )
    return checkpoint


def holds(path: Path, kind: str, tensors: Mapping[str, Tensor], notes: Mapping[str, str]) -> bool:
    """Whether saving those would make the same file."""
    try:
        held = read_kind(path, kind)
    except FacewrightError:
        return False
    same = held.tensors.keys() == tensors.keys() and notes.items() <= held.metadata.items()
    return same and all(value.float().equal(tensors[key]) for key, value in held.tensors.items())


def note(checkpoint: Checkpoint, name: str) -> str:
    text = checkpoint.metadata.get(name, "")
    if not 0 < len(text) <= LONGEST_NOTE:
        raise _malformed(checkpoint, name)
    return text


def parsed_note(checkpoint: Checkpoint, name: str, example: Any) -> Any:
    """A note in JSON, which must have the example's types. A config also checks its own bounds."""
    text = note(checkpoint, name)
    try:
        return _like(json.loads(text), example)
    except FacewrightError as error:
        raise FacewrightError(
            f"'{checkpoint.path}' is refused. {error} Ask its maker for another."
        ) from error
    except (ValueError, RecursionError, OverflowError) as error:
        raise _malformed(checkpoint, name) from error


def parsed_config(checkpoint: Checkpoint, official: Config) -> Config:
    return parsed_note(checkpoint, "config", official) if is_ours(checkpoint) else official


def config_note(network: Any) -> dict[str, str]:
    return {"config": json.dumps(asdict(network.config))}


def _like(value: Any, example: Any) -> Any:
    fields = getattr(example, "__dict__", None)  # of a config
    if fields and isinstance(value, dict) and value.keys() <= fields.keys():
        return replace(example, **{name: _like(item, fields[name]) for name, item in value.items()})
    if isinstance(example, tuple) and isinstance(value, list):
        return tuple(_like(item, example[0]) for item in value)
    if (type(value), type(example)) in {(int, int), (int, float), (float, float), (bool, bool), (str, str)}:
        return type(example)(value)
    raise ValueError(f"{value!r} is not like {example!r}")


def _malformed(checkpoint: Checkpoint, name: str) -> FacewrightError:
    return FacewrightError(
        f"'{checkpoint.path}' has a missing or malformed {name!r} in its header. "
        "Update Facewright, or ask the file's maker for another."
    )


def _halved(value: Tensor) -> Tensor:
    """Unless it would overflow, as a batch norm's variance can."""
    return value.half() if value.half().isfinite().all() else value


def save(kind: str, tensors: Mapping[str, Tensor], notes: Mapping[str, str], path: Path, half: bool) -> None:
    stored = {
        key: (_halved(value) if half else value).detach().cpu().contiguous() for key, value in tensors.items()
    }
    with replacing(path) as partial:
        save_file(stored, partial, {"format": f"facewright-{kind}", "version": VERSION, **notes})
