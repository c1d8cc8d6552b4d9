"""What passes between nodes. Our own types carry a tuple with one item for each picture of a batch."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

import torch
from comfy.model_management import intermediate_device, intermediate_dtype
from comfy_api.latest import io
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.host import Item
from ..editing.photo import Warped
from ..faces.portrait import Portrait
from .host import each

FACES = io.Custom("FACEWRIGHT_FACES")  # of Detection
HEADS = io.Custom("FACEWRIGHT_HEADS")  # of Portrait
PLACEMENT = io.Custom("FACEWRIGHT_PLACEMENT")  # of Placement
IDENTITY = io.Custom("FACEWRIGHT_IDENTITY")  # of Likeness
BACKBONE = io.Custom("FACEWRIGHT_BACKBONE")  # these and the rest carry one model each
CONTROLNET = io.Custom("FACEWRIGHT_CONTROLNET")
ATTRIBUTES = io.Custom("FACEWRIGHT_ATTRIBUTES")
ESTIMATOR = io.Custom("FACEWRIGHT_ESTIMATOR")
E4E = io.Custom("FACEWRIGHT_E4E")
RECOGNISER = io.Custom("FACEWRIGHT_RECOGNISER")
UNSUP3D = io.Custom("FACEWRIGHT_UNSUP3D")
REGRESSOR = io.Custom("FACEWRIGHT_REGRESSOR")
MAPPERS = io.Custom("FACEWRIGHT_MAPPERS")
PARSER = io.Custom("FACEWRIGHT_PARSER")
DISCRIMINATOR = io.Custom("FACEWRIGHT_DISCRIMINATOR")
Heads = tuple[Portrait, ...]


def faces_input() -> io.Input:
    return FACES.Input("faces", tooltip="From Find Faces.")


def person_input() -> io.Input:
    about = "Photos of one person. Only their face is chosen, in place of what `faces` says."
    return io.Image.Input("person", optional=True, tooltip=about)


def heads_input() -> io.Input:
    return HEADS.Input("heads", tooltip="From Estimate, or from any edit after it.")


def backbone_input() -> io.Input:
    return BACKBONE.Input("backbone", tooltip="From Load Diff-AE.")


def estimator_input(use: str) -> io.Input:
    return ESTIMATOR.Input("estimator", optional=True, tooltip=f"From Load EMOCA or DECA. {use}")


def e4e_input() -> io.Input:
    return E4E.Input("e4e", tooltip="From Load e4e.")


def recogniser_input() -> io.Input:
    return RECOGNISER.Input("recogniser", tooltip="From Load ArcFace.")


def unsup3d_input(optional: bool) -> io.Input:
    return UNSUP3D.Input("unsup3d", optional=optional, tooltip="From Load Unsup3D, for depth and albedo.")


def parser_input(use: str) -> io.Input:
    return PARSER.Input("parser", optional=True, tooltip=f"From Load Face Parser. {use}")


def heads_output() -> io.Output:
    return HEADS.Output("heads", tooltip="Edit them further, or draw them with Warp Photo.")


def warped_outputs() -> list[io.Output]:
    return [
        io.Image.Output("image", tooltip="The result, at the photo's own size."),
        io.Mask.Output("unseen", tooltip="The pixels that the photo did not show, for an inpainting model."),
    ]


def masks_of(mask: Tensor | None) -> list[Tensor] | None:
    """A MASK as `[1, H, W]` pictures. None for the 64x64 zeros by which Load Image means "no mask"."""
    if mask is None or (mask.shape[-2:] == (64, 64) and not mask.any()):
        return None
    return list(mask.reshape(-1, 1, *mask.shape[-2:]).to("cpu", torch.float32))


def painted(mask: Tensor) -> list[Tensor]:
    """As `masks_of`, where a mask is needed."""
    if (masks := masks_of(mask)) is None:
        raise FacewrightError(
            "The mask is the empty one that Load Image gives when none is painted. "
            "Paint one in the mask editor, or use Face Mask."
        )
    return masks


def batches(items: Sequence[Item], draw: Callable[[Item], Sequence[Tensor]]) -> list[Tensor]:
    """One output for each of the `[C, H, W]` layers that `draw` makes of an item."""
    return stacked(map(draw, each(items)), len(items))


def warped_batches(items: Sequence[Item], warp: Callable[[Item], Warped]) -> list[Tensor]:
    """The values of `warped_outputs`."""
    return batches(items, lambda item: attrgetter("picture", "unseen")(warp(item)))


def stacked(rows: Iterable[Sequence[Tensor]], count: int) -> list[Tensor]:
    """A MASK from one-channel layers and an IMAGE from others, filled as they come so as to be held once."""
    outputs: list[Tensor] = []
    for index, row in enumerate(rows):
        layers = [layer.permute(1, 2, 0).squeeze(2) for layer in row]
        outputs = outputs or [
            torch.empty(count, *layer.shape, device=intermediate_device(), dtype=intermediate_dtype())
            for layer in layers
        ]
        for output, layer in zip(outputs, layers, strict=True):
            output[index] = layer
    return outputs
