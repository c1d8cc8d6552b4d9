"""The diffusion engine's stages (DisControlFace)."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..core.timeline import Timeline, Values
from ..editing.diffusion import Engine, Inversion, diffusing, inverting
from ..editing.photo import Warped
from ..editing.pooling import Job
from ..editing.sampler import Inverting, Sampling
from ..editing.schedules import Schedule
from ..editing.semantics import Restyling, Semantics, restyled, semantics_of
from ..faces.deca import Estimator
from ..faces.portrait import Portrait
from ..media.batches import together
from ..media.masks import painted
from ..media.pictures import to_tensor
from ..model_loaders.diffusion import Attributes, Backbone, ControlNet, Weights
from .host import ComfyHost, each
from .previews import first_of, shown
from .results import drawn, stacked, warped_outputs
from .sockets import ATTRIBUTES, CONTROLNET, Heads, backbone_input, estimator_input, heads_input
from .widgets import widgets

CATEGORY = "Facewright/diffusion"
SEMANTICS = io.Custom("FACEWRIGHT_SEMANTICS")  # of a tuple of Semantics, one for each face
INVERSION = io.Custom("FACEWRIGHT_INVERSION")  # of a tuple of Inversion, likewise
SCHEDULE = io.Custom("FACEWRIGHT_SCHEDULE")
Meanings = tuple[tuple[Semantics, ...], ...]


def _networks() -> list[io.Input]:
    return [
        backbone_input(),
        CONTROLNET.Input(
            "controlnet", optional=True, tooltip="Without one, only the guide carries the edit."
        ),
        estimator_input("Needed only to give FLAME to a Face-ControlNet that was trained on it."),
    ]


def _semantics_output() -> io.Output:
    return SEMANTICS.Output("semantics", tooltip="For Edit Attributes or Masked DDIM Sampler.")


def _semantics_made(pictures: Iterable[Iterable[Semantics]]) -> io.NodeOutput:
    """It shows what the encoder sees."""
    meanings = tuple(map(tuple, pictures))
    return io.NodeOutput(meanings, ui=shown(next(chain(*meanings)).picture / 2 + 0.5))


class SemanticEncode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightSemanticEncode",
            display_name="Semantic Encode",
            category=CATEGORY,
            description="A face's looks, to the backbone. Give the sampler another person's to mix the two.",
            search_aliases=["conditions mixing", "diff-ae encode"],
            inputs=[heads_input(), backbone_input()],
            outputs=[_semantics_output()],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, heads: Heads, backbone: Backbone) -> io.NodeOutput:
        return _semantics_made(
            (semantics_of(portrait.picture, subject, backbone) for subject in portrait.subjects)
            for portrait in each(heads)
        )


class EditAttributes(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightEditAttributes",
            display_name="Edit Attributes",
            category=CATEGORY,
            description="Moves a face's semantic code along named directions, such as age or beard.",
            search_aliases=["age face", "add beard"],
            inputs=[
                SEMANTICS.Input("semantics", tooltip="From Semantic Encode."),
                ATTRIBUTES.Input("directions", tooltip="From Load Attributes or Fit Attributes."),
                *widgets(Restyling),
            ],
            outputs=[_semantics_output()],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, semantics: Meanings, directions: Attributes, **values: Any) -> io.NodeOutput:
        rows = Timeline(values, Restyling).along(semantics)
        return _semantics_made(
            (restyled(face, directions, Restyling.pick(now)) for face in faces) for faces, now in rows
        )


class MaskSchedule(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightMaskSchedule",
            display_name="Mask Schedule",
            category=CATEGORY,
            description="How much of the photo the sampler hides from the semantic encoder at each step.",
            inputs=widgets(Schedule),
            outputs=[
                SCHEDULE.Output("schedule", tooltip="For Masked DDIM Sampler."),
                io.Image.Output("plot", tooltip="The schedule over 20 steps."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, **values: Any) -> io.NodeOutput:
        schedule = Schedule.pick(values)
        (plot,) = stacked([[to_tensor(schedule.plotted(Sampling.steps))]], 1)
        return io.NodeOutput(schedule, plot, ui=first_of(plot))


class DDIMInvert(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightDDIMInvert",
            display_name="DDIM Invert",
            category=CATEGORY,
            description="Finds the noise that decodes to the unedited photo, for the sampler to start from.",
            inputs=[heads_input(), *_networks(), *widgets(Inverting)],
            outputs=[INVERSION.Output("inversion", tooltip="For Masked DDIM Sampler.")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        heads: Heads,
        backbone: Backbone,
        controlnet: ControlNet | None = None,
        estimator: Estimator | None = None,
        **values: Any,
    ) -> io.NodeOutput:
        engine, asked = Engine(Weights(backbone, controlnet), ComfyHost(), estimator), Inverting.pick(values)
        found = engine.each(lambda portrait: inverting(portrait, engine, asked), heads)
        inversions = tuple(faces for _, faces in found)
        return io.NodeOutput(inversions, ui=shown(next(chain(*inversions)).noise / 4 + 0.5))


class MaskedDDIMSampler(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightMaskedDDIMSampler",
            display_name="Masked DDIM Sampler",
            category=CATEGORY,
            description="Draws the edits with Diff-AE, then carries them back to the photo's own resolution.",
            search_aliases=["discontrolface", "face diffusion", "inpaint face"],
            inputs=[
                heads_input(),
                *_networks(),
                SEMANTICS.Input("semantics", optional=True, tooltip="Edited looks, or another person's."),
                INVERSION.Input(
                    "inversion", optional=True, tooltip="Start from this, instead of the guide or noise."
                ),
                SCHEDULE.Input("schedule", optional=True, tooltip="From Mask Schedule. Without it, linear."),
                io.Mask.Input("inpaint", optional=True, tooltip="Paint only this part of the face anew."),
                *widgets(Sampling),
            ],
            outputs=warped_outputs(),
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        heads: Heads,
        backbone: Backbone,
        controlnet: ControlNet | None = None,
        estimator: Estimator | None = None,
        semantics: Meanings = ((),),
        inversion: tuple[tuple[Inversion, ...], ...] = ((),),
        schedule: Schedule | None = None,
        inpaint: Tensor | None = None,
        **values: Any,
    ) -> io.NodeOutput:
        host, masks = ComfyHost(), None if inpaint is None else painted(inpaint, "inpaint")
        engine = Engine(Weights(backbone, controlnet), host, estimator)
        rows = together(
            {"heads": heads, "semantics": semantics, "inversion": inversion, "inpaint mask": masks}, host
        )

        def plan(row: tuple[Any, Values]) -> Job[Warped]:
            (portrait, *others), now = row
            return diffusing(portrait, engine, Sampling.pick(now), schedule or Schedule(), *others)

        def outcome(made: tuple[Any, Warped]) -> tuple[Portrait, Warped]:
            ((portrait, *_), _), warped = made
            return portrait, warped

        return drawn(engine.each(plan, Timeline(values, Sampling).along(rows)), outcome, host)
