"""Each speed target beside its baseline, in one run."""

import copy
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import scipy.sparse
import torch
from interfaces import call
from PIL import Image
from plain import plainly
from scipy.sparse.linalg import spsolve
from timing import Pictures, heading, row, seconds, warm
from torch import Tensor, nn

import facewright
from clips import clip
from facewright.core.host import Host
from facewright.editing import ddim
from facewright.editing.sampler import Process
from facewright.editing.semantics import encode
from facewright.evaluation.baseline import classic_swap
from facewright.evaluation.judge import read
from facewright.media.pictures import to_tensor
from facewright.networks.controlnet import FaceControlNet
from facewright.networks.diffae import FFHQ256, DiffAE
from facewright.networks.e4e import E4E, E4EConfig
from facewright.renderers.poisson import poisson_blend
from facewright.training.denoising import Denoising
from facewright.training.presets import STARTER

STEPS = 20


def _face(picture: Image.Image) -> np.ndarray:
    hull = cv2.convexHull(read(picture).landmarks.astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(picture.size[::-1], np.uint8), hull, 255)


def _clone(source: Image.Image, target: Image.Image, mask: np.ndarray) -> partial[Any]:
    x, y, width, height = cv2.boundingRect(mask)
    centre = x + width // 2, y + height // 2
    return partial(
        cv2.seamlessClone, np.array(source), np.array(target), mask.copy(), centre, cv2.NORMAL_CLONE
    )


def _exact(source: Tensor, target: Tensor, mask: Tensor) -> Tensor:
    """By a sparse factorisation."""
    line = scipy.sparse.diags([-1.0, 2, -1], [-1, 0, 1], mask.shape[1:]).tolil()
    line[0, 0] = line[-1, -1] = 1
    free, step = mask.numpy().ravel() > 0, (target - source).flatten(1).T.double().numpy()
    laplacian = scipy.sparse.kronsum(line, line, "csr")[free]
    step[free] = spsolve(laplacian[:, free], -laplacian[:, ~free] @ step[~free])
    return (source + torch.from_numpy(step).T.reshape(source.shape)).clamp(0, 1)


def of_photos(pictures: Pictures) -> None:
    heading("Work", "s", "Against", "s", "Ratio")

    def compare(work: str, ours: float, against: str, theirs: float) -> None:
        row(work, ours, against, theirs, ours / theirs)

    scenes = list(pictures.scenes("1024 px", 10))
    jobs = [(source, target, _face(target)) for source, target in zip(scenes[::-1], scenes, strict=True)]
    clone = warm(_clone(*job) for job in jobs)
    times = {
        work: warm(call(work, pictures, "1024 px", n + 1) for n in range(10))
        for work in ("smile", "light", "turn", "swap")
    }
    for work, ours in times.items():
        compare(work, ours, "`seamlessClone`", clone)
    classic = warm(partial(lambda a, b: classic_swap(read(a), read(b)), *job[:2]) for job in jobs)
    compare("swap", times["swap"], "dlib, a 2D warp and `seamlessClone`", classic)
    blends = [(to_tensor(a), to_tensor(b), torch.from_numpy(mask)[None] / 255) for a, b, mask in jobs]
    error = 255 * (poisson_blend(*blends[0]) - _exact(*blends[0])).abs().max()
    compare(
        f"Poisson blend, {error:.2f}/255 from exact",
        warm(partial(poisson_blend, *each) for each in blends),
        "`seamlessClone`",
        clone,
    )

    large, small = (
        warm(call("turn", pictures, kind, n + 1) for n in range(5)) for kind in ("24 MP", "1024 px")
    )
    copying = warm(partial(lambda p: to_tensor(p).clone(), each) for each in pictures.scenes("24 MP", 3))
    compare("turn at 24 MP, less reading its pixels and one copy", large - copying, "1024 px", small)
    turn = partial(facewright.edit, yaw=15)
    short, long = (seconds(partial(turn, clip(pictures.paths[10], many, 2))) for many in (30, 300))
    compare("turn, 300 frames of 384 px", long, "30 frames", short)
    compare(
        "one of those frames",
        long / 300,
        "a still",
        warm(partial(turn, clip(pictures.paths[10], 1)) for _ in range(6)),
    )


def _stand_in(network: nn.Module) -> Any:
    """Its last layers start at zero, which would hide any error."""
    for weight in network.parameters():
        if weight.ndim > 1 and not weight.any():
            nn.init.normal_(weight, std=0.3 * weight[0].numel() ** -0.5)
    return network.eval()


def _against_plain(work: str, ours: Callable[[], Tensor], plain: Callable[[], Tensor]) -> None:
    results: list[Tensor] = []
    with plainly():
        theirs = seconds(lambda: results.append(plain()))
    own = seconds(lambda: results.append(ours()))
    row(
        work,
        own,
        theirs,
        theirs / own,
        float((results[1] - results[0]).square().mean().sqrt() / results[0].std()),
    )


@torch.inference_mode()
def _sampling() -> None:
    network = _stand_in(DiffAE(FFHQ256))
    control = _stand_in(FaceControlNet(FFHQ256)).reading(torch.randn(1, 6, 256, 256))
    masked, noise, times = torch.randn(STEPS, 3, 256, 256), torch.randn(3, 256, 256), ddim.timesteps(STEPS)

    def denoiser(x: Tensor, t: int) -> Tensor:
        return ddim.denoise(network, x, t, network.encoder(masked[times[::-1].index(t), None]), control)

    _against_plain(
        f"Masked DDIM with Face-ControlNet, {STEPS} steps",
        lambda: Process(network, control, Host()).decode(noise, encode(network, masked)[:, None], times),
        lambda: list(ddim.decode(denoiser, noise[None], times))[-1][0],
    )


@torch.inference_mode()
def _inverting() -> None:
    network, face = _stand_in(E4E(E4EConfig())), torch.randn(1, 3, 256, 256)

    def redrawn() -> Tensor:
        return network.decoder(network.invert(face))

    redrawn()
    _against_plain("e4e and StyleGAN2-1024", redrawn, redrawn)


def _training() -> None:
    """In the layout that the training loop gives its networks, against torch's default."""
    batch = {name: torch.randn(32, 3, 64, 64) for name in ("clean", "noise", "seen", "weight")}
    batch["t"], plain = torch.randint(ddim.T, (32,)), Denoising(DiffAE(STARTER))
    ours = copy.deepcopy(plain).to(memory_format=torch.channels_last)
    own, theirs = (
        statistics.median(seconds(lambda each=each: each(batch).backward()) for _ in range(7))
        for each in (ours, plain)  # type: ignore[misc]
    )
    row("A training step of the starter backbone", own, theirs, theirs / own, "")


def of_networks(_: Pictures) -> None:
    torch.manual_seed(0)
    heading("Float32, on random weights", "Ours, s", "Plain, s", "Times faster", "Relative error")
    _inverting()
    _training()
    _sampling()
