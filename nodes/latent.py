"""The latent engine's stages (ControlFace)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.timeline import Timeline, Values
from ..editing.masks import parsed_by
from ..editing.photo import Warped
from ..faces.portrait import Portrait
from ..media.batches import together
from ..model_loaders.latent import Fuser
from ..networks.models import Model
from ..swapping.decoding import Builds, Decoding, decode, drawing
from ..swapping.fitting import Fitter, Fitting
from ..swapping.fusion import Latent, Wish, fuse, invert_faces
from ..swapping.identity import Identity
from ..swapping.likeness import embedders
from .host import ComfyHost, each, models
from .identities import CATEGORY
from .previews import shown
from .results import drawn, passed, stacked, warped_outputs
from .sockets import (
    IDENTITY,
    MAPPERS,
    Heads,
    e4e_input,
    heads_input,
    parser_input,
    recogniser_input,
    unsup3d_input,
)
from .widgets import widgets

LATENT = io.Custom("FACEWRIGHT_LATENT")  # of Latent


def _latent_output(use: str = "Decode") -> io.Output:
    return LATENT.Output("latent", tooltip=f"For {use}.")


def _fusion_inputs() -> list[io.Input]:
    return [
        LATENT.Input("latent", tooltip="The target, from Invert to W+."),
        IDENTITY.Input(
            "source", tooltip="Whose structure to take, and whose texture too unless that is given."
        ),
        recogniser_input(),
        unsup3d_input(optional=True),
        IDENTITY.Input("texture_source", optional=True, tooltip="Someone else, whose texture to take."),
    ]


def _latents_made(made: tuple[Latent, ...], host: ComfyHost) -> io.NodeOutput:
    """It shows the first face, as the generator draws it."""
    first = next(latent for latent in made if latent.portrait.subjects)
    return host.output(made, **shown(drawing(first.e4e, first.fused[:1], host)[0]))


def _fused(values: dict[str, Any], fuser: Callable[[Latent, Wish], Latent]) -> io.NodeOutput:
    texture_source = values.get("texture_source") or values["source"]
    given = {"latent": values["latent"], "source": values["source"], "texture_source": texture_source}
    host = ComfyHost()
    rows = each(Timeline(values, Identity).along(together(given, host)))
    made = tuple(
        fuser(latent, Wish(source, other, Identity.pick(now))) for (latent, source, other), now in rows
    )
    passed((latent.portrait for latent in made), host)
    return _latents_made(made, host)


class InvertToLatent(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightInvertToLatent",
            display_name="Invert to W+",
            category=CATEGORY,
            description="Finds the target's faces in the generator's space.",
            search_aliases=["e4e", "gan inversion"],
            inputs=[heads_input(), e4e_input()],
            outputs=[_latent_output("a fusion node")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, heads: Heads, e4e: Model) -> io.NodeOutput:
        host = ComfyHost()
        return _latents_made(tuple(invert_faces(portrait, e4e, host) for portrait in each(heads)), host)


class LatentFusion(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightLatentFusion",
            display_name="W+ Fusion",
            category=CATEGORY,
            description="Gives the target's faces a source's structure, texture or both, by trained mappers.",
            search_aliases=["controlface"],
            inputs=[
                MAPPERS.Input("mappers", tooltip="From Load Mappers."),
                *_fusion_inputs(),
                *widgets(Identity),
            ],
            outputs=[_latent_output()],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls, mappers: Fuser | None, recogniser: Model, unsup3d: Model | None = None, **values: Any
    ) -> io.NodeOutput:
        if mappers is None:
            raise FacewrightError(
                "Load Mappers has no file. Choose one, or use Fit Fusion, which needs none."
            )
        networks = embedders(recogniser, unsup3d)
        return _fused(values, lambda latent, wish: fuse(latent, wish, mappers, networks, ComfyHost()))


class FitFusion(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightFitFusion",
            display_name="Fit Fusion",
            category=CATEGORY,
            description="As W+ Fusion, with no mappers: it searches for each face, which is far slower.",
            search_aliases=["optimise face swap"],
            inputs=[*_fusion_inputs(), *widgets(Identity, Fitting)],
            outputs=[_latent_output()],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, recogniser: Model, unsup3d: Model | None = None, **values: Any) -> io.NodeOutput:
        fit = Fitter(embedders(recogniser, unsup3d), Fitting.pick(values), ComfyHost())
        return _fused(values, fit)


class Decode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightDecode",
            display_name="Decode",
            category=CATEGORY,
            description="Draws faces from W+, and blends them into the photo at its own resolution.",
            search_aliases=["stylegan"],
            inputs=[
                LATENT.Input("latent", tooltip="From a fusion node."),
                parser_input("It replaces the built-in one."),
                *widgets(Decoding),
            ],
            outputs=warped_outputs(io.Image.Output("faces", tooltip="Each, as the generator drew it.")),
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, latent: tuple[Latent, ...], parser: Model | None = None, **values: Any) -> io.NodeOutput:
        tracker, host = models().tracker, ComfyHost()
        faces: list[Tensor] = []
        builds: Builds = {}

        def draw(row: tuple[Latent, Values]) -> tuple[Portrait, Warped]:
            one = replace(row[0], portrait=parsed_by(row[0].portrait, parser, host))
            warped, own = decode(one, Decoding.pick(row[1]), tracker, host, builds)
            faces.extend(own)
            return one.portrait, warped

        rows = Timeline(values, Decoding).along(latent)
        return drawn(rows, draw, host, lambda: stacked(zip(faces), len(faces)))
