"""Writing a file so that it is either whole or as it was."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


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
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
