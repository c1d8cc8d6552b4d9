"""Random draws that depend only on a run's seed and an example's number."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Generator, Tensor

from ..core.streams import Item


def chance_of(*numbers: int) -> Generator:
    return Generator().manual_seed(hash(numbers))


def happens(share: float, chance: Generator) -> bool:
    return bool(torch.rand((), generator=chance) < share)


def picked(items: Sequence[Item], chance: Generator) -> Item:
    return items[int(torch.randint(len(items), (), generator=chance))]


@lru_cache(maxsize=2)
def _order(count: int, seed: int, epoch: int) -> Tensor:
    return torch.randperm(count, generator=chance_of(seed, epoch))


def nth_view(files: int, per_file: int, seed: int, number: int) -> tuple[int, int]:
    """The file, and the view in it, of a run's example of that number. Each epoch shows every view once."""
    epoch, place = divmod(number, files * per_file)
    return divmod(int(_order(files * per_file, seed, epoch)[place]), per_file)
