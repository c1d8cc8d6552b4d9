"""Reading a `[C, H, W]` picture between its pixels, whose first centre is at (0.5, 0.5)."""

from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

KEYS = -0.75  # the cubic kernel's parameter, as in torch's own
STRIP = 2**15  # pixels that each thread reads at once, so that they stay in its cache


def sample(picture: Tensor, points: Tensor, mode: str = "bilinear", padding: str = "border") -> Tensor:
    """`picture` at `[H, W, 2]` points."""
    return read(picture, points[..., 0], points[..., 1], mode, padding)


def read(picture: Tensor, x: Tensor, y: Tensor, mode: str = "bilinear", padding: str = "border") -> Tensor:
    """`picture` at x and y that broadcast to `[H, W]`. A row of x and a column of y go axis by axis.

    `mode` is one of torch's, or "sharp": bicubic in brightness alone, which takes half the time.
    """
    if x.ndim == 1 and y.shape[1:] == (1,) and padding != "reflection" and mode != "nearest":
        return _rows(_rows(picture.mT, x, mode, padding).mT, y[:, 0], mode, padding)
    x, y = torch.broadcast_tensors(x, y)
    rows = max(STRIP * torch.get_num_threads() // max(x.shape[1], 1), 1) if x.is_cpu else len(x)
    if len(x) <= rows:
        return _scattered(picture, x, y, mode, padding)
    values = picture.new_empty(len(picture), *x.shape)
    for top in range(0, len(x), rows):
        strip = slice(top, top + rows)
        values[:, strip] = _scattered(picture, x[strip], y[strip], mode, padding)
    return values


def _scattered(picture: Tensor, x: Tensor, y: Tensor, mode: str, padding: str) -> Tensor:
    (height, width), (rows, columns) = picture.shape[-2:], x.shape
    # The CPU kernel gives each batch item one thread, so the rows are dealt out as a batch.
    bands = min(torch.get_num_threads(), 1 + rows * columns // 16384, rows)
    grid, less = x.new_empty(2, rows + -rows % bands, columns), x.new_tensor(-1)
    grid[:, rows:] = 0
    torch.add(less, x, alpha=2 / width, out=grid[0, :rows])
    torch.add(less, y, alpha=2 / height, out=grid[1, :rows])
    grid = grid.view(2, bands, -1, columns).movedim(0, -1)

    def taken(layers: Tensor, mode: str) -> Tensor:
        return F.grid_sample(layers.expand(bands, -1, -1, -1), grid, mode, padding, align_corners=False)

    if mode == "sharp":
        values = taken(picture, "bilinear")
        values[:, :3] += taken(picture[1:2], "bicubic").sub_(values[:, 1:2])
    else:
        values = taken(picture, mode)
    return values.transpose(0, 1).flatten(1, 2)[:, :rows]


def _rows(picture: Tensor, places: Tensor, mode: str, padding: str) -> Tensor:
    """Each new row as a weighted sum of old ones, which `embedding_bag` does in one pass."""
    (channels, height, width), reach = picture.shape, 1 if mode == "bilinear" else 2
    near = (places - 0.5).floor()[:, None] + torch.arange(1 - reach, 1 + reach, device=places.device)
    d = (near + 0.5 - places[:, None]).abs()
    weights = 1 - d
    if reach == 2:
        weights = torch.where(d < 1, ((KEYS + 2) * d - KEYS - 3) * d * d + 1, KEYS * (d - 1) * (d - 2) ** 2)
    inside = near.clamp(0, height - 1)
    if padding == "zeros":
        weights = weights * (inside == near)
    index = inside.long() + height * torch.arange(channels, device=places.device)[:, None, None]
    rows = picture.contiguous().view(-1, width)
    summed = F.embedding_bag(
        index.flatten(0, 1), rows, mode="sum", per_sample_weights=weights.repeat(channels, 1)
    )
    return summed.view(channels, -1, width)


def reduced(picture: Tensor, factor: int) -> Tensor:
    """The mean of each `factor` by `factor` block, and of the part blocks at the edges."""
    for axis in (-2, -1):
        whole, rest = divmod(picture.shape[axis], factor)
        runs, last = picture.split([whole * factor, rest], axis)
        first, second, *others = runs.unflatten(axis, (whole, factor)).unbind(axis)
        picture = reduce(Tensor.add_, others, first + second).div_(factor)
        if rest:
            picture = torch.cat([picture, last.mean(axis, keepdim=True)], axis)
    return picture
