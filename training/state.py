"""A run's state on disk: one safetensors file, replaced whole."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.files import replacing

FORMAT, VERSION = "facewright-training", "1"


@dataclass(eq=False)
class State:
    """All that the next step depends on. `terms` are what a run must share with it to resume from it."""

    terms: Mapping[str, Any]
    weights: Mapping[str, Tensor]
    average: Mapping[str, Tensor]
    optimisers: list[torch.optim.Optimizer]
    scaler: Any  # a GradScaler, in float16 only
    losses: list[float] = field(default_factory=list)  # one for each step done
    held_out: list[tuple[int, float]] = field(default_factory=list)

    def exchange(self) -> None:
        """Swap the weights with their averages."""
        for key, average in self.average.items():
            average.data, self.weights[key].data = self.weights[key].data, average.data

    @contextmanager
    def averaged(self) -> Iterator[None]:
        self.exchange()
        try:
            yield
        finally:
            self.exchange()

    def save(self, path: Path) -> None:
        tensors = {"losses": torch.tensor(self.losses), **self._weights()}
        for number, optimiser in enumerate(self.optimisers):
            for index, slots in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser.{number}.{index}.{slot}": value for slot, value in slots.items()}
        notes = {
            "terms": self.terms,
            "held_out": self.held_out,
            "scaler": self.scaler and self.scaler.state_dict(),
        }
        metadata = {"format": FORMAT, "version": VERSION, "notes": json.dumps(notes)}
        with replacing(path) as partial:
            save_file(
                {key: value.detach().cpu().contiguous() for key, value in tensors.items()}, partial, metadata
            )
            with partial.open("r+b") as file:
                os.fsync(file.fileno())  # or a power cut could lose both states

    @torch.no_grad()
    def load(self, path: Path) -> None:
        notes, tensors = self._notes(path), load_file(path)
        for key, weight in self._weights().items():
            weight.copy_(tensors[key])
        for number, optimiser in enumerate(self.optimisers):
            slots: dict[int, dict[str, Tensor]] = {}
            parameters = optimiser.param_groups[0]["params"]
            for key in (key for key in tensors if key.startswith(f"optimiser.{number}.")):
                *_, index, slot = key.split(".")
                value, weight = tensors[key], parameters[int(index)]
                # Fused optimisers need each slot laid out in memory as its weight is.
                laid_out = torch.empty_like(weight).copy_(value) if value.ndim else value.clone()
                slots.setdefault(int(index), {})[slot] = laid_out
            optimiser.load_state_dict({**optimiser.state_dict(), "state": slots})
        if self.scaler and notes["scaler"]:
            self.scaler.load_state_dict(notes["scaler"])
        self.losses, self.held_out = tensors["losses"].tolist(), list(map(tuple, notes["held_out"]))

    def _weights(self) -> dict[str, Tensor]:
        groups = {"weights": self.weights, "average": self.average}
        return {
            f"{group}.{key}": value for group, tensors in groups.items() for key, value in tensors.items()
        }

    def _notes(self, path: Path) -> dict[str, Any]:
        remedy = "Give this run another name, or delete that file to start again."
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
        except SafetensorError as error:
            raise FacewrightError(f"'{path}' is damaged ({error}). {remedy}") from error
        if (metadata.get("format"), metadata.get("version")) != (FORMAT, VERSION):
            raise FacewrightError(f"'{path}' is not training state that this version reads. {remedy}")
        notes = json.loads(metadata["notes"])
        for name, value in json.loads(json.dumps(self.terms)).items():
            held = notes["terms"].get(name)
            if isinstance(held, dict):  # a config may have gained fields since
                held = value | held
            if held != value:
                raise FacewrightError(f"'{path}' is of a run that differs in its {name}. {remedy}")
        return notes
