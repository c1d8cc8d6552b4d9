"""Poisson blending (Pérez, Gangnet and Blake, 2003) by multigrid-preconditioned conjugate gradients.

The unknown pixels form a network of conductances: `right` and `down` join neighbours, and `leak` joins a
pixel to known ones. Nothing crosses the picture's edge, which is the natural boundary.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from .frames import Box

TOLERANCE = 2e-3  # of the error estimate, relative to how far the boundary strays from its mean
MAX_STEPS = 60  # faces take about 4
DIRECT = 256  # a grid of this many cells is factorised


def poisson_blend(source: Tensor, target: Tensor, mask: Tensor) -> Tensor:
    """`source`'s gradients where `mask` > 0, meeting `target` around them, laid over it by the mask."""
    result, box = target.clone(), _bounds(mask)
    if box is not None:
        source, target, mask = box.of(source), box.of(target), box.of(mask)
        cloned = _solve(target - source, mask > 0).add(source).clamp_(0, 1)
        torch.lerp(target, cloned, mask.to(target.dtype), out=box.of(result))
    return result


def membrane(values: Tensor, unknown: Tensor) -> Tensor:
    """`[C, H, W]` values, harmonic where `unknown` (`[1, H, W]`, bool). With nothing known, their mean."""
    result, box = values.clone(), _bounds(unknown)
    if box is not None:
        values, unknown = box.of(values), box.of(unknown)
        torch.where(unknown, _solve(values, unknown), values, out=box.of(result))
    return result


def _bounds(mask: Tensor) -> Box | None:
    """The mask's pixels and their neighbours."""
    mask = mask[0].view(torch.uint8) if mask.dtype == torch.bool else mask[0]  # bool reduces slowly
    x, y = mask.amax(0).nonzero()[:, 0], mask.amax(1).nonzero()[:, 0]
    if len(x) == 0:
        return None
    return Box.around(torch.stack([x[[0, -1]], y[[0, -1]]], 1) + 0.5, mask, margin=1)


@torch.inference_mode()
def _solve(values: Tensor, unknown: Tensor) -> Tensor:
    """The membrane on the unknown pixels; arbitrary elsewhere."""
    free = unknown[0].to(values.dtype)
    leak = _neighbours(1 - free).mul_(free)
    if not leak.sum():
        return values.mean((1, 2), keepdim=True).expand_as(values)
    right, down = F.pad(free[:, 1:] * free[:, :-1], (0, 1)), F.pad(free[1:] * free[:-1], (0, 0, 0, 1))
    grid = _Grid(right, down, leak, len(values))
    # Only the rim has a load. Its mean is taken out, as a first guess and to spare float32.
    y, x = leak.nonzero().unbind(1)
    near_y = (y + y.new_tensor([[0], [0], [-1], [1]])).clamp_(0, free.shape[0] - 1)
    near_x = (x + x.new_tensor([[-1], [1], [0], [0]])).clamp_(0, free.shape[1] - 1)
    rim, known = values[:, near_y, near_x], ~unknown[0, near_y, near_x]
    mean = rim.where(known, 0).sum((1, 2), keepdim=True) / known.sum()
    rim = (rim - mean).where(known, 0)
    grid.load[:, y, x] = rim.sum(1)
    return _conjugate_gradients(grid, TOLERANCE * rim.abs().amax((1, 2))).add_(mean)


def _neighbours(field: Tensor) -> Tensor:
    padded = F.pad(field, (1, 1, 1, 1))
    return (padded[:-2, 1:-1] + padded[2:, 1:-1]).add_(padded[1:-1, :-2]).add_(padded[1:-1, 2:])


def _conjugate_gradients(grid: "_Grid", tolerance: Tensor) -> Tensor:
    """Iterate on the red cells alone: black ones touch only red, so they are eliminated exactly."""
    red, black = grid.red, grid.black
    black_load = black.load * black.resistance
    black.value.copy_(black_load)
    residual = red.gather(red.load * red.resistance) * red.diagonal
    solution, direction = torch.zeros_like(residual), torch.zeros_like(residual)
    previous = torch.ones_like(tolerance)[:, None]
    for _ in range(MAX_STEPS):
        error = grid.cycle(residual * red.resistance, None)
        if (torch.maximum(error.amax(1), -error.amin(1)) <= tolerance).all():
            break
        energy = _dot(residual, error)
        torch.addcmul(error, direction, energy / previous, out=direction)
        red.value.copy_(direction)
        black.gather(None)
        flow = red.gather(None).sub_(direction).mul_(red.diagonal)  # minus the operator on the direction
        step = energy / _dot(direction, flow).neg_().clamp_(min=1e-30)
        solution.addcmul_(direction, step)
        residual.addcmul_(flow, step)
        previous = energy.clamp(min=1e-30)
    else:
        error.zero_()
    red.value.add_(solution)  # on top of the last error estimate, which came free
    black.gather(black_load)
    return grid.interleave()


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(1, keepdim=True)


