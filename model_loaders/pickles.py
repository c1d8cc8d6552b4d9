"""Reading the arrays in a pickled dictionary, from the records that stand for NumPy's objects."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.lib import format as npy
from torch import Tensor

from ..core.errors import FacewrightError
from .checkpoints import Checkpoint, damaged, first_bytes
from .records import Record, Unpickler

ALLOWED = {
    "numpy.ndarray",
    "numpy.dtype",
    *(
        f"numpy.{core}.{name}"
        for core in ("core", "_core")
        for name in ("multiarray._reconstruct", "multiarray.scalar", "numeric._frombuffer")
    ),
    "_codecs.encode",
    "builtins.set",
    "chumpy.ch.Ch",
    "scipy.sparse.csc.csc_matrix",
    "scipy.sparse._csc.csc_matrix",
    # DECA's landmark file also holds torch tensors, which are passed over.
    "torch._utils._rebuild_tensor_v2",
    "torch.storage._load_from_bytes",
}
NUMBERS = {"f4", "f8", "i2", "i4", "i8", "u2", "u4", "u8"}
LARGEST_SPARSE = 1 << 22  # entries, once dense


def read_pickle(path: Path) -> Checkpoint:
    """The arrays in a .pkl or .npy file's dictionary. The metadata lists its other keys."""
    start = first_bytes(path)
    if not start.startswith((b"\x80", b"(", b"}", npy.MAGIC_PREFIX)):
        raise _other_kind(path)
    file = io.BytesIO(path.read_bytes())
    try:
        if wrapped := start.startswith(npy.MAGIC_PREFIX):
            npy.read_magic(file)
            if not npy.read_array_header_1_0(file)[2].hasobject:
                raise _other_kind(path)
        content = Unpickler(file, path, ALLOWED).load()
        content = content.state[-1][0] if wrapped else content  # an array of one object
        if not isinstance(content, dict):
            raise _other_kind(path)
        arrays = {str(key): _array(value) for key, value in content.items()}
    except FacewrightError:
        raise
    except Exception as error:  # a broken pickle can raise anything
        raise damaged(path) from error
    tensors = {key: _tensor(array) for key, array in arrays.items() if array is not None}
    return Checkpoint(path, tensors, {key: "" for key in arrays if key not in tensors})


def _other_kind(path: Path) -> FacewrightError:
    return FacewrightError(
        f"'{path}' is not a pickled dictionary of arrays. Choose the official file, unpacked."
    )


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array.astype(np.float32 if array.dtype.kind == "f" else np.int64, order="C"))


def _array(value: Any) -> np.ndarray | None:
    """None for anything but an array of numbers."""
    match value:
        case Record(name="Ch"):
            return _array(value.state["x"])
        case Record(name="csc_matrix"):
            return _dense(value.state)
        case Record(name="_reconstruct", state=(_, shape, dtype, by_column, data)):
            return _from_bytes(data, dtype, shape, by_column)
        case Record(name="_frombuffer", arguments=(data, dtype, shape, order)):
            return _from_bytes(data, dtype, shape, order == "F")
    return None


def _from_bytes(data: Any, dtype: Record, shape: tuple[int, ...], by_column: bool) -> np.ndarray | None:
    if dtype.arguments[0] not in NUMBERS:
        return None
    data = data.arguments[0] if isinstance(data, Record) else data  # as Python 3 writes bytes for Python 2
    data = data.encode("latin1") if isinstance(data, str) else data
    values = np.frombuffer(data, (">" if dtype.state[1] == ">" else "<") + dtype.arguments[0])
    return values.reshape(shape, order="F" if by_column else "C")


def _dense(state: dict[str, Any]) -> np.ndarray | None:
    """A matrix that is stored by compressed columns."""
    (height, width), data = state["_shape"], _array(state["data"])
    rows, starts = _array(state["indices"]), _array(state["indptr"])
    if data is None or rows is None or starts is None or height * width > LARGEST_SPARSE:
        return None
    matrix = np.zeros((height, width))
    np.add.at(matrix, (rows, np.searchsorted(starts, np.arange(len(data)), "right") - 1), data)
    return matrix
