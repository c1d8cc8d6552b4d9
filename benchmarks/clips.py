"""Flicker, time and memory on clips.

python benchmarks/clips.py PORTRAITS

A clip is a portrait that drifts sideways, under sensor noise. Needs the `dev` extra, on Linux or macOS.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import torch
from photo import timed
from PIL import Image, ImageOps
from torch import Tensor

import facewright
from facewright.media.pictures import read_picture, to_pil, to_tensor
from facewright.media.video import write_video

sys.path.insert(0, str(Path(__file__).parent.parent / "scripts"))
from comfyui_host import serve, widget_defaults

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


def in_node(pictures: list[Image.Image], base: Path) -> float:
    with serve(base) as server:
        first, *others = pictures
        first.save(base / "input" / "clip.png", save_all=True, append_images=others)
        prompt: dict[str, Any] = {
            "clip": {"class_type": "LoadImage", "inputs": {"image": "clip.png"}},
            "edit": {"class_type": "FacewrightEditFace"},
            "show": {"class_type": "PreviewAny", "inputs": {"source": ["edit", 3]}},
        }
        for yaw in (5, 10):  # the first warms up
            prompt["edit"]["inputs"] = widget_defaults(server.nodes["FacewrightEditFace"]) | {
                "image": ["clip", 0],
                "yaw": yaw,
            }
            stamps = {
                kind: data["timestamp"]
                for kind, data in server.wait(server.queue(prompt))["status"]["messages"]
            }
    return (stamps["execution_success"] - stamps["execution_start"]) / 1000


def in_command(path: Path, count: int, folder: Path) -> None:
    write_video(map(to_pil, frames(path, count, 2)), folder / "in.mp4", None, Fraction(25))
    command = [sys.executable, "-m", "facewright", "edit", "in.mp4", "--yaw", "10", "-o", "out.mp4"]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"Command, {count} frames: {time.perf_counter() - start:.0f} s, peak {peak:.0f} MB, exit {status}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portraits", type=Path)
    source, *paths = sorted(parser.parse_args().portraits.glob("*.jpg"))[3::7]
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as name:
        for count in (50, 500):  # first, as a child's peak starts from its parent's size
            in_command(paths[0], count, Path(name))
        seconds = in_node([to_pil(frame) for frame in frames(paths[1], 30, 2)], Path(name))
    print(f"ComfyUI, turn: {seconds / 30:.2f} s a frame")
    runs: dict[str, Callable[..., Tensor]] = {
        "turn": partial(facewright.edit, yaw=10),
        "turn, separate": partial(facewright.edit, yaw=10, sequence="separate"),
        "smile and blink": partial(facewright.edit, smile=1, blink=0.7),
        "light": partial(facewright.edit, light_azimuth=60),
        "diffusion turn": partial(facewright.edit, engine="diffusion", yaw=10),
        "swap": partial(facewright.swap, source),
        "latent swap": partial(facewright.swap, source, engine="latent"),
    }
    print("| Work | Flicker (worst) | A frame, s | A still, s |\n|---|---|---|---|")
    for label, run in runs.items():
        ratios = [flicker(run, clip(path, 8)) for path in paths]
        steady = f"{statistics.mean(ratios):.2f} ({max(ratios):.2f})"
        (frame,) = timed([lambda: None, partial(run, clip(paths[2], 20, 2))])
        still = statistics.median(timed([partial(run, clip(path, 1)) for path in (paths[0], *paths)]))
        print(
            f"| {label} | {steady} | {frame / 20:.2f} | {still:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
