"""Each feature's time through each interface."""

import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from timing import Pictures, heading, megabytes, row, seconds, warm

import facewright
from clips import frames
from facewright.media.pictures import to_pil
from facewright.media.video import write_video

sys.path.insert(0, str(Path(__file__).parent.parent / "scripts"))
from comfyui_host import PACK, Server, serve, widget_defaults

Controls = dict[str, Any]
EDITS: dict[str, Controls] = {
    "smile": {"smile": 1},
    "light": {"light_azimuth": 60},
    "turn": {"yaw": 15},
    "turn, smile, wink and light": {"yaw": 15, "smile": 1, "wink": 1, "light_azimuth": 60},
    "diffusion turn": {"engine": "diffusion", "yaw": 15},
    "diffusion attribute": {"engine": "diffusion", "attributes": "age=0.3"},
}
SWAPS: dict[str, Controls] = {
    "swap": {},
    "latent swap": {"engine": "latent"},
    "Fit Fusion": {"engine": "latent", "mappers": "none"},
}
SLOW = ("diffusion attribute", "Fit Fusion")  # timed at 1024 px alone
SCENES = {"512 px": 6, "1024 px": 10, "10 faces": 3, "24 MP": 3, "24 MP, filled": 3}  # and how many calls


def call(work: str, pictures: Pictures, kind: str, index: int) -> partial[Any]:
    target, faces = pictures.scene(kind, index), "all" if kind == "10 faces" else "largest"
    if work in EDITS:
        return partial(facewright.edit, target, faces=faces, **EDITS[work])
    return partial(facewright.swap, pictures.scene("1024 px", index + 1), target, faces=faces, **SWAPS[work])


def in_python(pictures: Pictures) -> None:
    heading("Warm, s", *SCENES)
    for work in (*EDITS, *SWAPS):
        cells = [
            warm(call(work, pictures, kind, index + 1) for index in range(3 if work in SLOW else many))
            if work not in SLOW or kind == "1024 px"
            else ""
            for kind, many in SCENES.items()
        ]
        row(work, *cells)
    print(f"\nPeak memory: {megabytes(resource.getrusage(resource.RUSAGE_SELF)):.0f} MB")


def _command(folder: Path, label: str, *words: str) -> None:
    usages = []

    def run() -> None:
        line = [sys.executable, "-m", "facewright", *words]
        process = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"facewright {' '.join(words)} failed.")
        usages.append(usage)

    row(label, seconds(run), round(megabytes(usages[0])))


def in_command(pictures: Pictures) -> None:
    heading("Cold: start, read, work, save", "s", "Peak MB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for many in (30, 300):
            write_video(
                map(to_pil, frames(pictures.paths[10], many, 2)), folder / "a.mp4", None, Fraction(25)
            )
            _command(
                folder, f"turn, {many} frames of 384 px", "edit", "a.mp4", "--yaw=15", "-o", f"{many}.mp4"
            )
        runs = [(work, "1024 px") for work in ("turn", "diffusion turn", "swap", "latent swap")]
        for index, (work, kind) in enumerate([*runs, ("turn", "10 faces"), ("turn", "24 MP")]):
            pictures.scene("1024 px", index).save(folder / "a.jpg", quality=95)
            pictures.scene(kind, index + 1).save(folder / "b.jpg", quality=95)
            flags = [f"--{key}={value}" for key, value in (EDITS | SWAPS)[work].items()]
            verb = ["edit"] if work in EDITS else ["swap", "a.jpg"]
            _command(folder, f"{work}, {kind}", *verb, "b.jpg", *flags, "--faces=all", "-o", f"{index}.jpg")


def _node(server: Server, kind: str, **inputs: Any) -> dict[str, Any]:
    return {
        "class_type": f"Facewright{kind}",
        "inputs": widget_defaults(server.nodes[f"Facewright{kind}"]) | inputs,
    }


def _loaded(server: Server, pictures: Pictures, kind: str, index: int) -> dict[str, Any]:
    name = f"{len(list((server.base / 'input').iterdir()))}.jpg"
    pictures.scene(kind, index).save(server.base / "input" / name, quality=95)
    return {"class_type": "LoadImage", "inputs": {"image": name}}


def _run(server: Server, prompt: dict[str, Any]) -> float:
    """By the server's own clock, up to the node `last`. Saving a preview is not counted."""
    shown = {"class_type": "PreviewAny", "inputs": {"source": ["last", 3]}}
    stamps = {
        kind: data["timestamp"]
        for kind, data in server.wait(server.queue(prompt | {"shown": shown}))["status"]["messages"]
    }
    return (stamps["execution_success"] - stamps["execution_start"]) / 1000


def _quick(server: Server, pictures: Pictures, work: str, kind: str, index: int) -> float:
    prompt, faces = {"a": _loaded(server, pictures, kind, index)}, "all" if kind == "10 faces" else "largest"
    if work in EDITS:
        return _run(
            server, prompt | {"last": _node(server, "EditFace", image=["a", 0], faces=faces, **EDITS[work])}
        )
    last = _node(server, "SwapFace", source=["b", 0], target=["a", 0], faces=faces)
    return _run(server, prompt | {"b": _loaded(server, pictures, "1024 px", index + 1), "last": last})


def _slider(
    server: Server, pictures: Pictures, group: str, name: str, value: float, index: int
) -> tuple[float, float]:
    """A stage-by-stage graph on a new picture, and again with one slider moved."""
    prompt = {
        "a": _loaded(server, pictures, "1024 px", index),
        "found": _node(server, "FindFaces", image=["a", 0]),
        "heads": _node(server, "Estimate", faces=["found", 0]),
        "last": _node(server, "WarpPhoto", heads=["edit", 0]),
    }
    whole, moved = (
        _run(server, prompt | {"edit": _node(server, group, heads=["heads", 0], **{name: share * value})})
        for share in (0.9, 1)
    )
    return whole, moved


def in_comfyui(pictures: Pictures) -> None:
    with tempfile.TemporaryDirectory() as name, serve(Path(name)) as server:
        (loading,) = re.findall(rf"([\d.]+) seconds.*{PACK}", (server.base / "log.txt").read_text("utf-8"))
        cold = _quick(server, pictures, "smile", "1024 px", 0)
        print(f"Loading the pack: {loading} s. The first smile: {cold:.2f} s.\n")
        kinds = [kind for kind in SCENES if "filled" not in kind]
        heading("Warm, with Load Image, s", *kinds)
        for work in ("smile", "light", "turn", "swap"):
            times = (
                [_quick(server, pictures, work, kind, n + 1) for n in range(min(SCENES[kind], 6))]
                for kind in kinds
            )
            row(work, *(statistics.median(each[1:]) for each in times))
        print()
        heading("Slider", "Whole graph, s", "Moved, s", "Share")
        for slider in (
            ("EditExpression", "smile", 1),
            ("EditLight", "light_azimuth", 60),
            ("EditPose", "yaw", 15),
        ):
            pairs = [_slider(server, pictures, *slider, index + 1) for index in range(5)]
            whole, moved = map(statistics.median, zip(*pairs, strict=True))
            row(slider[1], whole, moved, f"{moved / whole:.0%}")
