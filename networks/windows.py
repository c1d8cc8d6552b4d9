"""The parts of an FFHQ-aligned face that the networks read."""

import torch.nn.functional as F
from torch import Tensor

ALIGNED = 256  # the side of the square in which windows are defined
Window = tuple[int, int, int]  # top, left and side


def resized(faces: Tensor, size: int) -> Tensor:
    """Reducing averages, as e4e and its identity loss do."""
    side = faces.shape[-1]
    if side < size:
        return F.interpolate(faces, size, mode="bilinear")
    return faces if side == size else F.adaptive_avg_pool2d(faces, size)


def window(faces: Tensor, place: Window, size: int) -> Tensor:
    """`[B, C, size, size]`, from aligned faces of any size."""
    top, left, side = place
    return resized(resized(faces, ALIGNED)[..., top : top + side, left : left + side], size)
