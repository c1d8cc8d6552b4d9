"""The one training loop. Each step depends on its number alone, however the work is split or resumed."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import torch
from PIL import Image

from ..core.errors import FacewrightError
from ..core.host import Host
from ..media.pictures import to_pil, write_picture
from ..media.plots import plot
from .processes import mean, processes, shared
from .results import STATE
from .state import State
from .steps import fresh_state, gradients, update
from .tasks import Plan, Task, mean_loss

SAVE_EVERY = 180  # seconds


def train(task: Task, plan: Plan, folder: Path, host: Host) -> None:
    """Resumes from `folder` if it can. It leaves the objective holding the averaged weights."""
    crew, file = processes(), folder / STATE
    task.objective.to(crew.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    state = fresh_state(task, plan, crew.device)
    if file.exists():
        state.load(file)
    _check_crew(plan, len(state.losses))
    objective, due = shared(task.objective), time.monotonic() + SAVE_EVERY
    for step in range(len(state.losses), plan.steps):
        try:
            host.progress(step, plan.steps)
            loss = gradients(objective, task, plan, state)
        except BaseException:  # no weight has moved yet, so the state is whole
            if step and crew.is_main_process:
                state.save(file)
            raise
        update(task, state, plan, loss)
        if (now := time.monotonic()) > due:
            _keep(task, plan, state, folder, host)
            took = time.monotonic() - now
            due = now + SAVE_EVERY * max(1, took / 10)  # large states are saved less often
    _keep(task, plan, state, folder, host)
    state.exchange()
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


@torch.no_grad()
def _review(task: Task, plan: Plan, state: State, host: Host) -> dict[str, Image.Image]:
    """Measure the held-out loss, and draw the losses and the samples."""
    task.objective.eval()
    with state.averaged():
        chunks = [task.held_out[at : at + plan.chunk] for at in range(0, len(task.held_out), plan.chunk)]
        if chunks and len(state.losses) not in dict(state.held_out):
            total = sum(float(mean_loss(task.objective, chunk, plan)) * len(chunk) for chunk in chunks)
            state.held_out.append((len(state.losses), total / len(task.held_out)))
        samples = task.samples()
    host.preview(samples)
    runs = torch.tensor(state.losses).split(math.ceil(len(state.losses) / 100))
    smoothed = [(index * len(runs[0]) + len(run), float(run.mean())) for index, run in enumerate(runs)]
    curves = plot({"training": smoothed, "held out": state.held_out}, "step", "loss", log=True)
    return {"samples.png": to_pil(samples), "loss.png": curves}
