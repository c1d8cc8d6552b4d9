"""Flicker on clips.

python benchmarks/clips.py PORTRAITS

A clip is a portrait under sensor noise.
"""

import argparse
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from PIL import ImageOps
from torch import Tensor

import facewright
from facewright.media.pictures import read_picture, to_tensor

SIDE, NOISE = 384, 2 / 255


def frames(path: Path, count: int, drift: int = 0) -> Iterator[Tensor]:
    picture = to_tensor(ImageOps.fit(read_picture(path), (SIDE, SIDE)))
    for index in range(count):
        moved = picture.roll(drift * abs(index % 20 - 10), 2)
        yield (moved + NOISE * torch.randn_like(moved)).clamp(0, 1)


def clip(path: Path, count: int, drift: int = 0) -> Tensor:
    return torch.stack(list(frames(path, count, drift))).permute(0, 2, 3, 1)


def flicker(run: Callable[[Tensor], Tensor], still: Tensor) -> float:
    """The mean change from frame to frame where the edit changed most, after over before."""
    result = run(still)
    changed = (result - still).mean(0).abs().amax(-1) > 4 / 255
    return float(result.diff(dim=0)[:, changed].abs().mean() / still.diff(dim=0)[:, changed].abs().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portraits", type=Path)
    source, *paths = sorted(parser.parse_args().portraits.glob("*.jpg"))[3::7]
    torch.manual_seed(0)
    runs: dict[str, Callable[..., Tensor]] = {
        "turn": partial(facewright.edit, yaw=10),
        "turn, separate": partial(facewright.edit, yaw=10, sequence="separate"),
        "smile and blink": partial(facewright.edit, smile=1, blink=0.7),
        "light": partial(facewright.edit, light_azimuth=60),
        "diffusion turn": partial(facewright.edit, engine="diffusion", yaw=10),
        "swap": partial(facewright.swap, source),
        "latent swap": partial(facewright.swap, source, engine="latent"),
    }
    print("| Work | Flicker (worst) |\n|---|---|")
    for label, run in runs.items():
        ratios = [flicker(run, clip(path, 8)) for path in paths]
        print(f"| {label} | {statistics.mean(ratios):.2f} ({max(ratios):.2f}) |", flush=True)


if __name__ == "__main__":
    main()
