"""Saving pictures and clips in ComfyUI's output folder, marked as altered."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import folder_paths
import torch
from comfy.cli_args import args
from comfy_api.latest import Input, io, ui
from torch import Tensor

from ..core.errors import FacewrightError
from ..editing.masks import fitted_mask
from ..media.batches import together
from ..media.masks import masks_of
from ..media.pictures import encoded, to_pil, writing
from ..media.stills import stills
from ..media.video import Filming, Sound, write_video
from .host import ComfyHost, each
from .widgets import widgets


def _prefix_input() -> io.Input:
    about = (
        "How names start, in ComfyUI's output folder. It may hold subfolders, "
        "and %year%, %month%, %day%, %width%, %height% or %batch_num%."
    )
    return io.String.Input("filename_prefix", default="Facewright", tooltip=about)


def _graph(node: type[io.ComfyNode]) -> dict[str, str]:
    """What lets a saved file be dropped on ComfyUI to open its workflow."""
    if args.disable_metadata:
        return {}
    held = {"prompt": node.hidden.prompt, **(node.hidden.extra_pnginfo or {})}
    return {key: json.dumps(value) for key, value in held.items()}


class Save(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightSave",
            display_name="Save (Labelled)",
            category="Facewright",
            description="Saves PNG files that carry the workflow and an XMP label saying they are altered.",
            search_aliases=["save image"],
            inputs=[
                io.Image.Input("images", tooltip="The picture or batch to save."),
                _prefix_input(),
                io.Mask.Input("alpha", optional=True, tooltip="1 where the files are to be transparent."),
            ],
            hidden=[io.Hidden.prompt, io.Hidden.extra_pnginfo],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, images: Tensor, filename_prefix: str, alpha: Tensor | None = None) -> io.NodeOutput:
        pictures, masks = stills(images, "images input"), masks_of(alpha, "alpha")
        rows = together({"images input": pictures, "alpha": masks}, ComfyHost())
        folder, stem, first, subfolder = _destination(filename_prefix, images)
        text, saved = _graph(cls), []
        for index, (still, mask) in enumerate(each(rows)):
            picture = still.tensor()
            if mask is not None:
                picture = torch.cat([picture[:3], 1 - fitted_mask(mask, picture, "image")])
            # Encoded first, so that a kill leaves no empty file.
            content = encoded(to_pil(picture), Path("picture.png"), text)
            with _new_file(folder, stem, first, index, ".png") as path, writing(path) as file:
                file.write(content)
            saved.append(ui.SavedResult(path.name, subfolder, io.FolderType.output))
        return io.NodeOutput(ui=ui.SavedImages(saved))


class SaveVideo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightSaveVideo",
            display_name="Save Video (Labelled)",
            category="Facewright",
            description="Saves an MP4 file that carries the workflow and a comment saying it is altered.",
            search_aliases=["save clip", "export video"],
            inputs=[
                io.Image.Input("images", tooltip="The frames."),
                _prefix_input(),
                *widgets(Filming),
                io.Audio.Input("audio", optional=True, tooltip="From Sample, or Get Video Components."),
            ],
            hidden=[io.Hidden.prompt, io.Hidden.extra_pnginfo],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls, images: Tensor, filename_prefix: str, fps: float, audio: Input.Audio | None = None
    ) -> io.NodeOutput:
        folder, stem, first, subfolder = _destination(filename_prefix, images)
        frames, rate = stills(images, "images input"), Filming(fps).rate
        sound = None
        if audio is not None:
            sound = Sound(audio["waveform"][0], audio["sample_rate"]).lasting(len(frames) / rate)
        with _new_file(folder, stem, first, 0, ".mp4") as path:
            write_video(
                (to_pil(frame.tensor()) for frame in each(frames)), path, None, rate, sound, _graph(cls)
            )
        return io.NodeOutput(ui=ui.PreviewVideo([ui.SavedResult(path.name, subfolder, io.FolderType.output)]))


def _destination(prefix: str, images: Tensor) -> tuple[Path, str, int, str]:
    """(folder, start of the name, first number, subfolder), by the rules of ComfyUI's own Save Image."""
    height, width = images.shape[-3:-1]
    try:
        folder, stem, first, subfolder, _ = folder_paths.get_save_image_path(
            prefix, folder_paths.get_output_directory(), width, height
        )
    except Exception as error:  # ComfyUI raises the base class for a path that leaves the output folder
        raise FacewrightError(
            f"filename_prefix is {prefix!r}. Give a name inside ComfyUI's output folder, like 'faces/edit'."
        ) from error
    return Path(folder), stem, first, subfolder


@contextmanager
def _new_file(folder: Path, stem: str, first: int, index: int, suffix: str) -> Iterator[Path]:
    """Claim a name that no file has. ComfyUI's count misses %batch_num%, and other writers."""
    stem = stem.replace("%batch_num%", str(index))
    for number in count(first + index):
        path = folder / f"{stem}_{number:05}_{suffix}"
        try:
            path.touch(exist_ok=False)
            break
        except FileExistsError:
            continue
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise FacewrightError(
                f"{path.name!r} cannot be made ({cause}). Change filename_prefix."
            ) from error
    try:
        yield path
    except BaseException:
        with suppress(OSError):
            path.unlink()
        raise
