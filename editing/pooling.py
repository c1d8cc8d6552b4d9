"""Running the sampler for many faces and frames together, as far as memory allows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Generic, TypeVar

import torch
from torch import Tensor

from ..core.host import Host
from ..core.streams import Batch, Item, Stream
from ..model_loaders.diffusion import Weights
from .sampler import Order, walked

Made = TypeVar("Made")
WAITING = 2**23  # pixels of pictures that may wait for a batch to fill


@dataclass(frozen=True, eq=False)
class Job(Generic[Made]):
    """What a picture needs of the sampler, and what it then makes of each order's drawings."""

    orders: Sequence[Order]
    finish: Callable[[Sequence[Tensor]], Made]
    pixels: int = 0  # that it holds meanwhile


@dataclass(frozen=True, eq=False)
class Pool:
    weights: Weights
    host: Host

    def done(self, job: Job[Made]) -> Made:
        return job.finish(list(self._drawings(job.orders)))

    def each(self, plan: Callable[[Item], Job[Made]], items: Batch[Item]) -> Stream[tuple[Item, Made]]:
        @torch.inference_mode()
        def results() -> Iterator[tuple[Item, Made]]:
            jobs = ((item, plan(item)) for item in items)
            while waiting := self._filled(jobs):
                drawings = iter(list(self._drawings([order for _, job in waiting for order in job.orders])))
                while waiting:
                    item, job = waiting.pop(0)
                    yield item, job.finish(list(islice(drawings, len(job.orders))))

        return Stream(len(items), results)

    def _filled(self, jobs: Iterator[tuple[Item, Job[Made]]]) -> list[tuple[Item, Job[Made]]]:
        waiting, drawings, pixels = [], 0, 0
        for item, job in jobs:
            waiting.append((item, job))
            drawings, pixels = drawings + sum(order.drawings for order in job.orders), pixels + job.pixels
            if not drawings or drawings >= self._room() or pixels >= WAITING:
                break
        return waiting

    def _room(self) -> int:
        """In drawings, once the networks are placed."""
        network, control = self.weights.backbone.network, self.weights.control
        self.host.place(network, *([control.network] if control else []))
        return self.host.at_once(network)

    def _drawings(self, orders: Sequence[Order]) -> Iterator[Tensor]:
        network, control = self.weights.backbone.network, self.weights.control
        for _, alike in groupby(orders, lambda order: order.kind):
            run = list(alike)
            many = max(self._room() // run[0].drawings, 1)
            for at in range(0, len(run), many):
                yield from walked(
                    run[at : at + many], network, control.network if control else None, self.host
                )
