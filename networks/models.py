"""A network with the name and fingerprint of its weights; and copies of one that can learn."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from ..core.errors import FacewrightError

Network = TypeVar("Network", bound=nn.Module)


def fingerprint(network: nn.Module) -> str:
    """The same for a network in float32 and float16, and quick however large it is."""
    digest = hashlib.sha256()
    for key, value in sorted(network.state_dict().items()):
        digest.update(
            key.encode() + torch.atleast_1d(value)[:1].flatten()[:256].half().cpu().numpy().tobytes()
        )
    return digest.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Model(Generic[Network]):
    """`network` runs on whatever device and dtype it has been moved to."""

    name: str  # the file's, for errors
    network: Network
    fingerprint: str = ""  # taken as it was loaded, before any host rounded it

    def answer(self, method: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """What one of the network's methods gives for a single item, as CPU float32."""
        return self.answers(method, *(each[None] for each in inputs), at_once=1)[0]

    @torch.no_grad()
    def answers(self, method: Callable[..., Tensor], *inputs: Tensor, at_once: int) -> Tensor:
        """The same for a batch, which goes to the device once and comes back once."""
        like = next(self.network.parameters())
        chunks = zip(*(each.to(like).split(at_once) for each in inputs), strict=True)
        result = torch.cat([method(*chunk) for chunk in chunks]).to("cpu", torch.float32)
        if not result.isfinite().all():
            raise FacewrightError(
                f"'{self.name}' gave values that are not finite. Run it in float32 (in ComfyUI, start with "
                "--fp32-unet); if it already is, the file is damaged."
            )
        return result


@contextmanager
def learning(seed: int) -> Iterator[None]:
    """ComfyUI runs nodes in inference mode, whose tensors pass no gradient. Networks are copied in here."""
    with torch.inference_mode(False), torch.enable_grad(), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def copy_of(network: Network) -> Network:
    """In float32 on the CPU, wherever and however its host keeps the original."""
    copy = type(network)(network.config)
    copy.load_state_dict(network.state_dict())
    return copy


def frozen_copy(network: Network) -> Network:
    return copy_of(network).requires_grad_(False).eval()
