"""Time the diffusion engine with the starter weights, beside the photo engine that is its guide.

python benchmarks/diffusion.py PORTRAITS

Each timed call gets a picture that no earlier call of its kind has seen. Needs the `dev` extra.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

import facewright
from facewright.media.pictures import read_picture

sys.path.insert(0, str(Path(__file__).parent.parent / "scripts"))
from comfyui_host import ROOT, serve, to_prompt
from photo import report, timed

EDITS: dict[str, dict[str, Any]] = {
    "turn, photo engine": {"yaw": 15},
    "turn": {"engine": "diffusion", "yaw": 15},
    "turn from noise": {"engine": "diffusion", "yaw": 15, "guide": False},
    "attribute": {"engine": "diffusion", "attributes": "age=0.3"},
}


def through_files(pictures: list[Image.Image], name: str, command: Callable[[int], list[str]]) -> None:
    """A workflow with a new picture for each of its samples, and the `command` for the nth picture."""
    workflow = json.loads((ROOT / "workflows" / f"{name}.json").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as base:
        with serve(Path(base)) as server:
            for index, picture in enumerate(pictures):
                picture.save(Path(base, "input", f"{index}.jpg"), quality=95)
            prompt = to_prompt(workflow, server.nodes)
            samples = [key for key, node in prompt.items() if node["class_type"] == "FacewrightSample"]

            def queue(index: int) -> None:
                files = {key: f"{(index + n) % len(pictures)}.jpg" for n, key in enumerate(samples)}
                own = {
                    key: {"class_type": "LoadImage", "inputs": {"image": file}} for key, file in files.items()
                }
                server.wait(server.queue(prompt | own))

            report(
                f"ComfyUI, 1024 px: the {name} workflow",
                timed([partial(queue, n) for n in range(len(pictures))]),
            )
        run = partial(subprocess.run, cwd=Path(base, "input"), check=True, capture_output=True)
        lines = ([sys.executable, "-m", "facewright", *command(index), "-o", "o.png"] for index in range(4))
        report("Command line, 1024 px: start, work, save", timed([partial(run, line) for line in lines]))


def sized(portraits: Path) -> Iterator[tuple[str, list[Image.Image]]]:
    """It heads the table. The 1024 px pictures come last."""
    paths = sorted(portraits.glob("*.jpg"))
    print("| Work | Median, s | Slowest, s | Calls |\n| --- | --- | --- | --- |")
    for name, size, count in (("4K", (3840, 2160), 4), ("1024 px", (1024, 1024), 9)):
        yield name, [ImageOps.pad(read_picture(path), size, color="grey") for path in paths[:count]]


def main(portraits: Path) -> None:
    for name, pictures in sized(portraits):
        for work, controls in EDITS.items():
            report(
                f"Python, {name}: {work}", timed([partial(facewright.edit, p, **controls) for p in pictures])
            )
    through_files(
        pictures, "Diffusion edit", lambda n: ["edit", f"{n}.jpg", "--engine=diffusion", "--yaw=15"]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
