"""The one training loop. Each step depends on its number alone, however the work is split or resumed."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import default_collate

from ..core.errors import FacewrightError
from ..core.host import Host
from ..media.pictures import to_pil, write_picture
from ..media.plots import plot
from .optimisers import optimisers
from .processes import mean, processes, shared
from .results import STATE
from .state import State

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
    paces: Mapping[str, float] = field(default_factory=dict)  # shares of the rate, by the objective's parts


def train(task: Task, plan: Plan, folder: Path, host: Host) -> None:
    """Resumes from `folder` if it can. It leaves the objective holding the averaged weights."""
    crew, file = processes(), folder / STATE
    task.objective.to(crew.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    state = _fresh_state(task, plan, crew.device)
    if file.exists():
        state.load(file)
    _check_crew(plan, len(state.losses))
    objective, due = shared(task.objective), time.monotonic() + SAVE_EVERY
    for step in range(len(state.losses), plan.steps):
        try:
            host.progress(step, plan.steps)
            loss = _gradients(objective, task, plan, state)
        except BaseException:  # no weight has moved yet, so the state is whole
            if step and crew.is_main_process:
                state.save(file)
            raise
        _update(task, state, plan, loss)
        if (now := time.monotonic()) > due:
            _keep(task, plan, state, folder, host)
            due = now + SAVE_EVERY * max(
                1, (time.monotonic() - now) / 10
            )  # large states are saved less often
    _keep(task, plan, state, folder, host)
    _exchange(state)
    crew.wait_for_everyone()


def _check_crew(plan: Plan, step: int) -> None:
    if plan.batch < (count := processes().num_processes):
        raise FacewrightError(f"A batch of {plan.batch} cannot feed {count} processes. Make it larger.")
    if mean(abs(mean(step) - step)) > 0.1:
        raise FacewrightError(
            "The processes found different states to resume. Give them one shared work folder."
        )


def _keep(task: Task, plan: Plan, state: State, folder: Path, host: Host) -> None:
    if not processes().is_main_process:
        return
    try:
        pictures = _review(task, plan, state, host)
    finally:
        state.save(folder / STATE)
    _show(pictures, folder)
    for left in folder.glob(".*"):  # by a process that was killed while saving
        with suppress(OSError):
            left.unlink()


@torch.no_grad()
def redraw(task: Task, folder: Path) -> None:
    """The samples, for an objective that has changed since `train`."""
    task.objective.eval()
    if processes().is_main_process:
        _show({"samples.png": to_pil(task.samples())}, folder)


def _show(pictures: Mapping[str, Image.Image], folder: Path) -> None:
    for name, picture in pictures.items():
        with suppress(FacewrightError):  # on Windows, a viewer may be holding it
            write_picture(picture, folder / name)


def _paced(task: Task, weights: Mapping[str, Any]) -> dict[float, list[nn.Parameter]]:
    """Each group has its own optimiser, and its gradient is clipped alone."""
    groups: dict[float, list[nn.Parameter]] = {}
    for key, weight in weights.items():
        pace = next((pace for part, pace in task.paces.items() if key.startswith(f"{part}.")), 1.0)
        groups.setdefault(pace, []).append(weight)
    return groups


def _fresh_state(task: Task, plan: Plan, device: torch.device) -> State:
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


def batched(objective: nn.Module, examples: Sequence[Example]) -> Example:
    """On the objective's device."""
    device = next(objective.parameters()).device
    return {name: value.to(device) for name, value in default_collate(list(examples)).items()}


def _loss(objective: nn.Module, examples: Sequence[Example], plan: Plan) -> Tensor:
    batch, device = batched(objective, examples), next(objective.parameters()).device
    if plan.precision == "float32":
        return objective(batch)
    with torch.autocast(device.type, PRECISIONS[plan.precision]):
        return objective(batch)


def _gradients(objective: nn.Module, task: Task, plan: Plan, state: State) -> float:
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
                loss = share * _loss(objective, list(map(task.example, chunk)), plan)
                (state.scaler.scale(loss) if state.scaler else loss).backward()
            total += loss.item()
    return mean(total)


@torch.no_grad()
def _update(task: Task, state: State, plan: Plan, loss: float) -> None:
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
def _review(task: Task, plan: Plan, state: State, host: Host) -> dict[str, Image.Image]:
    """Measure the held-out loss, and draw the losses and the samples."""
    task.objective.eval()
    with _averaged(state):
        chunks = [task.held_out[at : at + plan.chunk] for at in range(0, len(task.held_out), plan.chunk)]
        if chunks and len(state.losses) not in dict(state.held_out):
            total = sum(float(_loss(task.objective, chunk, plan)) * len(chunk) for chunk in chunks)
            state.held_out.append((len(state.losses), total / len(task.held_out)))
        samples = task.samples()
    host.preview(samples)
    runs = torch.tensor(state.losses).split(math.ceil(len(state.losses) / 100))
    smoothed = [(index * len(runs[0]) + len(run), float(run.mean())) for index, run in enumerate(runs)]
    curves = plot({"training": smoothed, "held out": state.held_out}, "step", "loss", log=True)
    return {"samples.png": to_pil(samples), "loss.png": curves}
