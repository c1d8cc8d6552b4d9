"""A value for each frame, for any slider."""

from comfy_api.latest import io
from torch import Tensor

from ..core.timeline import Keyframes
from .editing import CATEGORY


class KeyframeValues(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        about = (
            "frame:value, with frames from 0 or in percent of the clip. Values change evenly between them."
        )
        return io.Schema(
            node_id="FacewrightKeyframes",
            display_name="Keyframes",
            category=CATEGORY,
            description="A value for each frame. Wire it to a slider to animate a clip or a single picture.",
            search_aliases=["ramp", "animate", "schedule"],
            inputs=[
                io.String.Input("keyframes", default="0:0, 12:1, 24:0", tooltip=about),
                io.Image.Input(
                    "clip", optional=True, tooltip="Its length is taken. Otherwise the last key ends it."
                ),
            ],
            outputs=[io.Float.Output("values", tooltip="A list, for a slider of a Facewright node.")],
        )

    @classmethod
    def execute(cls, keyframes: str, clip: Tensor | None = None) -> io.NodeOutput:
        return io.NodeOutput(Keyframes(keyframes, "keyframes").over(1 if clip is None else len(clip)))
