"""Time the photo engine through Python, ComfyUI and the command line, beside a classic swap.

python benchmarks/photo.py PORTRAITS

Each timed call gets a picture that no earlier call of its kind has seen. Needs the `dev` extra.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

import facewright
from facewright.evaluation.baseline import classic_swap
from facewright.evaluation.judge import read
from facewright.media.pictures import read_picture

sys.path.insert(0, str(Path(__file__).parent.parent / "scripts"))
from comfyui_host import Server, serve, widget_defaults

EDITS: dict[str, dict[str, Any]] = {
    "turn": {"yaw": 15},
    "smile": {"smile": 1},
    "light": {"light_azimuth": 60},
    "turn, smile, wink and light": {"yaw": 15, "smile": 1, "wink": 1, "light_azimuth": 60},
}


def report(label: str, seconds: Sequence[float]) -> None:
    print(f"| {label} | {statistics.median(seconds):.2f} | {max(seconds):.2f} | {len(seconds)} |", flush=True)


def timed(calls: Sequence[Callable[[], Any]]) -> list[float]:
    """The first call only warms up."""
    seconds = []
    for call in calls:
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return seconds[1:]


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def in_python(pictures: list[Image.Image], size: str) -> None:
    for name, controls in EDITS.items():
        report(f"Python, {size}: {name}", timed([partial(facewright.edit, p, **controls) for p in pictures]))
    pairs = list(zip(pictures, pictures[1:] + pictures[:1], strict=True))
    report(f"Python, {size}: swap", timed([partial(facewright.swap, *pair) for pair in pairs]))


def classic(source: Image.Image, target: Image.Image) -> None:
    classic_swap(read(source), read(target))


def in_node(server: Server, node: str, files: dict[str, str], **controls: Any) -> float:
    """The server's own clock, from loading the pictures to a saved preview."""
    prompt: dict[str, Any] = {
        name: {"class_type": "LoadImage", "inputs": {"image": file}} for name, file in files.items()
    }
    inputs = widget_defaults(server.nodes[node]) | controls | {name: [name, 0] for name in files}
    prompt["face"] = {"class_type": node, "inputs": inputs}
    prompt["show"] = {"class_type": "PreviewImage", "inputs": {"images": ["face", 0]}}
    stamps = {
        kind: data["timestamp"] for kind, data in server.wait(server.queue(prompt))["status"]["messages"]
    }
    return (stamps["execution_success"] - stamps["execution_start"]) / 1000


def through_files(pictures: list[Image.Image], base: Path) -> None:
    files = [f"{index}.jpg" for index in range(len(pictures))]
    with serve(base) as server:
        for file, picture in zip(files, pictures, strict=True):
            picture.save(base / "input" / file, quality=95)
        turns = [in_node(server, "FacewrightEditFace", {"image": file}, yaw=15) for file in files]
        report("ComfyUI, 1024 px: load, turn, preview", turns[1:])
        swaps = [
            in_node(server, "FacewrightSwapFace", {"source": a, "target": b})
            for a, b in zip(files[1:], files, strict=False)
        ]
        report("ComfyUI, 1024 px: load, swap, preview", swaps[1:])
    command = [sys.executable, "-m", "facewright", "edit", "--yaw", "15", "-o", "out.png"]
    runs = [
        partial(subprocess.run, [*command, f"input/{file}"], cwd=base, check=True, capture_output=True)
        for file in files[:4]
    ]
    report("Command line, 1024 px: start, turn, save", timed(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portraits", type=Path)
    paths = sorted(parser.parse_args().portraits.glob("*.jpg"))

    def sized(size: tuple[int, int], count: int | None = None) -> list[Image.Image]:
        return [ImageOps.pad(read_picture(path), size, color="grey") for path in paths[:count]]

    pictures, before = sized((1024, 1024)), peak_megabytes()
    print("| Work | Median, s | Slowest, s | Calls |\n| --- | --- | --- | --- |")
    in_python(pictures, "1024 px")
    grown = peak_megabytes() - before
    report(
        "Baseline, 1024 px: classic swap",
        timed([partial(classic, *pictures[i : i + 2]) for i in range(3, 11)]),
    )
    in_python(sized((512, 512)), "512 px")
    in_python(sized((6000, 4000), 4), "24 MP")
    with tempfile.TemporaryDirectory() as base:
        through_files(pictures[:9], Path(base))
    print(f"\nPeak memory grew {grown:.0f} MB at 1024 px, and {peak_megabytes() - before:.0f} MB at 24 MP.")


if __name__ == "__main__":
    main()
