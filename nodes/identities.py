"""Making, saving and loading the latent engine's identities."""

from typing import ClassVar

from comfy_api.latest import io, ui

from ..core.errors import FacewrightError
from ..editing.previews import close_up
from ..media.batches import together
from ..model_loaders.controls import NONE
from ..model_loaders.references import locate
from ..networks.models import Model
from ..swapping.likeness import NODES, Likeness, likeness_of, load_likeness, map_of, save_likeness
from .host import ComfyHost, each, file_name, folders
from .loading import Loader
from .previews import first_of, shown
from .results import batches
from .sockets import IDENTITY, Heads, heads_input, recogniser_input, unsup3d_input

CATEGORY = "Facewright/latent"
Identities = tuple[Likeness, ...]
NOBODY = (Likeness(),)


def _identity_output() -> io.Output:
    return IDENTITY.Output("identity", tooltip="For another Embed node, a fusion node, or Save Identity.")


class _Embed(io.ComfyNode):
    KIND: ClassVar[str]
    ABOUT: ClassVar[str]

    @classmethod
    def define_schema(cls) -> io.Schema:
        mapped = cls.KIND != "arcface"
        about = "The batch shows one person. Off, each picture gives an identity of its own."
        return io.Schema(
            node_id=f"Facewright{cls.__name__}",
            display_name=NODES[cls.KIND],
            category=CATEGORY,
            description=f"{cls.ABOUT}, of each picture's largest face.",
            inputs=[
                heads_input(),
                unsup3d_input(optional=False) if mapped else recogniser_input(),
                IDENTITY.Input("identity", optional=True, tooltip="From another Embed node, to add this to."),
                io.Boolean.Input("average", default=True, tooltip=about),
            ],
            outputs=[_identity_output(), *[io.Image.Output("map", tooltip="Seen from the front.")] * mapped],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls, heads: Heads, average: bool, identity: Identities = NOBODY, **given: Model
    ) -> io.NodeOutput:
        (model,) = given.values()  # the recogniser, or Unsup3D
        groups = [heads] if average else [(photo,) for photo in heads]
        made = [likeness_of(photos, {cls.KIND: model}, ComfyHost()) for photos in each(groups)]
        joined = tuple(
            old.joined(new) for new, old in together({"heads": made, "identity": identity}, ComfyHost())
        )
        if cls.KIND == "arcface":
            return io.NodeOutput(joined, ui=shown(close_up(heads)))
        (maps,) = batches(
            [one for one in made if one.vectors], lambda likeness: [map_of(likeness, cls.KIND, model)]
        )
        return io.NodeOutput(joined, maps, ui=first_of(maps))


class ArcFaceEmbed(_Embed):
    KIND, ABOUT = "arcface", "The inner structure, as a recogniser sees it"


class DepthEmbed(_Embed):
    KIND, ABOUT = "depth", "The overall shape and outline"


class AlbedoEmbed(_Embed):
    KIND, ABOUT = "albedo", "The skin and colouring"


class SaveIdentity(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "Its name in models/facewright/identities. A name that is taken gets a number."
        return io.Schema(
            node_id="FacewrightSaveIdentity",
            display_name="Save Identity",
            category=CATEGORY,
            description="Saves the embeddings, and no picture. They identify a person: share with care.",
            inputs=[
                IDENTITY.Input("identity", tooltip="From the Embed nodes."),
                io.String.Input("name", default="someone", tooltip=about),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, identity: Identities, name: str) -> io.NodeOutput:
        path = folders()[0] / "identities" / file_name(name)
        return io.NodeOutput(
            ui=ui.PreviewText("\n".join(save_likeness(one, path).name for one in identity if one.vectors))
        )


class LoadIdentity(Loader):
    KIND, NAMED, SHAREABLE, MENU = "identity", (NONE,), False, "latent/load"

    @classmethod
    def define_schema(cls) -> io.Schema:
        return cls.schema("Identity", "Identity", "Loads what Save Identity wrote.", _identity_output())

    @classmethod
    def execute(cls, file: str, hub: str = "") -> io.NodeOutput:
        if file == NONE:
            raise FacewrightError("Load Identity has no file. Choose one that Save Identity wrote.")
        return io.NodeOutput((load_likeness(locate(file, folders(), ComfyHost(), confined=True)),))
