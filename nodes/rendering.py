"""From heads to pictures."""

from operator import attrgetter
from typing import Any

import torch
from comfy_api.latest import Types, io

from ..editing.photo import warp_photo
from ..editing.snapshots import Rendering, place_heads, render_snapshots
from ..faces.bust import bust
from .finding import CATEGORY
from .host import ComfyHost, each
from .results import batches, drawn, pictured, warped_outputs
from .sockets import Heads, heads_input
from .widgets import widgets


class WarpPhoto(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightWarpPhoto",
            display_name="Warp Photo",
            category=CATEGORY,
            description="Draws the edits with the photo's own pixels, at its own resolution.",
            search_aliases=["apply face edit", "render face"],
            inputs=[heads_input()],
            outputs=warped_outputs(),
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, heads: Heads) -> io.NodeOutput:
        return drawn(heads, lambda portrait: (portrait, warp_photo(portrait)), ComfyHost())


class RenderSnapshots(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightRenderSnapshots",
            display_name="Render Snapshots",
            category=CATEGORY,
            description="Draws the edited 3D head, aligned to the photo, to guide a ControlNet.",
            search_aliases=["face normal map", "face depth map"],
            inputs=[heads_input(), *widgets(Rendering)],
            outputs=[
                io.Image.Output("normals", tooltip="Red is rightwards, green upwards, blue to the camera."),
                io.Image.Output("shading", tooltip="A grey head in the edited light."),
                io.Image.Output("depth", tooltip="Nearer is brighter."),
                io.Mask.Output("mask", tooltip="Where the 3D head is."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, heads: Heads, **values: Any) -> io.NodeOutput:
        asked, layers = Rendering.pick(values), attrgetter("normals", "shading", "depth", "mask")
        place_heads((subject for portrait in heads for subject in portrait.subjects), ComfyHost())
        return pictured(
            ComfyHost(), *batches(heads, lambda portrait: layers(render_snapshots(portrait, asked)))
        )


class HeadMesh(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightHeadMesh",
            display_name="Head Mesh",
            category=CATEGORY,
            description="Each head with its edited shape and expression, textured from the photo.",
            search_aliases=["export head", "glb", "3d head"],
            inputs=[heads_input()],
            outputs=[io.Mesh.Output("mesh", tooltip="One for each face, for ComfyUI's Save 3D Model.")],
        )

    @classmethod
    def execute(cls, heads: Heads) -> io.NodeOutput:
        busts = [bust(portrait.picture, subject) for portrait in each(heads) for subject in portrait.subjects]
        parts = ((one.vertices, one.triangles, one.places, one.texture.permute(1, 2, 0)) for one in busts)
        vertices, triangles, places, textures = map(torch.stack, zip(*parts, strict=True))
        return io.NodeOutput(Types.MESH(vertices, triangles, places, texture=textures))
