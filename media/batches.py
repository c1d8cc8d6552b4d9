"""ComfyUI-style batches, `[B, H, W, C]`, to and from the engine's pictures."""

from collections.abc import Iterator, Mapping
from itertools import islice, repeat
from typing import Any

import torch
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.host import Host
from ..core.streams import Batch, Stream
from .pictures import check_size


def from_batch(batch: Tensor, name: str = "image") -> list[Tensor]:
    """`[3 or 4, H, W]` float32 pictures on the CPU. They may be views of the batch: do not write to them."""
    if batch.ndim != 4 or batch.shape[-1] not in (1, 3, 4) or not batch.numel():
        raise FacewrightError(
            f"The {name} has shape {list(batch.shape)}. "
            "Give [batch, height, width, channels], with 1, 3 or 4 channels."
        )
    check_size(batch.shape[2], batch.shape[1], f"The {name}")
    low, high = batch.aminmax()
    # Resampling nodes overshoot 0..1 a little; values meant as 0..255 or -1..1 go far beyond that.
    if not (batch.is_floating_point() and low > -0.5 and high < 2):
        raise FacewrightError(
            f"The {name} holds {batch.dtype} from {low:g} to {high:g}. Give floats from 0 to 1."
        )
    pictures = batch.detach().to("cpu", torch.float32).permute(0, 3, 1, 2)
    return list(pictures.expand(-1, max(pictures.shape[1], 3), -1, -1))


def together(given: Mapping[str, Batch[Any] | None], host: Host) -> Stream[Any]:
    """Tuples, item by item, of batches by name: as many as the first has that is not a single item.

    A shorter batch repeats its last item, as ComfyUI's lists do. None goes with every item.
    """
    batches: dict[str, Batch[Any]] = {name: [None] if each is None else each for name, each in given.items()}
    lengths = [(name, len(each)) for name, each in batches.items() if len(each) != 1]
    (first, count), *others = lengths or [("", 1)]
    for name, length in others:
        if length != count:
            outcome = "its last is repeated" if length < count else "the rest are not used"
            host.tell(f"The {first} has {count} pictures and the {name} has {length}, so {outcome}.")
    return Stream(count, lambda: islice(zip(*map(_held, batches.values()), strict=False), count))


def _held(batch: Batch[Any]) -> Iterator[Any]:
    for item in batch:
        yield item
    yield from repeat(item)


def numbered(name: str, index: int, count: int) -> str:
    """How an error names one picture of a batch."""
    return name if count == 1 else f"{name} (picture {index + 1} of {count})"
