"""One step of training: the gradients of its examples, then the update."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

import torch
from torch import nn

from ..core.errors import FacewrightError
from .optimisers import optimisers
from .processes import mean, processes
from .state import State
from .tasks import Plan, Task, mean_loss


def _paced(task: Task, weights: Mapping[str, Any]) -> dict[float, list[nn.Parameter]]:
    """Each group has its own optimiser, and its gradient is clipped alone."""
    groups: dict[float, list[nn.Parameter]] = {}
    for key, weight in weights.items():
        pace = next((pace for part, pace in task.paces.items() if key.startswith(f"{part}.")), 1.0)
        groups.setdefault(pace, []).append(weight)
    return groups


def fresh_state(task: Task, plan: Plan, device: torch.device) -> State:
    weights = {key: value for key, value in task.objective.named_parameters() if value.requires_grad}
    free = ("steps", "chunk", "precision", "cool_down")
    terms = {name: value for name, value in asdict(plan).items() if name not in free} | dict(task.terms)
    dtype = torch.bfloat16 if plan.precision == "bfloat16" else torch.float32
    return State(
        terms,
        weights,
        {key: value.detach().clone() for key, value in weights.items()} if plan.ema else {},
        [
            each
            for pace, some in _paced(task, weights).items()
            for each in optimisers(plan.optimiser, some, pace * plan.rate, dtype)
        ],
        torch.amp.GradScaler(device.type) if plan.precision == "float16" else None,
    )


def gradients(objective: nn.Module, task: Task, plan: Plan, state: State) -> float:
    """Accumulates those of the next step, chunk by chunk, and gives its loss."""
    crew, step = processes(), len(state.losses)
    mine = range(step * plan.batch + crew.process_index, (step + 1) * plan.batch, crew.num_processes)
    total, alone = 0.0, getattr(objective, "no_sync", nullcontext)
    objective.train()
    with torch.random.fork_rng([crew.device] if crew.device.type == "cuda" else []):
        torch.manual_seed(hash((plan.seed, mine[0])))  # for dropout
        for start in range(0, len(mine), plan.chunk):
            chunk = mine[start : start + plan.chunk]
            share = len(chunk) * crew.num_processes / plan.batch
            with nullcontext() if chunk[-1] == mine[-1] else alone():
                loss = share * mean_loss(objective, list(map(task.example, chunk)), plan)
                (state.scaler.scale(loss) if state.scaler else loss).backward()
            total += loss.item()
    return mean(total)


@torch.no_grad()
def update(task: Task, state: State, plan: Plan, loss: float) -> None:
    step, paced = len(state.losses), _paced(task, state.weights).values()
    for optimiser in state.optimisers:
        optimiser.param_groups[0]["lr"] = plan.rate_at(step) * (optimiser.defaults["lr"] / plan.rate)
        if state.scaler:
            state.scaler.unscale_(optimiser)
    length = sum(float(nn.utils.clip_grad_norm_(weights, 1.0)) for weights in paced)
    if not math.isfinite(loss) or not (state.scaler or math.isfinite(length)):
        raise FacewrightError(
            f"The loss stopped being a number at step {step}. The last saved state is kept: "
            "run again with precision float32."
        )
    for optimiser in state.optimisers:
        if math.isfinite(length):  # clipping spreads an overflow to gradients that the scaler found sound
            optimiser.step()
        optimiser.zero_grad()
    if state.scaler:
        state.scaler.update()
    decay = min(plan.ema, (1 + step) / (10 + step))  # a short run is not an average of its start
    for key, average in state.average.items():
        average.lerp_(state.weights[key], 1 - decay)
    state.losses.append(loss)
