"""The outputs of nodes that draw, and what they tell of frames that were skipped."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from comfy.model_management import intermediate_device, intermediate_dtype
from comfy_api.latest import io
from torch import Tensor

from ..clips.skips import Skips
from ..core.streams import Batch, Item
from ..editing.photo import Warped
from ..editing.previews import modelled
from ..faces.portrait import Portrait
from ..media.masks import PLACEHOLDER
from .host import ComfyHost, each
from .previews import first_of, shown


def warped_outputs(*others: io.Output) -> list[io.Output]:
    return [
        io.Image.Output("image", tooltip="The result, at the photo's own size."),
        io.Mask.Output("unseen", tooltip="The pixels that the photo did not show, for an inpainting model."),
        *others,
        io.Mask.Output("alpha", tooltip="1 where transparent, moved with the outline. For Save (Labelled)."),
        io.String.Output("skipped", tooltip="Which frames still show an original face, and why."),
    ]


def drawn(
    items: Batch[Item],
    draw: Callable[[Item], tuple[Portrait, Warped]],
    host: ComfyHost,
    others: Callable[[], Sequence[Any]] = tuple,
    previewed: bool = True,
) -> io.NodeOutput:
    """The values of `warped_outputs`."""
    skips = Skips()

    def layers(item: Item) -> list[Tensor]:
        portrait, warped = draw(item)
        skips.add(portrait.terms.problem, bool(portrait.subjects))
        if portrait.terms.masked:
            return [warped.picture[:-1], warped.unseen, warped.picture[-1:]]
        alpha = 1 - warped.picture[3:] if len(warped.picture) > 3 else torch.zeros(1, *PLACEHOLDER)
        return [warped.picture, warped.unseen, alpha]

    image, unseen, alpha = batches(items, layers)
    skipped = skips.tell(host)
    return host.output(image, unseen, *others(), alpha, skipped, **(first_of(image) if previewed else {}))


def pictured(host: ComfyHost, batch: Tensor, *others: Any) -> io.NodeOutput:
    """The outputs of a node whose first is an IMAGE or a MASK."""
    return host.output(batch, *others, **first_of(batch))


def heads_made(portraits: Iterable[Portrait], host: ComfyHost) -> io.NodeOutput:
    heads = tuple(portraits)
    return host.output(heads, **shown(modelled(heads)))


def passed(portraits: Iterable[Portrait], host: ComfyHost) -> tuple[Portrait, ...]:
    """For the next node, unless no face is left."""
    kept = tuple(portraits)
    Skips((one.terms.problem, bool(one.subjects)) for one in kept).tell(host)
    return kept


def batches(items: Batch[Item], draw: Callable[[Item], Sequence[Tensor]]) -> list[Tensor]:
    """One output for each of the `[C, H, W]` layers that `draw` makes of an item."""
    return stacked(map(draw, each(items)), len(items))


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
