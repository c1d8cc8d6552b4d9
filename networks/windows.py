"""The parts of an aligned face that the networks read.

A network's `framing` is the share of FFHQ's square that it is given, standing on the middle of that
square's bottom edge. Its window lies within what it is given.
"""

import torch.nn.functional as F
from torch import Tensor

from .precision import unmixed

ALIGNED = 256  # the side of the square in which windows are defined
Window = tuple[int, int, int]  # top, left and side
WHOLE = (0, 0, ALIGNED)


def resized(faces: Tensor, size: int) -> Tensor:
    """Reducing averages, as e4e and its identity loss do."""
    side = faces.shape[-1]
    if side < size:
        return F.interpolate(faces, size, mode="bilinear")
    if faces.is_mps and side % size:  # which Apple's GPUs cannot average
        return resized(faces.cpu(), size).to(faces.device)
    return faces if side == size else F.adaptive_avg_pool2d(faces, size)


def window(faces: Tensor, place: Window, size: int) -> Tensor:
    """`[B, C, size, size]`, from aligned faces of any size."""
    have = faces.shape[-1]
    if have > ALIGNED or any(each * have % ALIGNED for each in place):  # else it lies on whole pixels
        faces, have = resized(faces, ALIGNED), ALIGNED
    top, left, side = (each * have // ALIGNED for each in place)
    return resized(faces[..., top : top + side, left : left + side], size)


def reframed(faces: Tensor, had: float, wanted: float) -> Tensor:
    """From one framing to another. What the first left out repeats its edge."""
    if had == wanted:
        return faces
    ratio = wanted / had
    matrix = faces.new_tensor([[ratio, 0, 0], [0, ratio, 1 - ratio]]).expand(len(faces), 2, 3)
    with unmixed(faces):  # half precision cannot place a pixel
        grid = F.affine_grid(matrix, list(faces.shape), align_corners=False)
    return F.grid_sample(faces, grid, padding_mode="border", align_corners=False)


def window_checks(place: Window, framing: float) -> dict[str, bool]:
    """For `check_config`."""
    fits = len(place) == 3 and min(place) >= 0 and 0 < place[2] <= ALIGNED - max(place[:2])
    return {"window": fits, "framing": 0.5 <= framing <= 1}
