"""ComfyUI as the host: its progress bar, its Cancel button, its memory management and its models folder."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import folder_paths
import torch
from comfy import model_management as memory
from comfy.model_patcher import ModelPatcher
from comfy.utils import ProgressBar
from comfy_api.latest import io
from comfy_execution.utils import get_executing_context
from server import PromptServer
from torch import Tensor, nn

from ..core.errors import FacewrightError
from ..core.host import Host, reported
from ..core.streams import Batch, Item
from ..faces.estimate import Models
from ..finder import Finder
from ..media.pictures import to_pil
from ..model_loaders.assets import load_models
from ..model_loaders.library import Library
from ..model_loaders.references import inner_parts
from ..model_loaders.tracker import fetch_tracker

FOLDER = "facewright"
PREVIEW_SIDE = 512
PRECISIONS = (torch.float16, torch.bfloat16, torch.float32)  # unless a network names its own
WORKING_MEMORY = 2**31  # bytes to keep free: an estimate of the official Diff-AE's needs in float32


class ComfyHost(Host):
    def __init__(self) -> None:
        self._bar = ProgressBar(1)
        self._preview: Any = None
        self._told: list[str] = []

    def progress(self, done: int, total: int) -> None:
        memory.throw_exception_if_processing_interrupted()  # the bar checks too, but skips updates
        preview, self._preview = self._preview, None
        self._bar.update_absolute(done, total, preview)

    def tell(self, message: str) -> None:
        """On the running node, and in the log."""
        self._told.append(message)
        logging.warning("Facewright: %s", message)
        if running := get_executing_context():
            server = PromptServer.instance
            server.send_progress_text("\n".join(self._told), running.node_id, server.client_id)

    def output(self, *values: Any, **shown: Any) -> io.NodeOutput:
        """With what was told, for the prompt's history."""
        told = {"text": self._told} if self._told else {}
        return io.NodeOutput(*values, ui=shown | told or None)

    def preview(self, picture: Tensor) -> None:
        self._preview = ("JPEG", to_pil(picture), PREVIEW_SIDE)

    def place(self, *networks: nn.Module) -> None:
        patchers = list(map(_patcher, networks))
        needed = max(getattr(network, "working_memory", WORKING_MEMORY) for network in networks)
        memory.load_models_gpu(patchers, memory_required=needed, force_full_load=True)

    def free_memory(self, gpu: torch.device) -> int:
        return int(memory.get_free_memory(gpu))


def _patcher(network: nn.Module) -> ModelPatcher:
    """The network keeps it, so both go when ComfyUI drops the loader's output."""
    if "patcher" not in vars(network):
        device, usable = memory.get_torch_device(), getattr(network, "precisions", PRECISIONS)
        unasked = usable[:1] if usable[0] == torch.float32 else usable  # others then need ComfyUI's flag
        stored = memory.unet_dtype(device, supported_dtypes=unasked)
        dtype = memory.unet_manual_cast(stored, device, usable) or stored
        network.to(dtype if dtype in usable else torch.float32)
        network.patcher = ModelPatcher(
            network, load_device=device, offload_device=memory.unet_offload_device()
        )
    return vars(network)["patcher"]


def each(items: Batch[Item]) -> Iterator[Item]:
    """The items, moving the running node's bar and stopping when the user cancels."""
    return reported(items, ComfyHost())


def register_models_folder() -> None:
    """It joins any `facewright` folders from extra_model_paths.yaml, which come first."""
    folder_paths.add_model_folder_path(FOLDER, str(Path(folder_paths.models_dir) / FOLDER))


def folders() -> tuple[Path, ...]:
    return tuple(map(Path, folder_paths.get_folder_paths(FOLDER)))


def changed_at(name: str | None) -> float:
    """When a file in the models folders was last written, or 0."""
    path = name and folder_paths.get_full_path(FOLDER, name)
    return Path(path).stat().st_mtime if path else 0


def file_name(name: str, suffix: str = ".safetensors") -> str:
    """Of a file that a node is to write."""
    if inner_parts(name) != (name,):
        raise FacewrightError(f"name is {name!r}. Give a plain name without folders, such as 'my-faces'.")
    return name.removesuffix(suffix) + suffix


def models() -> Models:
    fetch_tracker(folders(), ComfyHost())  # loading would fetch it too, but with no bar and no way to cancel
    return load_models(folders())


def finder(values: Mapping[str, Any], host: ComfyHost) -> Finder:
    return Finder.pick(values, models, Library(folders(), host, confined=True))


def library() -> Library:
    return Library(folders(), ComfyHost(), confined=True)
