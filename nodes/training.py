"""Training the diffusion engine."""

from typing import Any

from comfy_api.latest import io, ui

from ..faces.deca import Estimator
from ..model_loaders.diffusion import Backbone, ControlNet, Weights
from ..training.attributes import fit_attributes
from ..training.examples import Examples, prepare
from ..training.personal import personal_examples, personalise
from ..training.presets import Preparing, Preset, Training, Varying
from ..training.recipes import Lesson, train_backbone, train_control
from .host import ComfyHost
from .runs import (
    ReadsPhotos,
    folder_input,
    name_input,
    photos_of,
    progress_of,
    run_named,
    training_schema,
    workshop,
)
from .sockets import ATTRIBUTES, BACKBONE, CONTROLNET, backbone_input, estimator_input
from .widgets import widgets

EXAMPLES = io.Custom("FACEWRIGHT_EXAMPLES")  # Examples, and the Preset that they are for


def _examples_input() -> io.Input:
    return EXAMPLES.Input("examples", tooltip="From Prepare Photos.")


class PreparePhotos(ReadsPhotos):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            folder_input("portraits"),
            BACKBONE.Input(
                "backbone", optional=True, tooltip="Prepare for this backbone, not for the preset's."
            ),
            estimator_input("Draw the snapshots with FLAME, as the paper does."),
            *widgets(Preparing),
        ]
        outputs = [
            EXAMPLES.Output("examples", tooltip="For the training nodes."),
            io.String.Output("report", tooltip="How many photos were used, and why any were skipped."),
        ]
        about = "Aligns, estimates and caches photos for training."
        return training_schema("PreparePhotos", "Prepare Photos", about, inputs, outputs)

    @classmethod
    def execute(
        cls, folder: str, backbone: Backbone | None = None, estimator: Estimator | None = None, **values: Any
    ) -> io.NodeOutput:
        preset = Preparing.pick(values).chosen(backbone)
        examples = prepare(photos_of(folder), preset.config, preset.multiplying, workshop(estimator))
        report = examples.report()
        return io.NodeOutput((examples, preset), report, ui=ui.PreviewText(report))


class TrainBackbone(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [_examples_input(), name_input("my-backbone"), *widgets(Training)]
        outputs = [BACKBONE.Output("backbone", tooltip="It is also saved.")]
        return training_schema(
            "TrainBackbone", "Train Diff-AE", "Trains a new backbone, of the preset's size.", inputs, outputs
        )

    @classmethod
    def execute(cls, examples: tuple[Examples, Preset], name: str, **values: Any) -> io.NodeOutput:
        run, lesson = run_named(name), Lesson(*examples, Training.pick(values), ComfyHost())
        return io.NodeOutput(train_backbone(lesson, run), ui=progress_of(run))


class TrainControlNet(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [_examples_input(), backbone_input(), name_input("my-controlnet"), *widgets(Training)]
        outputs = [CONTROLNET.Output("controlnet", tooltip="It is also saved.")]
        about = "Trains a Face-ControlNet for a frozen backbone, by masked autoencoding."
        return training_schema("TrainControlNet", "Train Face-ControlNet", about, inputs, outputs)

    @classmethod
    def execute(
        cls, examples: tuple[Examples, Preset], backbone: Backbone, name: str, **values: Any
    ) -> io.NodeOutput:
        run, lesson = run_named(name), Lesson(*examples, Training.pick(values), ComfyHost())
        return io.NodeOutput(train_control(backbone, lesson, run), ui=progress_of(run))


class FitAttributes(ReadsPhotos):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            backbone_input(),
            folder_input("folders such as glasses/yes and glasses/no"),
            name_input("my-attributes"),
        ]
        outputs = [ATTRIBUTES.Output("directions", tooltip="For Edit Attributes. They are also saved.")]
        about = "Finds a direction for each attribute, from photos that have it and photos that lack it."
        return training_schema("FitAttributes", "Fit Attributes", about, inputs, outputs)

    @classmethod
    def execute(cls, backbone: Backbone, folder: str, name: str) -> io.NodeOutput:
        attributes, report = fit_attributes(photos_of(folder), backbone, run_named(name), workshop())
        return io.NodeOutput(attributes, ui=ui.PreviewText(report))


class Personalise(ReadsPhotos):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            backbone_input(),
            CONTROLNET.Input("controlnet", tooltip="The backbone's own."),
            estimator_input("Needed if the Face-ControlNet was trained on FLAME."),
            folder_input("5 to 20 photos of one person"),
            name_input("my-person"),
            *widgets(Varying, Training),
        ]
        outputs = [
            BACKBONE.Output("backbone", tooltip="It is also saved."),
            CONTROLNET.Output("controlnet", tooltip="It is also saved, with -control after the name."),
        ]
        about = "Tunes the backbone, then Face-ControlNet, to one person."
        return training_schema("Personalise", "Personalise", about, inputs, outputs)

    @classmethod
    def execute(
        cls,
        backbone: Backbone,
        controlnet: ControlNet,
        folder: str,
        name: str,
        estimator: Estimator | None = None,
        **values: Any,
    ) -> io.NodeOutput:
        weights, preset = Weights(backbone, controlnet), Varying.pick(values).chosen(backbone)
        run = run_named(name)
        examples = personal_examples(
            photos_of(folder), weights, preset.multiplying.variants, workshop(estimator)
        )
        tuned = personalise(weights, Lesson(examples, preset, Training.pick(values), ComfyHost()), run)
        seen = progress_of(run, run.companion()).as_dict() | ui.PreviewText(examples.report()).as_dict()
        return io.NodeOutput(tuned.backbone, tuned.control, ui=seen)
