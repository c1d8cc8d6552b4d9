"""The picture that a stage shows on its node."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import folder_paths
from comfy_api.latest import io, ui
from PIL import Image
from torch import Tensor

from ..editing.previews import overview
from ..media.pictures import to_pil, write_picture


def shown(picture: Tensor | Image.Image) -> dict[str, Any]:
    """A node's `ui`. The file is small and labelled, where ComfyUI's own would be a PNG at full size."""
    name = f"facewright-{uuid4().hex}.jpg"
    small = to_pil(overview(picture)) if isinstance(picture, Tensor) else picture
    write_picture(small, Path(folder_paths.get_temp_directory(), name), quality=90)
    return {"images": [ui.SavedResult(name, "", io.FolderType.temp)]}


def first_of(batch: Tensor) -> dict[str, Any]:
    """Of an IMAGE or a MASK."""
    return shown(batch[:1] if batch.ndim == 3 else batch[0].permute(2, 0, 1))
