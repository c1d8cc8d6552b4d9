"""The pack's samples, which let a template run as it is opened."""

from comfy_api.latest import Input, io
from torch import Tensor

from ..core.errors import FacewrightError
from ..media.footage import RATE, frames_of
from ..media.samples import SAMPLES, SCENES
from .previews import first_of
from .results import batches

FILES = SAMPLES | SCENES


class Sample(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "Two neutral faces, a broad smile, the three together, or a short clip."
        return io.Schema(
            node_id="FacewrightSample",
            display_name="Sample",
            category="Facewright",
            description="A portrait, a group or a clip of nobody, until you connect one of your own.",
            search_aliases=["sample portrait", "example face"],
            inputs=[
                io.Image.Input(
                    "your_photo", optional=True, tooltip="From Load Image. It replaces the sample."
                ),
                io.Combo.Input("sample", options=list(FILES), tooltip=about),
                io.Video.Input(
                    "your_video", optional=True, tooltip="From Load Video. It replaces the sample."
                ),
            ],
            outputs=[
                io.Image.Output("image", tooltip="Yours if one is connected, or else the sample."),
                io.Float.Output("fps", tooltip="The clip's frames a second, for Save Video (Labelled)."),
                io.Audio.Output("audio", tooltip="Your video's sound, if it has any."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls, sample: str, your_photo: Tensor | None = None, your_video: Input.Video | None = None
    ) -> io.NodeOutput:
        image, rate, audio = your_photo, float(RATE), None
        if your_video is not None and image is not None:
            raise FacewrightError("Sample has both your_photo and your_video. Disconnect one.")
        if your_video is not None:
            parts = your_video.get_components()
            image, rate, audio = parts.images, float(parts.frame_rate), parts.audio
        elif image is None:
            (image,) = batches(list(frames_of(FILES[sample], "sample")), lambda still: [still.tensor()])
        return io.NodeOutput(image, rate, audio, ui=first_of(image))
