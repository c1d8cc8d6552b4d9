"""Packages that only an extra installs."""

import importlib
import importlib.util
from typing import Any

from .errors import FacewrightError


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def require(module: str, extra: str, user: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing(module, extra, user) from error


def missing(module: str, extra: str, user: str) -> FacewrightError:
    return FacewrightError(f'{user} needs {module}. In the pack\'s folder, run: pip install ".[{extra}]"')
