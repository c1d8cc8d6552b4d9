"""Pictures from the pack's samples, and into ComfyUI's output folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import folder_paths
import torch
from comfy.cli_args import args
from comfy_api.latest import io, ui
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.streams import Batch
from ..editing.masks import fitted_mask
from ..media.batches import together
from ..media.masks import masks_of
from ..media.pictures import encoded, to_pil, writing
from ..media.samples import SAMPLES
from ..media.stills import stills
from .host import ComfyHost, each
from .results import batches


class Sample(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightSample",
            display_name="Sample Portrait",
            category="Facewright",
            description="A portrait of nobody to try things on, until you connect a photo of your own.",
            inputs=[
                io.Image.Input(
                    "your_photo", optional=True, tooltip="From Load Image. It replaces the sample."
                ),
                io.Combo.Input(
                    "sample", options=list(SAMPLES), tooltip="Two neutral faces and a broad smile."
                ),
            ],
            outputs=[io.Image.Output("image", tooltip="Your photo if one is connected, or else the sample.")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, sample: str, your_photo: Tensor | None = None) -> io.NodeOutput:
        image = your_photo
        if image is None:
            (image,) = batches(stills(SAMPLES[sample], "sample"), lambda still: [still.tensor()])
        return io.NodeOutput(image, ui=ui.PreviewImage(image[:1], cls=cls))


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
                io.String.Input(
                    "filename_prefix",
                    default="Facewright",
                    tooltip="How names start, in ComfyUI's output folder. It may hold subfolders, "
                    "and %year%, %month%, %day%, %width%, %height% or %batch_num%.",
                ),
                io.Mask.Input("alpha", optional=True, tooltip="1 where the files are to be transparent."),
            ],
            hidden=[io.Hidden.prompt, io.Hidden.extra_pnginfo],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, images: Tensor, filename_prefix: str, alpha: Tensor | None = None) -> io.NodeOutput:
        rows: dict[str, Batch[Any] | None] = {
            "images input": stills(images, "images input"),
            "alpha": masks_of(alpha, "alpha"),
        }
        folder, stem, first, subfolder = _destination(filename_prefix, images)
        metadata = (
            {} if args.disable_metadata else {"prompt": cls.hidden.prompt, **(cls.hidden.extra_pnginfo or {})}
        )
        text = {key: json.dumps(value) for key, value in metadata.items()}
        saved = []
        for index, (still, mask) in enumerate(each(together(rows, ComfyHost()))):
            picture = still.tensor()
            if mask is not None:
                picture = torch.cat([picture[:3], 1 - fitted_mask(mask, picture, "image")])
            content = encoded(
                to_pil(picture), Path("picture.png"), text
            )  # first, so a kill leaves no empty file
            with (
                _new_file(Path(folder), stem.replace("%batch_num%", str(index)), first + index) as path,
                writing(path) as file,
            ):
                file.write(content)
            saved.append(ui.SavedResult(path.name, subfolder, io.FolderType.output))
        return io.NodeOutput(ui=ui.SavedImages(saved))


def _destination(prefix: str, images: Tensor) -> tuple[str, str, int, str]:
    """(folder, start of the name, first number, subfolder), by the rules of ComfyUI's own Save Image."""
    height, width = images.shape[-3:-1]
    try:
        return folder_paths.get_save_image_path(prefix, folder_paths.get_output_directory(), width, height)[
            :4
        ]
    except Exception as error:  # ComfyUI raises the base class for a path that leaves the output folder
        raise FacewrightError(
            f"filename_prefix is {prefix!r}. Give a name inside ComfyUI's output folder, like 'faces/edit'."
        ) from error


@contextmanager
def _new_file(folder: Path, stem: str, first: int) -> Iterator[Path]:
    """Claim a name that no file has. ComfyUI's count misses %batch_num%, and other writers."""
    for number in count(first):
        path = folder / f"{stem}_{number:05}_.png"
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
