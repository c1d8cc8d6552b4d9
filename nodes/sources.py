"""Source faces that are built from several photos, saved and loaded."""

from comfy_api.latest import io, ui

from ..core.errors import FacewrightError
from ..model_loaders.controls import NONE
from ..model_loaders.references import locate
from ..swapping.merging import Sourcing, donors
from ..swapping.saved import load_face, save_face
from .editing import CATEGORY
from .host import ComfyHost, file_name, folders, models
from .loading import Loader
from .sockets import HEADS, Heads


class SaveFace(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "Its name in models/facewright/faces. A name that is taken gets a number."
        return io.Schema(
            node_id="FacewrightSaveFace",
            display_name="Save Face",
            category=CATEGORY,
            description="Merges photos of a person into a source for swaps. The file holds their picture.",
            search_aliases=["face model", "build face"],
            inputs=[
                HEADS.Input("heads", tooltip="One or more photos of the person, from Estimate."),
                io.String.Input("name", default="someone", tooltip=about),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, heads: Heads, name: str) -> io.NodeOutput:
        path = folders()[0] / "faces" / file_name(name)
        ((face,),) = donors(heads, Sourcing("merge"))
        return io.NodeOutput(ui=ui.PreviewText(save_face(face, path).name))


class LoadFace(Loader):
    KIND, NAMED, SHAREABLE, MENU = "face", (NONE,), False, "edit"

    @classmethod
    def define_schema(cls) -> io.Schema:
        output = HEADS.Output("source", tooltip="For Transfer Identity, or an Embed node.")
        return cls.schema(
            "Face", "Face", "Loads what Save Face wrote, as a source for Transfer Identity.", output
        )

    @classmethod
    def execute(cls, file: str, hub: str = "") -> io.NodeOutput:
        if file == NONE:
            raise FacewrightError("Load Face has no file. Choose one that Save Face wrote.")
        return io.NodeOutput((load_face(locate(file, folders(), ComfyHost(), confined=True), models()),))
