"""The whole chain in one node, for people who want no graph."""

from operator import attrgetter
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..clips.controls import Sequencing
from ..core.timeline import Timeline
from ..editing.chain import GROUPS
from ..faces.choosing import Selection
from ..model_loaders.controls import Detecting
from ..pipeline import edited, swapped
from ..swapping.identity import Identity
from ..swapping.merging import Sourcing
from .host import ComfyHost, finder
from .results import drawn, warped_outputs
from .sockets import mask_inputs, person_input
from .widgets import widgets, with_take

OUTCOME = attrgetter("portrait", "warped")


class EditFace(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightEditFace",
            display_name="Edit Face",
            category="Facewright",
            description="Changes the pose, expression, light and shape of a face, at the photo's own size.",
            search_aliases=["expression editor", "relight portrait", "rotate head", "smile", "liveportrait"],
            inputs=[
                io.Image.Input("image", tooltip="The picture or batch to edit."),
                io.Image.Input(
                    "like",
                    optional=True,
                    tooltip="A face or a driving clip to copy from, as the take switches say.",
                ),
                *widgets(Selection, *GROUPS),
                *widgets(Detecting, optional=True),
                person_input(),
                *widgets(Sequencing, optional=True),
                *mask_inputs(),
                *widgets(*GROUPS, late=True),
            ],
            outputs=warped_outputs(),
        )

    @classmethod
    def execute(cls, image: Tensor, like: Tensor | None = None, **values: Any) -> io.NodeOutput:
        host, timeline = ComfyHost(), Timeline(with_take(values), *GROUPS)
        return drawn(edited(image, like, timeline, finder(values, host)), OUTCOME, host, previewed=False)


class SwapFace(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightSwapFace",
            display_name="Swap Face",
            category="Facewright",
            description="Puts the source's face on the target, who keeps pose, expression, light and hair.",
            search_aliases=["face swap", "replace face", "reactor"],
            inputs=[
                io.Image.Input("source", tooltip="Whose face to use. For several, see pairing."),
                io.Image.Input("target", tooltip="The picture or batch that receives it."),
                *widgets(Selection, Identity),
                *widgets(Detecting, optional=True),
                person_input(),
                *widgets(Sequencing, Sourcing, optional=True),
                *mask_inputs(),
            ],
            outputs=warped_outputs(),
        )

    @classmethod
    def execute(cls, source: Tensor, target: Tensor, **values: Any) -> io.NodeOutput:
        host, timeline = ComfyHost(), Timeline(values, Identity)
        return drawn(swapped(source, target, timeline, finder(values, host)), OUTCOME, host, previewed=False)
