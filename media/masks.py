"""Masks in every form that a caller may give, as `[1, H, W]` pictures."""

from torch import Tensor

from ..core.errors import FacewrightError
from ..core.streams import Stream, mapped
from .stills import Picture, Pictures, Still, listed, stills

PLACEHOLDER = (64, 64)  # of zeros, by which ComfyUI's Load Image means "no mask"


def masks_of(given: Pictures | None, name: str) -> Stream[Tensor] | None:
    """A MASK, or pictures. None if there is none."""
    if given is None or (isinstance(given, Tensor) and given.shape[-2:] == PLACEHOLDER and not given.any()):
        return None
    return mapped(_mask, stills([_with_channel(item) for item in listed(given)], f"`{name}` mask"))


def painted(given: Pictures, name: str) -> Stream[Tensor]:
    """As `masks_of`, where a mask is needed."""
    if (masks := masks_of(given, name)) is None:
        raise FacewrightError(
            "The mask is the empty one that Load Image gives when none is painted. "
            "Paint one in the mask editor, or use Face Mask."
        )
    return masks


def _with_channel(item: Picture) -> Picture:
    """A MASK has no axis for channels."""
    if not isinstance(item, Tensor):
        return item
    item = item if item.is_floating_point() else item.float()
    return item[..., None] if item.ndim == 2 or item.shape[-1] > 4 else item


def _mask(still: Still) -> Tensor:
    """White, or else transparent, as ComfyUI's mask editor saves it."""
    picture = still.tensor()
    if len(picture) == 4 and picture[3].min() < 1:
        return 1 - picture[3:]
    return picture[:1] if picture.stride(0) == 0 else picture[:3].mean(0, keepdim=True)
