"""From a picture to heads that can be edited."""

from typing import Any

from comfy_api.latest import io, ui
from torch import Tensor

from ..editing.numbering import numbered
from ..faces.controls import Selection
from ..faces.deca import Estimator
from ..faces.estimate import detection, estimate, find_faces
from ..faces.given import given_faces
from ..faces.portrait import Detection
from ..media.batches import paired
from ..media.pictures import to_tensor
from ..media.stills import Still, stills
from ..model_loaders.library import Detecting
from .host import ComfyHost, choosing, each, models
from .sockets import FACES, estimator_input, faces_input, heads_output, person_input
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
                person_input(),
            ],
            outputs=[FACES.Output("faces", tooltip="For Estimate or Crop Face.")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, image: Tensor, **values: Any) -> io.NodeOutput:
        (chosen, load), pictures = choosing(values), stills(image, "image")
        found = tuple(find_faces(s.tensor(), chosen, load(), s.name) for s in each(pictures))
        shown = ui.PreviewImage(to_tensor(numbered(found[0])).permute(1, 2, 0)[None], cls=cls)
        return io.NodeOutput(found, ui=shown)


class FacesFromLandmarks(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightFacesFromLandmarks",
            display_name="Faces from Landmarks",
            category="Facewright/find",
            description="As Find Faces, with the landmarks of ComfyUI's own MediaPipe nodes.",
            inputs=[
                io.Image.Input("image", tooltip="The picture or batch that they were found in, at any size."),
                io.Custom("FACE_LANDMARKS").Input(
                    "face_landmarks", tooltip="From ComfyUI's face landmarker."
                ),
                *widgets(Selection),
            ],
            outputs=[FACES.Output("faces", tooltip="For Estimate or Crop Face.")],
        )

    @classmethod
    def execute(cls, image: Tensor, face_landmarks: dict[str, Any], **values: Any) -> io.NodeOutput:
        def chosen(still: Still, found: list[Any]) -> Detection:
            picture = still.tensor()
            faces = given_faces(found, face_landmarks["image_size"], picture)
            return detection(picture, faces, Selection.pick(values), still.name)

        pairs = paired(stills(image, "image"), face_landmarks["frames"], "image", "face_landmarks input")
        return io.NodeOutput(tuple(chosen(*pair) for pair in each(pairs)))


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
        return io.NodeOutput(tuple(estimate(found, loaded, estimator) for found in each(faces)))
