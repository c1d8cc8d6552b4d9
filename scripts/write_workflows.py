"""Write workflows/: each graph in the frontend's format, and a thumbnail of what it makes of the samples.

A real ComfyUI supplies the nodes' sockets, widget order and defaults, and draws the thumbnails' pictures.
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from comfyui_host import ROOT, Json, Server, serve, to_prompt
from PIL import Image, ImageOps
from templates import diffusion, latent, outside, photo, training
from templates.graph import Graph

from facewright.media.pictures import write_picture

FOLDER, THUMBNAIL = ROOT / "workflows", 512
WORKFLOWS: dict[str, Callable[[Graph], None]] = {
    "Quick edit": photo.quick_edit,
    "Quick swap": photo.quick_swap,
    "Swap modes": photo.swap_modes,
    "Edit stage by stage": photo.stage_by_stage,
    "Copy an expression": photo.copy_expression,
    "Relight": photo.relight,
    "Edit a group photo": photo.group_photo,
    "Swap in a clip": photo.clip,
    "Animate a still": photo.animation,
    "Drive a still with a clip": photo.driving,
    "DisControlFace stage by stage": diffusion.stage_by_stage,
    "Edit attributes": diffusion.attributes,
    "Mix two people": diffusion.mixing,
    "Inpaint a face": diffusion.inpainting,
    "ControlFace stage by stage": latent.stage_by_stage,
    "Swap from two people": latent.two_sources,
    "Fit a swap": latent.fitted_swap,
    "Personalise": training.personalising,
    "Train DisControlFace": training.diffusion_engine,
    "Train ControlFace": training.mappers,
    "Restore with an upscale model": outside.restoring,
    "Repaint with a ControlNet": outside.repainting,
}


def built(name: str, definitions: Json) -> Graph:
    WORKFLOWS[name](graph := Graph(definitions))
    return graph


def text_of(graph: Graph) -> str:
    return json.dumps(graph.workflow(), indent=1) + "\n"


def pictures(server: Server, graph: Graph) -> list[Image.Image]:
    """Only what leads to them is run. Of a clip, the middle frame."""
    whole, prompt = to_prompt(graph.workflow(), server.nodes), {}

    def add(key: str, step: Json) -> None:
        prompt[key] = step
        for origin, _ in (value for value in step["inputs"].values() if isinstance(value, list)):
            add(origin, whole[origin])

    keys = {f"shown-{node}-{slot}": [str(node), slot] for node, slot in graph.thumbnail}
    for key, wire in keys.items():
        add(key, {"class_type": "PreviewImage", "inputs": {"images": wire}})
    shown = server.run(prompt)
    return [shown[key][len(shown[key]) // 2] for key in keys]


def thumbnail(parts: list[Image.Image]) -> Image.Image:
    """The last one, with the others small in its corners. Four make a grid, and wide ones a stack."""
    half, small, sheet = THUMBNAIL // 2, THUMBNAIL // 4, Image.new("RGB", (THUMBNAIL, THUMBNAIL), "white")
    if len(parts) == 4:
        places = [(x, y, half - 2, half - 2) for y in (0, half + 2) for x in (0, half + 2)]
    elif parts[0].width > parts[0].height:
        places = [(0, y, THUMBNAIL, half - 2) for y in (0, half + 2)]
    else:
        corners = [(x, THUMBNAIL - small - 10, small, small) for x in (10, THUMBNAIL - small - 10)]
        places = [*corners[: len(parts) - 1], (0, 0, THUMBNAIL, THUMBNAIL)]
    for part, (x, y, width, height) in reversed(list(zip(parts, places, strict=True))):
        fitted = ImageOps.fit(part, (width, height), Image.Resampling.LANCZOS)
        sheet.paste(ImageOps.expand(fitted, 2, "white"), (x - 2, y - 2))
    return sheet


def write(server: Server) -> None:
    for name in WORKFLOWS:
        graph = built(name, server.nodes)
        (FOLDER / f"{name}.json").write_text(text_of(graph), encoding="utf-8")
        write_picture(thumbnail(pictures(server, graph)), FOLDER / f"{name}.jpg", quality=85)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as base, serve(Path(base)) as started:
        write(started)
