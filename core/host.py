"""What long work asks of whatever runs it: ComfyUI, the command line or a script."""

from collections.abc import Iterator, Sequence
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Host(Protocol):
    def progress(self, done: int, total: int) -> None:
        """Show how far the work is. Raises to interrupt it, so callers clean up in `finally`."""


class Silent:
    def progress(self, done: int, total: int) -> None:
        """A script has nowhere to show it."""


def reported(items: Sequence[Item], host: Host) -> Iterator[Item]:
    """The items, with progress reported around each."""
    for done, item in enumerate(items):
        host.progress(done, len(items))
        yield item
    host.progress(len(items), len(items))
