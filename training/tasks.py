"""What the latent engine's objectives share. Each has `samples`, which draws a batch."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from einops import rearrange
from torch import Tensor

from .examples import Examples
from .loop import Example, Plan, Task, batched

Drawer = Callable[[Sequence[Path], int, int], Example]  # from files, a seed and a number
HELD_EXAMPLES, SHOWN = 256, 6


def task_of(
    objective: Any,
    example: Drawer,
    examples: Examples,
    plan: Plan,
    terms: Mapping[str, Any],
    paces: Mapping[str, float] | None = None,
) -> Task:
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
