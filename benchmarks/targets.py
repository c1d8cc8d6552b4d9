"""Each speed target of the photo engine beside its baseline, in one run."""

from functools import partial
from typing import Any

import cv2
import numpy as np
import scipy.sparse
import torch
from interfaces import call
from PIL import Image
from scipy.sparse.linalg import spsolve
from timing import Pictures, heading, row, seconds, warm
from torch import Tensor

import facewright
from clips import clip
from facewright.evaluation.baseline import classic_swap
from facewright.evaluation.judge import read
from facewright.media.pictures import to_tensor
from facewright.renderers.poisson import poisson_blend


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
