"""Blurring, resizing and hole filling for `[C, H, W]` pictures."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from .frames import Box, Frame, pixel_grid
from .resample import read


def smoothstep(x: Tensor, low: float | Tensor, high: float | Tensor) -> Tensor:
    """0 at `low`, easing to 1 at `high`; `high` may be the smaller."""
    t = ((x - low) / (high - low)).clamp_(0, 1)
    return t * t * (3 - 2 * t)


def length(vectors: Tensor) -> Tensor:
    """`[1, H, W]` of `[C, H, W]` vectors. Along that axis torch's own norm is thirty times slower."""
    return (vectors * vectors).sum(0, keepdim=True).sqrt_()


def unit(vectors: Tensor) -> Tensor:
    return vectors / length(vectors).clamp(min=1e-12)


def inside(frame: Frame, feather: float) -> Tensor:
    """`[1, S, S]`: 1 in a square frame, fading to 0 over that share of its width at the edges."""
    inset = 0.5 - (pixel_grid(frame.height, frame.width) / frame.width - 0.5).abs()
    return smoothstep(inset, 0.0, feather + 1e-6).prod(-1)[None]


def resize(picture: Tensor, size: tuple[int, ...], mode: str = "bilinear") -> Tensor:
    height, width = picture.shape[-2:]
    if size[0] < height or size[0] * size[1] < 128**2:
        return F.interpolate(picture[None], size, mode=mode, antialias=size[0] < height)[0]
    x, y = Box(0, 0, size[1], size[0]).lines(picture.device)  # several times quicker when large
    return read(picture, x * (width / size[1]), y * (height / size[0]), mode)


def blur(picture: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur. Wide ones run on a reduced copy, so the cost does not grow with `sigma`."""
    if sigma < 0.25:
        return picture
    reduction = min(int(sigma / 2), *picture.shape[-2:])
    if reduction > 1:
        size = tuple(math.ceil(n / reduction) for n in picture.shape[-2:])
        return resize(blur(resize(picture, size), 0.96 * sigma / reduction), picture.shape[-2:])
    radius = math.ceil(2.5 * sigma)
    taps = [math.exp(-0.5 * (i / sigma) ** 2) for i in range(-radius, radius + 1)]
    picture = F.pad(picture[None], (radius,) * 4, mode="replicate")[0]
    for axis in (-2, -1):
        first, *others = picture.unfold(axis, len(taps), 1).unbind(-1)
        picture = first * (taps[0] / sum(taps))
        for other, tap in zip(others, taps[1:], strict=True):
            picture.add_(other, alpha=tap / sum(taps))
    return picture


def same_shape(size: Sequence[int], other: Sequence[int]) -> bool:
    """Whether one height and width could be a resized copy's of the other."""
    (height, width), (rows, columns) = size, other
    return abs(width * rows / (height * columns) - 1) <= 0.02


def fill(picture: Tensor, weight: Tensor) -> Tensor:
    """Keep the picture where `weight` is 1 and spread it smoothly over the rest (push-pull).

    There is one weight for all channels, or one for each.
    """
    if max(picture.shape[-2:]) <= 6:
        return torch.lerp(mean_within(picture, weight + 1e-12), picture, weight)
    pooled = F.avg_pool2d(torch.cat([picture * weight, weight])[None], 2, ceil_mode=True)[0]
    values, weights = pooled.split([len(picture), len(weight)])
    coarse = fill(values / weights.clamp(min=1e-12), (2 * weights).clamp(max=1))
    return torch.lerp(resize(coarse, picture.shape[-2:]), picture, weight)


def blur_within(picture: Tensor, weight: Tensor, sigma: float) -> Tensor:
    """A blur that reads only where `weight` is, and is filled in from there elsewhere."""
    blurred = blur(torch.cat([picture * weight, weight]), sigma)
    return fill(blurred[:-1] / blurred[-1:].clamp(min=1e-6), smoothstep(blurred[-1:], 0.0, 0.2))


def mean_within(picture: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean colour, `[C, 1, 1]`."""
    total = weight.sum((-2, -1), keepdim=True).clamp(min=1e-12)
    return (picture * weight).sum((-2, -1), keepdim=True) / total


def grow(mask: Tensor, distance: float) -> Tensor:
    """Move a mask's edge outwards (inwards if negative) by about `distance` pixels, softening it."""
    low, high = (0.02, 0.35) if distance > 0 else (0.65, 0.98)
    return smoothstep(blur(mask, abs(distance)), low, high)


def gradient(field: Tensor) -> Tensor:
    """Slopes of a `[1, H, W]` field along x and y, `[2, H, W]`."""
    padded = F.pad(field[None], (1, 1, 1, 1), mode="replicate")[0, 0]
    return torch.stack([padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]]) / 2


def distance_to(mask: Tensor) -> Tensor:
    """In pixels, to the nearest that is true in a `[1, H, W]` mask."""
    return torch.from_numpy(distance_transform_edt(~mask[0].numpy())).float()[None]


def soft_erode(mask: Tensor, distance: float, feather: float) -> Tensor:
    """Move a mask's edge exactly `distance` pixels inwards, then fade it over `feather` more."""
    within = mask[0].cpu().numpy() > 0.5
    if within.all() or not within.any():
        return (mask > 0.5).to(mask)
    depth = distance_transform_edt(within) - distance_transform_edt(~within) - (within - 0.5)
    return smoothstep(torch.from_numpy(depth).to(mask)[None], distance - 0.5, distance + feather + 0.5)
