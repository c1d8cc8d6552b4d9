"""The reference cases: what the authors' code gave on stand-in weights.

FACEWRIGHT_REFERENCE and FACEWRIGHT_REFERENCE_SEED name another recording and the seed that it was made with.
"""

import json
import os
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import torch
from reference import synthetic
from safetensors.torch import load_file

CALLBACKS = "pytorch_lightning.callbacks.model_checkpoint"


@dataclass(frozen=True)
class Case:
    path: Path  # of the manifest
    seed: int

    @cached_property
    def manifest(self):
        return json.loads(self.path.read_text())

    @cached_property
    def expected(self):
        return load_file(self.path.with_suffix(".safetensors"))

    def state_dict(self):
        """The stand-in weights, made anew on each call, as they can be large."""
        return synthetic.state_dict(self.path, self.seed)

    def tensor(self, name, shape, mean=0.0, std=1.0):
        """An input that the manifest's `case` names."""
        return synthetic.tensor(name, shape, self.seed, mean, std)


def case(name):
    folder = Path(os.environ.get("FACEWRIGHT_REFERENCE") or Path(__file__).parent / "reference")
    return Case(folder / f"{name}.json", int(os.environ.get("FACEWRIGHT_REFERENCE_SEED") or 0))


def save_lightning(state_dict, path, **options):
    """A checkpoint as Lightning 1.4 writes it, whose `callbacks` are keyed by a class."""
    callback = type("ModelCheckpoint", (), {"__module__": CALLBACKS})
    module = ModuleType(CALLBACKS)
    module.ModelCheckpoint = callback
    content = {
        "epoch": 3,
        "pytorch-lightning_version": "1.4.5",
        "state_dict": state_dict,
        "callbacks": {callback: {"best_model_score": torch.tensor(0.5), "dirpath": "checkpoints"}},
        "optimizer_states": [{"state": {0: {"exp_avg": torch.zeros(2)}}, "param_groups": [{"lr": 1e-4}]}],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with patch.dict(sys.modules, {"pytorch_lightning": module, CALLBACKS: module}):
        torch.save(content, path, **options)
    return path
