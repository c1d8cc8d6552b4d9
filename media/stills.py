"""Pictures in every form that a caller may give, taken one at a time and returned in the same form."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.timeline import check_length
from .batches import from_batch, numbered
from .pictures import check_size, read_picture, to_pil, to_tensor, upright

Picture = Image.Image | str | os.PathLike[str] | Tensor
Pictures = Picture | Sequence[Picture]


@dataclass(frozen=True, eq=False)
class Still:
    """One picture as it was given, a PIL image or an `[H, W, C]` tensor, and its name in errors."""

    given: Image.Image | Tensor
    name: str

    def tensor(self) -> Tensor:
        """Converted only when asked for, so that a long batch is never held twice. Do not write to it."""
        if isinstance(self.given, Tensor):
            return from_batch(self.given[None], self.name)[0]
        return to_tensor(upright(self.given, self.name))

    def returned(self, picture: Tensor) -> Image.Image | Tensor:
        if isinstance(self.given, Tensor):
            pixels = picture[: self.given.shape[-1]].permute(1, 2, 0)
            return pixels.to(self.given, memory_format=torch.contiguous_format, copy=True)
        return to_pil(picture, self.given)


def listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def stills(pictures: Pictures, name: str) -> list[Still]:
    items = listed(pictures)
    found: list[Still] = []
    for index, item in enumerate(items):
        label = numbered(name, index, len(items))
        if isinstance(item, Tensor):
            batch = item if item.ndim == 4 else item[None]
            check_length(len(batch), label)
            found += [Still(each, numbered(label, i, len(batch))) for i, each in enumerate(batch)]
        elif isinstance(item, Image.Image):
            check_size(*item.size, f"The {label}")
            found.append(Still(item, label))
        elif isinstance(item, str | os.PathLike):
            found.append(Still(read_picture(item, label), f"{label} '{item}'"))
        else:
            kind = type(item).__name__
            raise FacewrightError(f"The {label} is a {kind}. Give a PIL image, a path or a tensor.")
    if not found:
        raise FacewrightError(f"The {name} is empty. Give at least one picture.")
    return found


def in_form_of(given: Pictures, results: Iterable[Any], count: int) -> Any:
    """The results as `given` came. One picture edited after several references gives a list or a batch."""
    if isinstance(given, Tensor) and count == 1:
        (result,) = results
        return result[None] if given.ndim == 4 else result
    if isinstance(given, Tensor):
        batch = given.new_empty(count, *given.shape[-3:])  # filled as they come, so as to be held once
        for index, result in enumerate(results):
            batch[index] = result
        return batch
    results = list(results)
    if not isinstance(given, list | tuple):
        return results if count > 1 else results[0]
    if len(given) != count:
        return results
    return [in_form_of(item, [result], 1) for item, result in zip(given, results, strict=True)]
