"""Masked DDIM (DisControlFace, section 4.5) and DDIM inversion, on batches of aligned faces."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..core.controls import Controls, count, number, switch
from ..core.errors import FacewrightError
from ..core.host import Host
from ..networks.controlnet import FaceControlNet
from ..networks.diffae import Control, DiffAE
from ..renderers.filters import fill
from . import ddim
from .semantics import encode


@dataclass(frozen=True)
class Sampling(Controls):
    seed: int = count(0, 0, 2**32 - 1, "Chooses the noise and the hidden patches.")
    steps: int = count(20, 2, 250, "Denoising steps.")
    guide: bool = switch(
        True, "Start from the photo engine's result. Off, start from noise, as the paper does."
    )
    strength: float = number(
        0.1,
        0,
        1,
        "How far the network redraws the guide. Attributes, mixing and inpainting have their own start.",
    )
    detail: float = number(
        1, 0, 1, "How much of the photo's detail is kept. 0 gives the network's own pixels."
    )
    control_weight: float = number(1, 0, 2, "Face-ControlNet's weight. 0 switches it off.", advanced=True)


@dataclass(frozen=True)
class Inverting(Controls):
    inversion_steps: int = count(50, 2, 1000, "More steps find noise that gives the photo back more exactly.")


@dataclass(frozen=True, eq=False)
class Order:
    """One aligned face's walk, which gives a drawing for each of its `shifts`."""

    start: Tensor  # [3, S, S]
    times: tuple[int, ...]
    seen: Tensor  # [steps or 1, drawings or 1, 3, S, S]: what is encoded, for the noisiest step first
    shifts: Tensor | None  # [drawings, code], added to the codes. Without any, it gives the inversion
    snapshots: Tensor | None  # [6, S, S], for Face-ControlNet
    weight: float
    inverted: bool = False  # `start` is a picture, whose noise is found first under the last code
    held: Tensor | None = None  # [4, S, S], for inpainting: a picture, and where it is known

    @property
    def drawings(self) -> int:
        return 1 if self.shifts is None else len(self.shifts)

    @property
    def kind(self) -> Hashable:
        """Orders of one kind can share a batch."""
        shapes = (each if each is None else each.shape for each in (self.shifts, self.snapshots, self.held))
        return self.times, self.weight, self.inverted, self.seen.shape, *shapes


def walked(orders: Sequence[Order], network: DiffAE, steering: FaceControlNet | None, host: Host) -> Tensor:
    """`[orders, drawings, 3, S, S]`, of orders of one kind. They stay on the device until all are done."""
    first, like = orders[0], next(network.parameters())

    def gathered(name: str, copies: int = 1) -> Tensor:
        return (
            torch.stack([getattr(each, name) for each in orders]).to(like.device).repeat_interleave(copies, 0)
        )

    def control(copies: int) -> Control | None:
        if steering is None or first.snapshots is None:
            return None
        return steering.reading(gathered("snapshots", copies).to(like), first.weight)

    seen, x, times = gathered("seen").transpose(0, 1), gathered("start"), first.times
    codes = encode(network, seen.flatten(0, 2)).unflatten(0, seen.shape[:3])
    if first.inverted:
        denoiser = _denoiser(network, dict.fromkeys(times, codes[0, :, -1]), control(1), None)
        x = _last(ddim.invert(denoiser, x, times), len(times), host)
    if first.shifts is not None:
        codes = (codes + gathered("shifts").to(like)).flatten(1, 2).expand(len(times), -1, -1)
        held = None if first.held is None else gathered("held", first.drawings)
        denoiser = _denoiser(
            network, dict(zip(times[::-1], codes, strict=True)), control(first.drawings), held
        )
        x = _last(ddim.decode(denoiser, x.repeat_interleave(first.drawings, 0), times), len(times), host)
    if not (x := x.cpu()).isfinite().all():
        raise FacewrightError(
            f"The network gave values that are not numbers, in {str(like.dtype)[6:]}. Check its weights, "
            "and run it in float32 (in ComfyUI, start with --fp32-unet)."
        )
    return x.unflatten(0, (len(orders), -1))


def _denoiser(
    network: DiffAE, codes: Mapping[int, Tensor], control: Control | None, held: Tensor | None
) -> ddim.Denoiser:
    def denoiser(x: Tensor, t: int) -> Tensor:
        clean = ddim.denoise(network, x, t, codes[t], control)
        clean = clean.where(clean.isfinite(), torch.nan)  # which outlasts the walk's clamps
        if held is None:
            return clean
        # What the guess gets wrong around the hole is spread across it, so that the tone carries on.
        wrong, known = held[:, :3] - clean, held[:, 3:].expand_as(clean)
        return clean + fill(wrong.flatten(0, 1), known.flatten(0, 1)).unflatten(0, (-1, 3))

    return denoiser


def _last(walk: Iterator[tuple[Tensor, Tensor]], steps: int, host: Host) -> Tensor:
    host.progress(0, steps)
    for done in range(1, steps + 1):
        x, clean = next(walk)
        host.preview(clean[0].nan_to_num() / 2 + 0.5)
        host.progress(done, steps)
    return x
