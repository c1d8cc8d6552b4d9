"""The networks beside their baselines, on a GPU if there is one, in each precision that is quick here."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from plain import plainly
from timing import Pictures, heading, row, seconds, warm
from torch import Tensor, nn

import facewright
from facewright.core.host import Host
from facewright.editing import ddim
from facewright.editing.sampler import Order, walked
from facewright.networks.controlnet import FaceControlNet
from facewright.networks.diffae import FFHQ256, DiffAE
from facewright.networks.e4e import E4E, E4EConfig
from facewright.training.denoising import Denoising
from facewright.training.presets import STARTER

STEPS = 20
GPU = torch.cuda.is_available()
DEVICE = "cuda" if GPU else "cpu"
PRECISIONS = [torch.float32, *([torch.bfloat16] if GPU or torch.cpu._is_avx512_bf16_supported() else [])]


def _stand_in(network: nn.Module) -> Any:
    """Its last layers start at zero, which would hide any error."""
    for weight in network.parameters():
        if weight.ndim > 1 and not weight.any():
            nn.init.normal_(weight, std=0.3 * weight[0].numel() ** -0.5)
    return network.eval().to(DEVICE)


def _as_loaded(network: nn.Module) -> Any:
    """A copy in the layout that the loaders and the training loop give."""
    return copy.deepcopy(network).to(memory_format=torch.channels_last)


def _timed(call: Callable[[], Tensor], runs: int) -> tuple[float, Tensor]:
    results: list[Tensor] = []
    timed = [lambda: results.append(call().float().cpu())] * runs
    return warm(timed) if runs > 1 else seconds(timed[0]), results[0]


def _against_plain(
    work: str, ours: Callable[[torch.dtype], Tensor], plain: Callable[[], Tensor], runs: int
) -> None:
    with plainly():
        theirs, exact = _timed(plain, runs)
    for dtype in PRECISIONS:
        own, result = _timed(partial(ours, dtype), runs)
        error = float((result - exact).square().mean().sqrt() / exact.std())
        row(work, str(dtype)[6:], own, theirs, theirs / own, error)


@torch.inference_mode()
def _sampling(faces: int) -> None:
    network, steering = _stand_in(DiffAE(FFHQ256)), _stand_in(FaceControlNet(FFHQ256))
    snapshots, masked = torch.randn(6, 256, 256), torch.randn(STEPS, 1, 3, 256, 256)
    times = tuple(ddim.timesteps(STEPS))
    order = Order(torch.randn(3, 256, 256), times, masked, torch.zeros(1, FFHQ256.code), snapshots, 1.0)
    ours = _as_loaded(network), _as_loaded(steering)
    control = steering.reading(snapshots[None].to(DEVICE))

    def denoiser(x: Tensor, t: int) -> Tensor:
        return ddim.denoise(network, x, t, network.encoder(masked[times[::-1].index(t)].to(DEVICE)), control)

    def plain() -> Tensor:
        start = order.start[None].to(DEVICE)
        return torch.stack([list(ddim.decode(denoiser, start, times))[-1][0] for _ in range(faces)])

    _against_plain(
        f"Masked DDIM with Face-ControlNet, {STEPS} steps, faces: {faces}",
        lambda dtype: walked([order] * faces, ours[0].to(dtype), ours[1].to(dtype), Host()),
        plain,
        3 if GPU else 1,
    )


@torch.inference_mode()
def _inverting() -> None:
    network, face = _stand_in(E4E(E4EConfig())), torch.randn(1, 3, 256, 256, device=DEVICE)

    def redrawn(e4e: E4E, dtype: torch.dtype = torch.float32) -> Tensor:
        return e4e.to(dtype).decoder(e4e.invert(face.to(dtype)))

    ours = partial(redrawn, _as_loaded(network))
    _against_plain("e4e and StyleGAN2-1024", ours, partial(redrawn, network), 4)


def _training() -> None:
    batch = {name: torch.randn(32, 3, 64, 64, device=DEVICE) for name in ("clean", "noise", "seen", "weight")}
    batch["t"], plain = torch.randint(ddim.T, (32,), device=DEVICE), Denoising(_stand_in(DiffAE(STARTER)))
    ours = _as_loaded(plain)

    def step(objective: nn.Module, dtype: torch.dtype = torch.float32) -> Tensor:
        with torch.autocast(DEVICE, torch.bfloat16, enabled=dtype != torch.float32):
            loss = objective(batch)
        return torch.autograd.grad(loss, list(objective.parameters()))[-1]

    _against_plain("A training step of the starter backbone", partial(step, ours), partial(step, plain), 7)


def _rounding(pictures: Pictures) -> None:
    heading("Starter weights in bfloat16", "Mean change of a pixel, of 255", "Of the worst thousandth")
    scenes = list(pictures.scenes("512 px", 6))
    works: dict[str, Callable[..., Any]] = {
        "diffusion attribute": partial(facewright.edit, engine="diffusion", attributes="age=0.3"),
        "latent swap": partial(facewright.swap, pictures.portrait(512, 1), engine="latent"),
    }
    for work, run in works.items():
        changes = [np.abs(np.asarray(run(each, precision="bfloat16"), int) - run(each)) for each in scenes]
        row(work, float(np.mean(changes)), float(np.quantile(changes, 0.999)))


def of_networks(pictures: Pictures) -> None:
    torch.manual_seed(0)
    _rounding(pictures)
    print()
    heading(f"Random weights, on {DEVICE}", "Precision", "Ours, s", "Plain, s", "Times faster", "Error")
    _inverting()
    _training()
    for faces in (1, 8) if GPU else (1,):
        _sampling(faces)
