"""Compare our rasteriser with pytorch3d's on the built-in head: agreement and time, on the CPU.

    micromamba create -p p3d -c conda-forge python=3.9 "pytorch3d=0.7.4=cpu*" safetensors packaging "numpy<2"
    python benchmarks/rasteriser.py --python p3d/bin/python

pytorch3d runs in that interpreter, which is given this same file. `--record` rewrites the tests' reference.
"""

import argparse
import importlib
import math
import subprocess
import sys
import tempfile
import time
import types
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "tests" / "data" / "pytorch3d.safetensors"
Tensors = dict[str, Tensor]


def renderer(name: str) -> types.ModuleType:
    """One module of `renderers/`, without the rest of the pack, which needs a newer Python."""
    package = sys.modules.setdefault("pack", types.ModuleType("pack"))
    package.__path__ = [str(ROOT)]
    return importlib.import_module(f"pack.renderers.{name}")


def draw(name: str, scene: Tensors) -> Tensors:
    """The fragments and the best time of as many runs as start within a second."""
    rasterise, size = renderer(name).rasterise, tuple(scene["size"].tolist())
    rasterise(scene["vertices"], scene["triangles"], (8, 8))  # pays for the imports
    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        fragments = rasterise(scene["vertices"], scene["triangles"], size)
        times.append(time.perf_counter() - start)
    drawn = {key: value.contiguous() for key, value in vars(fragments).items()}
    return {**drawn, "seconds": torch.tensor(min(times))}


def draw_elsewhere(python: Path, scene: Tensors) -> Tensors:
    with tempfile.TemporaryDirectory() as folder:
        given, drawn = Path(folder, "scene"), Path(folder, "fragments")
        save_file(scene, given)
        if subprocess.run([str(python), __file__, "--worker", str(given), str(drawn)]).returncode:
            sys.exit(f"{python} could not draw. Name an interpreter that has pytorch3d and safetensors.")
        return {key: value.clone() for key, value in load_file(drawn).items()}


def head_scene(side: int) -> Tensors:
    """The head turned by 20 degrees, filling most of a square."""
    head = load_file(ROOT / "assets" / "head.safetensors")
    cos, sin = math.cos(math.radians(20)), math.sin(math.radians(20))
    points = head["vertices"].float() @ torch.tensor([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
    points -= (points.amin(0) + points.amax(0)) / 2
    vertices = (0.45 * points / points[:, :2].max() + 0.5) * side
    return {
        "vertices": vertices[None],
        "triangles": head["triangles"].long(),
        "size": torch.tensor([side] * 2),
    }


def tangled_scene() -> Tensors:
    """A batch of triangles that cut through each other and the edges of an oblong picture."""
    generator = torch.Generator().manual_seed(0)
    centres, corners = (torch.rand(2, 40, n, 3, generator=generator) for n in (1, 3))
    vertices = (centres * torch.tensor([36, 24, 4]) + 24 * (corners - 0.5)).flatten(1, 2)
    return {"vertices": vertices, "triangles": torch.arange(120).view(40, 3), "size": torch.tensor([24, 36])}


def compare(python: Path, side: int) -> str:
    scene = head_scene(side)
    ours, theirs = draw("rasteriser", scene), draw_elsewhere(python, scene)
    covered = (ours["triangle"] >= 0) | (theirs["triangle"] >= 0)
    same = ours["triangle"] == theirs["triangle"]
    error = (ours["barycentric"] - theirs["barycentric"])[same].abs().max()
    return (
        f"| {side} px | {len(scene['triangles'])} | {(same & covered).sum()} of {covered.sum()} "
        f"| {error:.1e} | {1000 * ours['seconds']:.1f} ms | {1000 * theirs['seconds']:.0f} ms |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--python", type=Path, default=Path(sys.executable), help="one that has pytorch3d")
    parser.add_argument("--sizes", type=int, nargs="+", default=[256, 512], help="picture sides, in pixels")
    parser.add_argument("--record", action="store_true", help="rewrite the tests' reference instead")
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        save_file(draw("pytorch3d_backend", load_file(options.worker[0])), options.worker[1])
    elif not options.python.is_file():
        parser.error(f"--python: there is no interpreter at {options.python}")
    elif options.record:
        scene = tangled_scene()
        drawn = draw_elsewhere(options.python, scene)
        save_file(
            {**scene, "triangle": drawn["triangle"].short(), "barycentric": drawn["barycentric"]}, REFERENCE
        )
    else:
        print(
            "| Size | Triangles | Pixels with the same triangle | Largest weight error | Ours | pytorch3d |"
        )
        print("|---" * 6 + "|")
        for side in options.sizes:
            print(compare(options.python, side), flush=True)


if __name__ == "__main__":
    main()
