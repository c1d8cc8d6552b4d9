"""From a picture to heads that can be edited."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..faces.controls import Selection
from ..faces.deca import Estimator
from ..faces.estimate import estimate, find_faces
from ..faces.portrait import Detection
from ..media.stills import stills
from ..model_loaders.library import Detecting
from .host import ComfyHost, each, finding, models
from .sockets import FACES, estimator_input, faces_input, heads_output
from .widgets import widgets


class FindFaces(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightFindFaces",
            display_name="Find Faces",
            category="Facewright/find",
            description="Finds faces, their landmarks and irises, and chooses which to work on. "
            "The first run downloads the face tracker into models/facewright.",
            search_aliases=["detect faces", "face landmarks"],
            inputs=[
                io.Image.Input("image", tooltip="A picture or a batch."),
                *widgets(Selection),
                *widgets(Detecting, optional=True),
            ],
            outputs=[FACES.Output("faces", tooltip="For Estimate or Crop Face.")],
        )

    @classmethod
    def execute(cls, image: Tensor, **values: Any) -> io.NodeOutput:
        chosen, pictures, loaded = Selection.pick(values), stills(image, "image"), finding(values)()
        return io.NodeOutput(tuple(find_faces(s.tensor(), chosen, loaded, s.name) for s in each(pictures)))


class Estimate(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightEstimate",
            display_name="Estimate",
            category="Facewright/find",
            description="Fits a 3D head to each face: its shape, pose, expression, gaze and light.",
            search_aliases=["fit head", "3d face", "3dmm"],
            inputs=[faces_input(), estimator_input("The snapshots then show FLAME, with wrinkles.")],
            outputs=[heads_output()],
        )

    @classmethod
    def execute(cls, faces: tuple[Detection, ...], estimator: Estimator | None = None) -> io.NodeOutput:
        loaded = models()
        if estimator:
            ComfyHost().place(estimator.network)
        return io.NodeOutput(tuple(estimate(detection, loaded, estimator) for detection in each(faces)))
