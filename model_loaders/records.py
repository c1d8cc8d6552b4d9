"""Unpickling that imports and runs nothing: each allowed name becomes a record of its arguments and state."""

import pickle
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

from ..core.errors import FacewrightError


class Record:
    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Ordered(dict[Any, Any]):
    def __setstate__(self, state: object) -> None:
        """It keeps its items alone."""


class Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], path: Path, allowed: Collection[str]) -> None:
        super().__init__(file, encoding="latin1")  # Python 2 wrote bytes as strings
        self.path, self.allowed = path, allowed

    def find_class(self, module: str, name: str) -> type:
        whole = f"{module.replace('__builtin__', 'builtins')}.{name}"
        if whole == "collections.OrderedDict":
            return _Ordered
        if whole not in self.allowed:
            raise names_code(self.path, whole)
        return type(name, (Record,), {"name": name})


def names_code(path: Path, name: str) -> FacewrightError:
    return FacewrightError(
        f"'{path}' names code ({name}), and Facewright runs none from a model file. "
        "Use the official file, or a safetensors copy."
    )
