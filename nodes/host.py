"""ComfyUI as the host: its progress bar, its Cancel button and its models folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import folder_paths
from comfy.model_management import throw_exception_if_processing_interrupted
from comfy.utils import ProgressBar

from ..core.host import Item, reported
from ..faces.estimate import Models
from ..model_loaders.assets import load_models
from ..model_loaders.tracker import fetch_tracker

FOLDER = "facewright"


class ComfyHost:
    def __init__(self) -> None:
        self._bar = ProgressBar(1)

    def progress(self, done: int, total: int) -> None:
        throw_exception_if_processing_interrupted()  # the bar checks too, but skips updates
        self._bar.update_absolute(done, total)


def each(items: Sequence[Item]) -> Iterator[Item]:
    """The items, moving the running node's bar and stopping when the user cancels."""
    return reported(items, ComfyHost())


def register_models_folder() -> None:
    """It joins any `facewright` folders from extra_model_paths.yaml, which come first."""
    folder_paths.add_model_folder_path(FOLDER, str(Path(folder_paths.models_dir) / FOLDER))


def models() -> Models:
    folders = tuple(map(Path, folder_paths.get_folder_paths(FOLDER)))
    fetch_tracker(folders, ComfyHost())  # loading would fetch it too, but with no bar and no way to cancel
    return load_models(folders)
