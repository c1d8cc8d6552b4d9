"""Frame numbers that follow one another."""

from collections.abc import Iterable
from itertools import groupby


def runs(frames: Iterable[int]) -> list[list[int]]:
    """[1, 2, 5] gives [[1, 2], [5]]."""
    groups = groupby(enumerate(frames), key=lambda pair: pair[1] - pair[0])
    return [[frame for _, frame in group] for _, group in groups]
