"""Facewright: edit and swap faces through a 3D head.

This file is both ComfyUI's entry point and the `facewright` package. It imports nothing until asked.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import edit, save_face, save_preset, swap
    from .core.errors import FacewrightError, FacewrightWarning, NoFaceError

__all__ = ["FacewrightError", "FacewrightWarning", "NoFaceError", "edit", "save_face", "save_preset", "swap"]
WEB_DIRECTORY = "./web"


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".core.errors" if name[0].isupper() else ".api", __name__), name)


async def comfy_entrypoint() -> Any:
    from .nodes import Facewright

    return Facewright()
