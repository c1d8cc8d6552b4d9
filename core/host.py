"""What long work asks of whatever runs it: ComfyUI, the command line or a script."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .errors import FacewrightWarning
from .streams import Batch, Item

if TYPE_CHECKING:  # the command's overview starts without torch
    from torch import Tensor, device, nn

CPU_ROOM = 2**28  # bytes for a batch on a CPU, where only small networks gain by one
LARGEST_BATCH = 32


class Host:
    """As a script runs it, with nowhere to show anything. The shell and ComfyUI override what they can."""

    def progress(self, done: int, total: int) -> None:
        """Show how far the work is. Raises to interrupt it, so callers clean up in `finally`."""

    def tell(self, message: str) -> None:
        """Let the user know of something that does not stop the work."""
        warnings.warn(message, FacewrightWarning, stacklevel=2)

    def preview(self, picture: "Tensor") -> None:
        """Show a `[3, H, W]` picture in 0..1 of the work so far, with the next progress."""

    def place(self, *networks: "nn.Module") -> None:
        """Put networks where they run together. Callers then follow their parameters' device and dtype."""
        import torch

        for network in networks:
            network.to("cuda" if torch.cuda.is_available() else "cpu")

    def free_memory(self, gpu: "device") -> int:
        import torch

        cached = torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
        return torch.cuda.mem_get_info(gpu)[0] + cached

    def at_once(self, network: "nn.Module") -> int:
        """How many items a placed network may take together. Each needs its `item_memory`, in bytes."""
        where = next(network.parameters()).device
        room = CPU_ROOM if where.type == "cpu" else self.free_memory(where) // 2
        return min(max(room // getattr(network, "item_memory", 2**25), 1), LARGEST_BATCH)


def reported(items: Batch[Item], host: Host) -> Iterator[Item]:
    """The items, with progress reported around each."""
    for done, item in enumerate(items):
        host.progress(done, max(len(items), done + 1))  # a video may hold more than it says
        yield item
    host.progress(len(items), len(items))
