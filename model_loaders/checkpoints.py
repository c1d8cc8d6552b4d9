"""Reading a weights file as named tensors, and filling a network from them strictly."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    path: Path
    tensors: Mapping[str, Tensor]  # nested dictionaries give dotted keys, without a leading "state_dict."
    metadata: Mapping[str, str]


def read_checkpoint(path: Path) -> Checkpoint:
    with safe_open(path, "pt") as file:
        return Checkpoint(path, load_file(path), file.metadata() or {})


def build(make: Callable[[], Network], checkpoint: Checkpoint, prefix: str = "") -> Network:
    """The network, frozen and in float32, with the weights whose keys start with `prefix`."""
    with torch.device("meta"):
        network = make()
    weights = {key.removeprefix(prefix): t for key, t in checkpoint.tensors.items() if key.startswith(prefix)}
    network.load_state_dict(weights, assign=True)
    return network.float().to(memory_format=torch.channels_last).requires_grad_(False).eval()
