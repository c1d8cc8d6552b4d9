"""Masked DDIM (DisControlFace, section 4.5) and DDIM inversion, on one aligned face."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..core.controls import Controls, count, number, switch
from ..core.errors import FacewrightError
from ..core.host import Host
from ..model_loaders.diffusion import Weights
from ..networks.diffae import Control, DiffAE
from ..renderers.filters import fill
from . import ddim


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
class Process:
    """The networks, ready to run, with the snapshots of one face."""

    network: DiffAE
    control: Control | None
    host: Host

    @classmethod
    def placed(cls, weights: Weights, snapshots: Tensor | None, weight: float, host: Host) -> "Process":
        network, steering = weights.backbone.network, weights.control
        if steering is None or snapshots is None:
            host.place(network)
            return cls(network, None, host)
        host.place(network, steering.network)
        return cls(
            network, steering.network.reading(snapshots[None].to(next(network.parameters())), weight), host
        )

    def invert(self, picture: Tensor, code: Tensor, times: Sequence[int]) -> Tensor:
        """`[3, S, S]`: the noise that decodes to the picture under a `[code]`."""
        denoiser = self._denoiser(dict.fromkeys(times, code[None]))
        return self._last(ddim.invert(denoiser, picture[None].to(code.device), times), len(times))[0]

    def decode(
        self, x: Tensor, codes: Tensor, times: Sequence[int], held: tuple[Tensor, Tensor] | None = None
    ) -> Tensor:
        """`[B, 3, S, S]` pictures from one sample, under `[steps, B, code]` codes, the noisiest step's first.

        `held` is a picture and a mask of where it is known, for inpainting.
        """
        free = self._denoiser(dict(zip(reversed(times), codes, strict=True)))

        def denoiser(x: Tensor, t: int) -> Tensor:
            clean = free(x, t)
            if held is None:
                return clean
            # What the guess gets wrong around the hole is spread across it, so that the tone carries on.
            picture, known = held
            return clean + torch.stack([fill(picture - each, known) for each in clean.cpu()]).to(x)

        start = x.to(codes.device).expand(codes.shape[1], -1, -1, -1)
        return self._last(ddim.decode(denoiser, start, times), len(times))

    def _denoiser(self, codes: Mapping[int, Tensor]) -> ddim.Denoiser:
        def denoiser(x: Tensor, t: int) -> Tensor:
            clean = ddim.denoise(self.network, x, t, codes[t], self.control)
            if not clean.isfinite().all():
                raise FacewrightError(
                    f"The network gave values that are not numbers, in {str(codes[t].dtype)[6:]}. Check its "
                    "weights, and run it in float32 (start ComfyUI with --fp32-unet)."
                )
            return clean

        return denoiser

    def _last(self, walk: Iterator[tuple[Tensor, Tensor]], steps: int) -> Tensor:
        self.host.progress(0, steps)
        for done in range(1, steps + 1):
            x, clean = next(walk)
            self.host.preview(clean[0] / 2 + 0.5)
            self.host.progress(done, steps)
        return x.cpu()
