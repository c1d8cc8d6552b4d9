"""The processes of `accelerate launch`. The library is slow to import, so it is not imported sooner."""

import os
from typing import TYPE_CHECKING

import torch
from torch import nn

if TYPE_CHECKING:
    from accelerate import PartialState


def processes(cpu: bool = False) -> "PartialState":
    """The first call fixes the device."""
    from accelerate import PartialState
    from accelerate.utils import parse_flag_from_env

    # Unless told to use the CPU, processes that find no GPU would each train alone.
    several = int(os.environ.get("WORLD_SIZE", "1")) > 1 and not torch.cuda.is_available()
    return PartialState(cpu=cpu or several or parse_flag_from_env("ACCELERATE_USE_CPU"))


def shared(network: nn.Module) -> nn.Module:
    """Averaging its gradients over the processes. One process alone makes no `Accelerator`, which would fix
    the precision for every other user of the library in ComfyUI."""
    from accelerate import Accelerator

    if (crew := processes()).num_processes == 1:
        return network
    return Accelerator(cpu=crew.device.type == "cpu", mixed_precision="no").prepare(network)


def mean(value: float) -> float:
    """Over the processes, all of which must ask."""
    from accelerate.utils import reduce

    return float(reduce(torch.tensor(float(value), device=processes().device), "mean"))
