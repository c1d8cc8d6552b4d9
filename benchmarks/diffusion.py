"""Time the diffusion engine with the starter weights, beside the photo engine that is its guide.

python benchmarks/diffusion.py PORTRAITS

Each timed call gets a picture that no earlier call of its kind has seen. Needs the `dev` extra.
"""

import json
import subprocess
import sys
import tempfile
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


def through_files(pictures: list[Image.Image], base: Path) -> None:
    workflow = json.loads((ROOT / "workflows" / "Diffusion edit.json").read_text(encoding="utf-8"))
    with serve(base) as server:
        prompt, runs = to_prompt(workflow, server.nodes), []
        sample = next(key for key, node in prompt.items() if node["class_type"] == "FacewrightSample")
        for index, picture in enumerate(pictures):
            picture.save(base / "input" / f"{index}.jpg", quality=95)
            own = {sample: {"class_type": "LoadImage", "inputs": {"image": f"{index}.jpg"}}}
            runs.append(partial(lambda changed: server.wait(server.queue(prompt | changed)), own))
        report("ComfyUI, 1024 px: the Diffusion edit workflow", timed(runs))
    command = [
        sys.executable,
        "-m",
        "facewright",
        "edit",
        "--engine",
        "diffusion",
        "--yaw",
        "15",
        "-o",
        "o.png",
    ]
    run = partial(subprocess.run, cwd=base, check=True, capture_output=True)
    report(
        "Command line, 1024 px: start, turn, save",
        timed([partial(run, [*command, f"input/{i}.jpg"]) for i in range(4)]),
    )


def main(portraits: Path) -> None:
    paths = sorted(portraits.glob("*.jpg"))
    print("| Work | Median, s | Slowest, s | Calls |\n| --- | --- | --- | --- |")
    for name, size, count in (("4K", (3840, 2160), 4), ("1024 px", (1024, 1024), 9)):
        pictures = [ImageOps.pad(read_picture(path), size, color="grey") for path in paths[:count]]
        for work, controls in EDITS.items():
            report(
                f"Python, {name}: {work}", timed([partial(facewright.edit, p, **controls) for p in pictures])
            )
    with tempfile.TemporaryDirectory() as base:
        through_files(pictures, Path(base))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