class _Colour:
    """The red or the black cells of a flattened grid. With an odd width, they simply alternate."""

    def __init__(self, parity: int, stencil: Tensor, load: Tensor, store: Tensor, width: int) -> None:
        count = stencil.shape[1] // 2
        self.diagonal = stencil[:, parity::2].sum(0)
        self.resistance = self.diagonal.reciprocal().nan_to_num_(posinf=0)
        self.load = load[:, parity::2]
        self.value = store[parity, :, width : width + count]
        starts = [width + (parity + offset) // 2 for offset in (1, width, -1, -width)]
        weights = stencil[:4, parity::2] * self.resistance
        self.links = [(w, store[1 - parity, :, s : s + count]) for w, s in zip(weights, starts, strict=True)]

    def gather(self, base: Tensor | None) -> Tensor:
        """A Gauss-Seidel half sweep: each value becomes `base` plus its neighbours' weighted mean."""
        if base is None:
            torch.mul(*self.links[0], out=self.value)
        else:
            torch.addcmul(base, *self.links[0], out=self.value)
        for weight, neighbour in self.links[1:]:
            self.value.addcmul_(weight, neighbour)
        return self.value


class _Grid:
    """One level of the multigrid. Its buffers and views are made once: small grids cost only calls."""

    def __init__(self, right: Tensor, down: Tensor, leak: Tensor, channels: int) -> None:
        rows, columns = leak.shape
        h, w = (rows + 1) // 2, (columns + 1) // 2
        height, width = 2 * h, 2 * w + 1
        stencil = leak.new_zeros(5, height, width)
        stencil[0, :rows, :columns], stencil[2, :rows, 1:columns] = right, right[:, :-1]
        stencil[1, :rows, :columns], stencil[3, 1:rows, :columns] = down, down[:-1]
        stencil[4, :rows, :columns] = leak
        load, result = leak.new_zeros(2, channels, height, width)
        self.load, self.result = load[:, :rows, :columns], result[:, :rows, :columns]
        self.cells = result.view(channels, -1, 2).unbind(2)
        store = leak.new_zeros(2, channels, (h + 2) * width)
        self.red, self.black = (_Colour(p, stencil.flatten(1), load.flatten(1), store, width) for p in (0, 1))
        pairs = self.red.value.view(channels, h, width)
        self.corners = pairs[..., :w], pairs[..., w + 1 :]  # the two red cells of each 2x2 block

        # Merged blocks are twice as far apart, and a quarter of their width further from the boundary.
        right, down, _, _, leak = stencil[..., :-1]
        right, down = (right[::2, 1::2] + right[1::2, 1::2]) / 2, (down[1::2, ::2] + down[1::2, 1::2]) / 2
        leak = (leak[::2] + leak[1::2]).view(h, w, 2)
        leak = leak[..., 0] + leak[..., 1]
        self.coarse = (_Grid if h * w > DIRECT else _Direct)(right, down, leak / (1 + leak / 4), channels)

    def cycle(self, red_load: Tensor, black_load: Tensor | None) -> Tensor:
        """A symmetric V-cycle from zero, on loads already divided by the diagonal. Gives the red values."""
        red, black = self.red, self.black
        red.value.copy_(red_load)
        black.gather(black_load)
        red.gather(None).mul_(red.diagonal)  # the residual, which is zero on black
        torch.add(*self.corners, out=self.coarse.load)
        correction = self.coarse.solve()
        for corner in self.corners:
            corner.copy_(correction)
        red.value.add_(red_load)
        black.gather(black_load)
        return red.gather(red_load)

    def solve(self) -> Tensor:
        self.cycle(self.red.load * self.red.resistance, self.black.load * self.black.resistance)
        return self.interleave()

    def interleave(self) -> Tensor:
        self.cells[0].copy_(self.red.value)
        self.cells[1].copy_(self.black.value)
        return self.result


class _Direct:
    """The coarsest level, factorised on the CPU, where every platform has float64."""

    def __init__(self, right: Tensor, down: Tensor, leak: Tensor, channels: int) -> None:
        self.load, width = leak.new_zeros(channels, *leak.shape), leak.shape[1]
        right, down, leak = torch.stack([right, down, leak]).flatten(1).cpu().double()
        diagonal = leak + right + down + right.roll(1) + down.roll(width)
        lower = torch.diag(diagonal + (diagonal == 0))
        lower.diagonal(-1).sub_(right[:-1])
        lower.diagonal(-width).sub_(down[:-width])
        self.factor = torch.linalg.cholesky(lower)

    def solve(self) -> Tensor:
        solution = torch.cholesky_solve(self.load.flatten(1).cpu().double().T, self.factor)
        return solution.T.to(self.load).reshape(self.load.shape)
