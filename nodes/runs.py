"""What the training nodes share. Photos come from input; weights go to models, and the rest to output."""

from pathlib import Path
from typing import Any

import folder_paths
from comfy.model_management import get_torch_device, unload_all_models
from comfy_api.latest import io, ui

from ..core.errors import FacewrightError
from ..faces.deca import Estimator
from ..model_loaders.references import inner_parts
from ..training.examples import Workshop
from ..training.photos import digest, photos_in
from ..training.processes import processes
from ..training.results import Run
from .host import ComfyHost, file_name, folders, models

WORK = "facewright-training"


def training_schema(
    name: str, title: str, description: str, inputs: list[io.Input], outputs: list[io.Output]
) -> io.Schema:
    return io.Schema(
        node_id=f"Facewright{name}",
        display_name=title,
        category="Facewright/train",
        description=description,
        inputs=inputs,
        outputs=outputs,
        is_output_node=True,
    )


def folder_input(holding: str) -> io.Input:
    return io.String.Input(
        "folder", default="faces", tooltip=f"A folder within ComfyUI's input folder, holding {holding}."
    )


def name_input(default: str) -> io.Input:
    about = "The result's name in models/facewright. A run that was stopped resumes under the same name."
    return io.String.Input("name", default=default, tooltip=about)


def photos_of(folder: str) -> Path:
    if not (parts := inner_parts(folder)):
        raise FacewrightError(
            f"folder is {folder!r}. Name one within ComfyUI's input folder, such as 'faces'."
        )
    return Path(folder_paths.get_input_directory(), *parts)


def _work() -> Path:
    return Path(folder_paths.get_output_directory(), WORK)


def workshop(estimator: Estimator | None = None) -> Workshop:
    processes(cpu=get_torch_device().type == "cpu")
    return Workshop(_work(), models(), ComfyHost(), estimator)


def run_named(name: str) -> Run:
    """It also makes room, as training holds its own copies of the networks."""
    output = folders()[0] / file_name(name)
    unload_all_models()
    return Run(output, _work())


def progress_of(*runs: Run) -> ui.SavedImages:
    places = [f"{WORK}/{run.folder.relative_to(run.work).as_posix()}" for run in runs]
    return ui.SavedImages(
        [
            ui.SavedResult(file, place, io.FolderType.output)
            for place in places
            for file in ("samples.png", "loss.png")
        ]
    )


class ReadsPhotos(io.ComfyNode):
    @classmethod
    def fingerprint_inputs(cls, folder: str | None = None, **_: Any) -> str:
        """It runs again when the folder's photos change."""
        try:
            return digest(
                *((path, path.stat().st_mtime) for path in photos_in(photos_of(folder or ""), _work()))
            )
        except (FacewrightError, OSError):  # running it says why
            return ""
