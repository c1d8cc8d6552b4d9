"""The one training loop. Each step depends on its number alone, however the work is split or resumed."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.utils.data import default_collate

from ..core.errors import FacewrightError
from ..core.host import Host
from ..media.pictures import to_pil, write_picture
from ..media.plots import plot
from .optimisers import optimisers
from .processes import processes
from .state import State

if TYPE_CHECKING:
    from accelerate import Accelerator

Example = dict[str, Tensor]
SAVE_EVERY = 180  # seconds
PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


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


def train(task: Task, plan: Plan, folder: Path, host: Host) -> State:
    """Resumes from `folder` if it can. It leaves the objective holding the averaged weights."""
    accelerator = processes()
    objective = task.objective.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    state, file = _fresh_state(task, plan, accelerator.device), folder / "state.safetensors"
    if file.exists():
        state.load(file)
    together, saved = accelerator.prepare(objective), time.monotonic()

    def keep() -> None:
        if accelerator.is_main_process:
            _review(task, plan, state, folder, host)
            state.save(file)

    for step in range(len(state.losses), plan.steps):
        try:
            host.progress(step, plan.steps)
        except BaseException:  # between steps, so the state is whole
            if accelerator.is_main_process:
                state.save(file)
            raise
        loss = _gradients(together, task, plan, state, accelerator)
        _update(state, plan, loss)
        if time.monotonic() - saved > SAVE_EVERY:
            keep()
            saved = time.monotonic()
    keep()
    _exchange(state)
    accelerator.wait_for_everyone()
    accelerator.free_memory()
    return state


def _fresh_state(task: Task, plan: Plan, device: torch.device) -> State:
    weights = {key: value for key, value in task.objective.named_parameters() if value.requires_grad}
    free = ("steps", "chunk", "precision", "cool_down")
    terms = {name: value for name, value in asdict(plan).items() if name not in free} | dict(task.terms)
    dtype = torch.bfloat16 if plan.precision == "bfloat16" else torch.float32
    return State(
        terms,
        weights,
        {key: value.detach().clone() for key, value in weights.items()} if plan.ema else {},
        optimisers(plan.optimiser, list(weights.values()), plan.rate, dtype),
        torch.amp.GradScaler(device.type) if plan.precision == "float16" else None,
    )


def _loss(objective: nn.Module, examples: Sequence[Example], plan: Plan) -> Tensor:
    device = next(objective.parameters()).device
    batch = {name: value.to(device) for name, value in default_collate(list(examples)).items()}
    with (
        torch.autocast(device.type, PRECISIONS[plan.precision])
        if plan.precision != "float32"
        else nullcontext()
    ):
        return objective(batch)


def _gradients(
    objective: nn.Module, task: Task, plan: Plan, state: State, accelerator: "Accelerator"
) -> float:
    rank, count, step = accelerator.process_index, accelerator.num_processes, len(state.losses)
    if plan.batch < count:
        raise FacewrightError(f"A batch of {plan.batch} cannot feed {count} processes. Make it larger.")
    mine = range(step * plan.batch + rank, (step + 1) * plan.batch, count)
    total = torch.zeros((), device=accelerator.device)
    objective.train()
    with torch.random.fork_rng([accelerator.device] if accelerator.device.type == "cuda" else []):
        torch.manual_seed(hash((plan.seed, mine[0])))  # for dropout
        for start in range(0, len(mine), plan.chunk):
            chunk = mine[start : start + plan.chunk]
            with nullcontext() if chunk[-1] == mine[-1] else accelerator.no_sync(objective):
                loss = (
                    _loss(objective, list(map(task.example, chunk)), plan) * len(chunk) * count / plan.batch
                )
                accelerator.backward(state.scaler.scale(loss) if state.scaler else loss)
            total += loss.detach()
    return float(accelerator.reduce(total, "mean"))


@torch.no_grad()
def _update(state: State, plan: Plan, loss: float) -> None:
    step, weights = len(state.losses), list(state.weights.values())
    for optimiser in state.optimisers:
        optimiser.param_groups[0]["lr"] = plan.rate_at(step)
        if state.scaler:
            state.scaler.unscale_(optimiser)
    length = float(nn.utils.clip_grad_norm_(weights, 1.0))
    if not math.isfinite(loss) or not (state.scaler or math.isfinite(length)):
        raise FacewrightError(
            f"The loss stopped being a number at step {step}. The last saved state is kept: "
            "run again with precision float32."
        )
    for optimiser in state.optimisers:
        state.scaler.step(optimiser) if state.scaler else optimiser.step()
        optimiser.zero_grad()
    if state.scaler:
        state.scaler.update()
    decay = min(plan.ema, (1 + step) / (10 + step))  # a short run is not an average of its start
    for key, average in state.average.items():
        average.lerp_(state.weights[key], 1 - decay)
    state.losses.append(loss)


def _exchange(state: State) -> None:
    for key, average in state.average.items():
        average.data, state.weights[key].data = state.weights[key].data, average.data


@contextmanager
def _averaged(state: State) -> Iterator[None]:
    _exchange(state)
    try:
        yield
    finally:
        _exchange(state)


@torch.no_grad()
def _review(task: Task, plan: Plan, state: State, folder: Path, host: Host) -> None:
    """Measure the held-out loss, and draw the losses and the samples."""
    task.objective.eval()
    with _averaged(state):
        chunks = [task.held_out[at : at + plan.chunk] for at in range(0, len(task.held_out), plan.chunk)]
        if chunks and len(state.losses) not in dict(state.held_out):
            total = sum(float(_loss(task.objective, chunk, plan)) * len(chunk) for chunk in chunks)
            state.held_out.append((len(state.losses), total / len(task.held_out)))
        samples = task.samples()
    host.preview(samples)
    write_picture(to_pil(samples), folder / "samples.png")
    runs = torch.tensor(state.losses).split(math.ceil(len(state.losses) / 100))
    smoothed = [(index * len(runs[0]) + len(run), float(run.mean())) for index, run in enumerate(runs)]
    write_picture(
        plot({"training": smoothed, "held out": state.held_out}, "step", "loss", log=True),
        folder / "loss.png",
    )
