"""The whole chain in one node, for people who want no graph."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..editing.chain import GROUPS, Edit
from ..faces.controls import Selection
from ..model_loaders.library import Detecting
from ..pipeline import edit_jobs, swap_jobs
from ..swapping.identity import Identity
from .host import choosing
from .sockets import person_input, warped_batches, warped_outputs
from .widgets import widgets, with_take


class EditFace(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightEditFace",
            display_name="Edit Face",
            category="Facewright",
            description="Changes the pose, expression, light and shape of a face, at the photo's own size.",
            search_aliases=["expression editor", "relight portrait", "rotate head"],
            inputs=[
                io.Image.Input("image", tooltip="The picture or batch to edit."),
                io.Image.Input(
                    "like", optional=True, tooltip="A face to copy from, as the take switches say."
                ),
                *widgets(Selection, *GROUPS),
                *widgets(Detecting, optional=True),
                person_input(),
            ],
            outputs=warped_outputs(),
        )

    @classmethod
    def execute(cls, image: Tensor, like: Tensor | None = None, **values: Any) -> io.NodeOutput:
        jobs = edit_jobs(image, like, Edit.pick(with_take(values)), *choosing(values))
        return io.NodeOutput(*warped_batches(jobs, lambda job: job.run()))


class SwapFace(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightSwapFace",
            display_name="Swap Face",
            category="Facewright",
            description="Puts the source's face on the target, who keeps pose, expression, light and hair.",
            search_aliases=["face swap", "replace face"],
            inputs=[
                io.Image.Input("source", tooltip="Whose face to use. Of several, the largest is taken."),
                io.Image.Input("target", tooltip="The picture or batch that receives it."),
                *widgets(Selection, Identity),
                *widgets(Detecting, optional=True),
                person_input(),
            ],
            outputs=warped_outputs(),
        )

    @classmethod
    def execute(cls, source: Tensor, target: Tensor, **values: Any) -> io.NodeOutput:
        jobs = swap_jobs(source, target, Identity.pick(values), *choosing(values))
        return io.NodeOutput(*warped_batches(jobs, lambda job: job.run()))
