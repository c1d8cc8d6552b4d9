"""Reading a weights file as named tensors, and filling a network from them strictly."""

import pickle
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor

from ..core.errors import FacewrightError
from ..networks.models import Network
from .old_torch import MAGIC, read_old
from .records import Record, names_code

AGAIN = "Download it again from its source."
DEEPEST, MOST_ENTRIES = 8, 200_000  # a pickle's dictionaries can hold each other without end
# What training leaves beside the weights. Each is read as a `Record`, so none of these is imported.
BOOKKEEPING = (
    "pytorch_lightning.callbacks.model_checkpoint.ModelCheckpoint",
    "pytorch_lightning.callbacks.early_stopping.EarlyStopping",
    "argparse.Namespace",
    "unsup3d.meters.MetricsTrace",
    "omegaconf.base.ContainerMetadata",
    "omegaconf.base.Metadata",
    "omegaconf.dictconfig.DictConfig",
    "omegaconf.listconfig.ListConfig",
    "omegaconf.nodes.AnyNode",
    "collections.defaultdict",  # this and the rest are in OmegaConf's metadata
    "typing.Any",
    "builtins.dict",
    "builtins.int",
    "builtins.list",
)
Entries = Iterator[tuple[str, Any]]


@dataclass(frozen=True, eq=False)
class Checkpoint:
    path: Path
    tensors: Mapping[str, Tensor]  # nested dictionaries give dotted keys, without a leading "state_dict."
    metadata: Mapping[str, str]  # a safetensors header, or the texts among a pickle's training options

    def tensor(self, key: str, shape: Sequence[int], dtype: torch.dtype = torch.float32) -> Tensor:
        """A checked copy, which does not keep the file mapped."""
        if key not in self.tensors:
            raise self.misfit(f"it lacks {key}")
        if (found := list(self.tensors[key].shape)) != list(shape):
            raise self.misfit(f"{key} has the shape {found}, not {list(shape)}")
        value = self.tensors[key].detach().to(dtype, copy=True)
        if not value.isfinite().all():
            raise FacewrightError(
                f"'{self.path}' has values that are not finite in {key}. "
                "Download it again, or use an earlier checkpoint if you trained it."
            )
        return value

    def only(self, *prefixes: str) -> "Checkpoint":
        """Without what training left beside these parts."""
        return replace(self, tensors={key: t for key, t in self.tensors.items() if key.startswith(prefixes)})

    def misfit(self, cause: str) -> FacewrightError:
        return FacewrightError(
            f"'{self.path}' does not fit this model: {cause}. Check that it is the right file and version."
        )


def read_checkpoint(path: Path) -> Checkpoint:
    """A safetensors or torch file. Nothing that it names is run."""
    start = first_bytes(path)
    if path.suffix != ".safetensors":  # that name promises that no pickle is read
        if start.startswith(b"PK\x03\x04"):
            _check_archive(path)
            return _read_torch(path, _zipped)
        if start[2:].startswith(MAGIC):
            return _read_torch(path, _old)
    if start[8:9] != b"{":
        raise FacewrightError(
            f"'{path}' is not a weights file, or has the wrong ending. "
            "Choose a safetensors or PyTorch checkpoint."
        )
    try:
        with safe_open(path, "pt") as file:
            return Checkpoint(path, load_file(path), file.metadata() or {})
    except SafetensorError as error:
        raise damaged(path) from error


def first_bytes(path: Path) -> bytes:
    """The start of a file, unless it is missing or is what a failed download leaves."""
    try:
        with path.open("rb") as file:
            start = file.read(256)
    except OSError as error:
        raise FacewrightError(f"'{path}' cannot be read ({error.strerror}). Check the path.") from error
    if not start:
        raise FacewrightError(f"'{path}' is empty. {AGAIN}")
    if start.startswith(b"version https://git-lfs"):
        raise FacewrightError(
            f"'{path}' is a Git LFS pointer, not the file itself. Run `git lfs pull`, or download the file."
        )
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype", b"<html")):
        raise FacewrightError(
            f"'{path}' is a web page that was saved in the file's place. Download the file in a browser."
        )
    return start


def damaged(path: Path) -> FacewrightError:
    return FacewrightError(f"'{path}' is cut short or damaged. {AGAIN}")


def _check_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.partition("/")[2] for name in archive.namelist()}
    except zipfile.BadZipFile as error:
        raise damaged(path) from error
    if "data.pkl" not in members:
        raise FacewrightError(f"'{path}' is a zip archive, not a weights file. Unpack it first.")
    if "constants.pkl" in members:
        raise names_code(path, "TorchScript")


def _zipped(path: Path) -> Entries:
    if torch.__version__ < "2.6":  # torch compares these as versions
        raise FacewrightError(
            f"'{path}' is a pickle, which PyTorch reads safely only from version 2.6 (CVE-2025-32434). "
            "Update PyTorch, or use a safetensors copy."
        )
    with torch.serialization.safe_globals([(Record, name) for name in BOOKKEEPING]):
        return _entries(torch.load(path, "cpu", weights_only=True, mmap=True), "", DEEPEST)


def _old(path: Path) -> Entries:
    file = read_old(path, BOOKKEEPING)
    return ((key, file.resolved(value)) for key, value in _entries(file.content, "", DEEPEST))


def _read_torch(path: Path, read: Callable[[Path], Entries]) -> Checkpoint:
    try:
        entries = list(islice(read(path), MOST_ENTRIES))
    except FacewrightError:
        raise
    except Exception as error:  # a broken pickle can raise anything
        named = isinstance(error, pickle.UnpicklingError) and re.search(r"GLOBAL (\S+)", str(error))
        raise (names_code(path, named[1]) if named else damaged(path)) from error
    tensors = {key.removeprefix("state_dict."): value for key, value in entries if _is_dense(value)}
    if not tensors:
        raise FacewrightError(f"'{path}' holds no named weights. Choose the model's checkpoint.")
    options = {key: value for key, value in entries if key.startswith("opts.") and isinstance(value, str)}
    return Checkpoint(path, tensors, options)


def _entries(content: Any, prefix: str, depth: int) -> Entries:
    if depth and isinstance(content, dict):
        for name, value in content.items():
            if isinstance(name, str):
                yield prefix + name, value
                yield from _entries(value, f"{prefix}{name}.", depth - 1)


def _is_dense(value: Any) -> bool:
    return isinstance(value, Tensor) and value.layout == torch.strided and not value.is_meta


def build(make: Callable[[], Network], checkpoint: Checkpoint, prefix: str = "") -> Network:
    """The network, frozen, in float32 and channels-last, with the weights whose keys start with `prefix`."""
    with torch.device("meta"):  # so it takes no more memory than the file can fill
        network = make().float()
    wanted = network.state_dict()
    needed, held = {prefix + key for key in wanted}, {k for k in checkpoint.tensors if k.startswith(prefix)}
    for words, keys in (("it lacks", needed - held), ("there is no place for", held - needed)):
        if keys:
            raise checkpoint.misfit(f"{words} {min(keys)}" + f" and {len(keys) - 1} more" * (len(keys) > 1))
    weights = {key: checkpoint.tensor(prefix + key, own.shape, own.dtype) for key, own in wanted.items()}
    network.load_state_dict(weights, assign=True)
    return network.to(memory_format=torch.channels_last).requires_grad_(False).eval()
