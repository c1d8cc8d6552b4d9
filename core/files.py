"""Writing a file so that it is either whole or as it was."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import IO


def unclaimed(path: Path, same: Callable[[Path], bool]) -> Path:
    """That name, or it with a number: the first that is free or holds the `same` as is to be written."""
    names = chain([path], (path.with_stem(f"{path.stem}-{number}") for number in count(2)))
    return next(name for name in names if not name.exists() or same(name))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.touch()
        mode = partial.stat().st_mode
        yield partial
        with suppress(OSError):  # not every file system has modes
            partial.chmod(mode)  # safetensors makes its files private, whatever the user's settings
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def spooled(path: Path) -> Iterator[IO[bytes]]:
    """As `replacing`, for slow writers. The file has no name until it is whole, so a kill leaves none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as file:
        yield file
        file.seek(0)
        with replacing(path) as partial, partial.open("wb") as copy:
            shutil.copyfileobj(file, copy)
