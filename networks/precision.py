"""Keeping a step out of mixed precision."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor


def unmixed(like: Tensor) -> AbstractContextManager[object]:
    """Switches autocast off on that tensor's device. torch 2.4 has none on Apple's, and refuses to."""
    kind = like.device.type
    return torch.autocast(kind, enabled=False) if torch.amp.is_autocast_available(kind) else nullcontext()
