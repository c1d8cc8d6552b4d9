"""From a picture to heads that can be edited."""

from functools import partial
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..clips.controls import Sequencing
from ..clips.skips import Skips
from ..core.errors import FacewrightError
from ..core.streams import Batch
from ..editing.previews import numbered
from ..faces.choosing import Selection
from ..faces.deca import Estimator
from ..faces.estimate import usable
from ..faces.given import given_faces
from ..faces.portrait import Detection
from ..media.stills import Still
from ..model_loaders.controls import Detecting
from .host import ComfyHost, each, finder, models
from .previews import shown
from .results import heads_made, passed
from .sockets import FACES, estimator_input, faces_input, heads_output, mask_inputs, person_input
from .widgets import widgets

CATEGORY = "Facewright/find and draw"


def _found(rows: Batch[tuple[Still, Detection]], host: ComfyHost) -> io.NodeOutput:
    found = tuple(detection for _, detection in rows)
    Skips((one.terms.problem, bool(one.faces)) for one in found).tell(host)
    return host.output(found, **shown(numbered(next(one for one in found if one.everyone))))


class FindFaces(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightFindFaces",
            display_name="Find Faces",
            category=CATEGORY,
            description="Finds faces, their landmarks and irises, and chooses which to work on. "
            "The first run downloads the face tracker into models/facewright.",
            search_aliases=["detect faces", "face landmarks"],
            inputs=[
                io.Image.Input("image", tooltip="A picture or a batch."),
                *widgets(Selection),
                *widgets(Detecting, optional=True),
                person_input(),
                *widgets(Sequencing, optional=True),
                *mask_inputs(),
            ],
            outputs=[FACES.Output("faces", tooltip="For Estimate or Crop Face.")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, image: Tensor, **values: Any) -> io.NodeOutput:
        host = ComfyHost()
        return _found(finder(values, host).detections(image, "image"), host)


class FacesFromLandmarks(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightFacesFromLandmarks",
            display_name="Faces from Landmarks",
            category=CATEGORY,
            description="As Find Faces, with the landmarks of ComfyUI's own MediaPipe nodes.",
            search_aliases=["mediapipe faces"],
            inputs=[
                io.Image.Input("image", tooltip="The picture or batch that they were found in, at any size."),
                io.Custom("FACE_LANDMARKS").Input(
                    "face_landmarks", tooltip="From ComfyUI's face landmarker."
                ),
                *widgets(Selection),
                *widgets(Sequencing, optional=True),
                *mask_inputs(),
            ],
            outputs=[FACES.Output("faces", tooltip="For Estimate or Crop Face.")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, image: Tensor, face_landmarks: dict[str, Any], **values: Any) -> io.NodeOutput:
        host, size, frames = ComfyHost(), face_landmarks["image_size"], face_landmarks["frames"]
        if len(frames) not in (1, len(image)):
            raise FacewrightError(
                f"The landmarks are of {len(frames)} pictures, and the image has {len(image)}. "
                "Give the image that they were found in."
            )
        given = [partial(given_faces, found, size) for found in frames] * (len(image) // len(frames))
        return _found(finder(values, host).detections(image, "image", given), host)


class Estimate(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightEstimate",
            display_name="Estimate",
            category=CATEGORY,
            description="Fits a 3D head to each face: its shape, pose, expression, gaze and light.",
            search_aliases=["fit head", "3d face", "3dmm"],
            inputs=[faces_input(), estimator_input("The snapshots then show FLAME, with wrinkles.")],
            outputs=[heads_output()],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, faces: tuple[Detection, ...], estimator: Estimator | None = None) -> io.NodeOutput:
        loaded, host = models(), ComfyHost()
        if estimator:
            host.place(estimator.network)
        return heads_made(passed((usable(found, loaded, estimator) for found in each(faces)), host), host)
