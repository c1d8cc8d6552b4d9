"""What the loop is given: a task, and a plan for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.utils.data import default_collate

from .examples import Examples

Example = dict[str, Tensor]
Drawer = Callable[[Sequence[Path], int, int], Example]  # from files, a seed and a number
PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
HELD_EXAMPLES, SHOWN = 256, 6


@dataclass(frozen=True)
class Plan:
    batch: int  # over all processes
    rate: float
    steps: int = 0
    ema: float = 0.0
    optimiser: str = "adamw"
    warm_up: int = 0  # steps
    cool_down: float = 0.0  # the last share of the steps, over which the rate falls to nothing
    seed: int = 0
    chunk: int = 16  # examples in memory at once, in each process
    precision: str = "float32"

    def rate_at(self, step: int) -> float:
        left = (self.steps - step) / max(self.cool_down * self.steps, 1)
        return self.rate * min((step + 1) / (self.warm_up + 1), left, 1)


@dataclass(frozen=True, eq=False)
class Task:
    objective: nn.Module  # from a batch to its mean loss; the parameters that require gradients are trained
    example: Callable[[int], Example]  # the run's nth
    held_out: Sequence[Example]
    samples: Callable[[], Tensor]  # a picture of what the objective's networks make now
    terms: Mapping[str, Any]  # what else must be the same to resume
    paces: Mapping[str, float] = field(default_factory=dict)  # shares of the rate, by the objective's parts


def batched(objective: nn.Module, examples: Sequence[Example]) -> Example:
    """On the objective's device."""
    device = next(objective.parameters()).device
    return {name: value.to(device) for name, value in default_collate(list(examples)).items()}


def mean_loss(objective: nn.Module, examples: Sequence[Example], plan: Plan) -> Tensor:
    """In the plan's precision."""
    batch, device = batched(objective, examples), next(objective.parameters()).device
    if plan.precision == "float32":
        return objective(batch)
    with torch.autocast(device.type, PRECISIONS[plan.precision]):
        return objective(batch)


def task_of(
    objective: Any,
    example: Drawer,
    examples: Examples,
    plan: Plan,
    terms: Mapping[str, Any],
    paces: Mapping[str, float] | None = None,
) -> Task:
    """For an objective of the latent engine. Each has `samples`, which draws a batch."""
    fixed = partial(example, examples.held_out or examples.files, 0)
    held = min(len(examples.held_out) * examples.views, 4 * plan.chunk, HELD_EXAMPLES)
    return Task(
        objective,
        partial(example, examples.files, plan.seed),
        list(map(fixed, range(held))),
        lambda: objective.samples(batched(objective, list(map(fixed, range(min(SHOWN, plan.chunk)))))),
        terms,
        paces or {},
    )


def sheet(rows: Sequence[Tensor]) -> Tensor:
    """Batches in -1..1 as the rows of one picture in 0..1."""
    return rearrange(list(rows), "row b c h w -> c (row h) (b w)") / 2 + 0.5
