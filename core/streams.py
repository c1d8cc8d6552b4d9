"""Batches that are made item by item, so that a clip is never held whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

Item = TypeVar("Item")
Made = TypeVar("Made", covariant=True)


class Batch(Protocol[Made]):
    """A list, a tuple or a Stream."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Made]: ...


@dataclass(frozen=True, eq=False)
class Stream(Generic[Made]):
    """Its items are made anew each time that it is gone through."""

    count: int
    start: Callable[[], Iterator[Made]]

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Made]:
        return self.start()


def mapped(make: Callable[[Item], Made], items: Batch[Item]) -> Stream[Made]:
    return Stream(len(items), lambda: map(make, items))
