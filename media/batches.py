"""ComfyUI-style batches, `[B, H, W, C]`, to and from the engine's pictures."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import torch
from torch import Tensor

from ..core.errors import FacewrightError
from .pictures import MAX_PIXELS

A = TypeVar("A")
B = TypeVar("B")


def from_batch(batch: Tensor, name: str = "image") -> list[Tensor]:
    """`[3 or 4, H, W]` float32 pictures on the CPU. They may be views of the batch: do not write to them."""
    if batch.ndim != 4 or batch.shape[-1] not in (1, 3, 4) or not batch.numel():
        raise FacewrightError(
            f"The {name} has shape {list(batch.shape)}. "
            "Give [batch, height, width, channels], with 1, 3 or 4 channels."
        )
    if batch.shape[1] * batch.shape[2] > MAX_PIXELS:
        raise FacewrightError(f"The {name} is over {MAX_PIXELS // 10**6} megapixels. Reduce it.")
    low, high = batch.aminmax()
    # Resampling nodes overshoot 0..1 a little; values meant as 0..255 or -1..1 go far beyond that.
    if not (batch.is_floating_point() and low > -0.5 and high < 2):
        raise FacewrightError(
            f"The {name} holds {batch.dtype} from {low:g} to {high:g}. Give floats from 0 to 1."
        )
    pictures = batch.detach().to("cpu", torch.float32).permute(0, 3, 1, 2)
    return list(pictures.expand(-1, max(pictures.shape[1], 3), -1, -1))


def paired(first: Sequence[A], second: Sequence[B], first_name: str, second_name: str) -> list[tuple[A, B]]:
    return together({first_name: first, second_name: second})


def together(batches: Mapping[str, Sequence[Any]]) -> list[Any]:
    """Tuples, item by item, of batches by name. A single item goes with every item of the others."""
    many = [(name, len(batch)) for name, batch in batches.items() if len(batch) != 1]
    for (first, count), (second, other) in pairwise(many):
        if count != other:
            raise FacewrightError(
                f"The {first} has {count} pictures and the {second} has {other}. "
                "Give the same number, or one picture for either."
            )
    return [
        tuple(batch[i % len(batch)] for batch in batches.values()) for i in range(many[0][1] if many else 1)
    ]


def numbered(name: str, index: int, count: int) -> str:
    """How an error names one picture of a batch."""
    return name if count == 1 else f"{name} (picture {index + 1} of {count})"
