"""Measures and contact sheets."""

from collections.abc import Callable
from typing import Any

Maker = Callable[..., Any]  # `facewright.edit` or `facewright.swap`, with its engine and weights chosen
