"""PyTorch's format from before 1.6, which several official files have. PyTorch 2.16 reads it only unsafely.

It is five pickles (a magic number, a version, the system, the content and its storages' keys), then each
storage as a length and bytes.
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor

from .records import Record, Unpickler

MAGIC = bytes.fromhex("8a0a6cfc9c46f9206aa85019")  # after the first pickle's protocol
DTYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}
ALLOWED = {
    *(f"torch.{name}" for name in (*DTYPES, "Size", "device")),
    *(f"torch._utils._rebuild_{name}" for name in ("tensor", "tensor_v2", "parameter")),
    *("builtins.long", "builtins.set", "collections.Counter", "_codecs.encode"),
}


@dataclass(frozen=True, eq=False)
class OldFile:
    content: Any  # with records where its tensors belong
    storages: dict[str, Tensor]

    def resolved(self, value: Any) -> Any:
        """A record's tensor. Anything else is left as it is."""
        match value:
            case Record(name="_rebuild_parameter", arguments=(inner, *_)):
                return self.resolved(inner)
            case Record(
                name="_rebuild_tensor" | "_rebuild_tensor_v2", arguments=(place, at, size, stride, *_)
            ):
                key, view = place
                return self.storages[key].as_strided(size, stride, at + (view[1] if view else 0))
        return value


def read_old(path: Path, bookkeeping: Collection[str]) -> OldFile:
    dtypes: dict[str, torch.dtype] = {}

    class Reader(Unpickler):
        def persistent_load(self, saved: Any) -> tuple[str, Any]:
            _, kind, key, _, _, view = saved
            dtypes[key] = DTYPES[kind.name]
            return key, view

    with path.open("rb") as file:
        *_, content, keys = (Reader(file, path, {*ALLOWED, *bookkeeping}).load() for _ in range(5))
        end = path.stat().st_size
        return OldFile(content, {key: _storage(file, dtypes[key], end) for key in keys})


def _storage(file: IO[bytes], dtype: torch.dtype, end: int) -> Tensor:
    count = int.from_bytes(file.read(8), "little")
    if file.tell() + count * dtype.itemsize > end:
        raise EOFError
    data = torch.from_numpy(np.fromfile(file, np.uint8, count * dtype.itemsize))
    return data.view(dtype) if count else torch.empty(0, dtype=dtype)
