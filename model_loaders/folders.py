"""Where models are kept outside ComfyUI."""

import os
from pathlib import Path

from platformdirs import user_cache_path

ASSETS = Path(__file__).parent.parent / "assets"


def default_folders() -> tuple[Path, ...]:
    """The folder named by FACEWRIGHT_MODELS, or else the user's cache."""
    named = os.environ.get("FACEWRIGHT_MODELS")
    return (Path(named).expanduser() if named else user_cache_path("facewright", appauthor=False),)
