"""Training. Photos come from ComfyUI's input folder; weights go to models, and the rest to output."""

from pathlib import Path
from typing import Any

import folder_paths
from comfy.model_management import get_torch_device, unload_all_models
from comfy_api.latest import io, ui

from ..core.errors import FacewrightError
from ..faces.deca import Estimator
from ..model_loaders.diffusion import Backbone, ControlNet, Weights
from ..model_loaders.references import inner_parts
from ..networks.models import Model
from ..swapping.likeness import embedders
from ..training.attributes import fit_attributes
from ..training.examples import Examples, Workshop, prepare
from ..training.mappers import Routing, Teachers, mapper_examples, train_mappers
from ..training.personal import personal_examples, personalise
from ..training.photos import digest, photos_in
from ..training.presets import Preparing, Preset, Running, Training, Varying
from ..training.processes import processes
from ..training.recipes import Lesson, train_backbone, train_control
from ..training.results import Run
from .host import ComfyHost, file_name, folders, models
from .sockets import (
    ATTRIBUTES,
    BACKBONE,
    CONTROLNET,
    DISCRIMINATOR,
    MAPPERS,
    backbone_input,
    e4e_input,
    estimator_input,
    parser_input,
    recogniser_input,
    unsup3d_input,
)
from .widgets import widgets

EXAMPLES = io.Custom("FACEWRIGHT_EXAMPLES")  # Examples, and the Preset that they are for
WORK = "facewright-training"


def _schema(
    name: str, title: str, description: str, inputs: list[io.Input], outputs: list[io.Output]
) -> io.Schema:
    return io.Schema(
        node_id=f"Facewright{name}",
        display_name=title,
        category="Facewright/train",
        description=description,
        inputs=inputs,
        outputs=outputs,
        is_output_node=True,
    )


def _folder_input(holding: str) -> io.Input:
    return io.String.Input(
        "folder", default="faces", tooltip=f"A folder within ComfyUI's input folder, holding {holding}."
    )


def _name_input(default: str) -> io.Input:
    about = "The result's name in models/facewright. A run that was stopped resumes under the same name."
    return io.String.Input("name", default=default, tooltip=about)


def _examples_input() -> io.Input:
    return EXAMPLES.Input("examples", tooltip="From Prepare Photos.")


def _photos(folder: str) -> Path:
    if not (parts := inner_parts(folder)):
        raise FacewrightError(
            f"folder is {folder!r}. Name one within ComfyUI's input folder, such as 'faces'."
        )
    return Path(folder_paths.get_input_directory(), *parts)


def _work() -> Path:
    return Path(folder_paths.get_output_directory(), WORK)


def _shop(estimator: Estimator | None = None) -> Workshop:
    processes(cpu=get_torch_device().type == "cpu")
    return Workshop(_work(), models(), ComfyHost(), estimator)


def _run(name: str) -> Run:
    """It also makes room, as training holds its own copies of the networks."""
    output = folders()[0] / file_name(name)
    unload_all_models()
    return Run(output, _work())


def _shown(*runs: Run) -> ui.SavedImages:
    places = [f"{WORK}/{run.folder.relative_to(run.work).as_posix()}" for run in runs]
    return ui.SavedImages(
        [
            ui.SavedResult(file, place, io.FolderType.output)
            for place in places
            for file in ("samples.png", "loss.png")
        ]
    )


class _ReadsPhotos(io.ComfyNode):
    @classmethod
    def fingerprint_inputs(cls, folder: str | None = None, **_: Any) -> str:
        """It runs again when the folder's photos change."""
        try:
            return digest(
                *((path, path.stat().st_mtime) for path in photos_in(_photos(folder or ""), _work()))
            )
        except (FacewrightError, OSError):  # running it says why
            return ""


class PreparePhotos(_ReadsPhotos):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            _folder_input("portraits"),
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
        return _schema(
            "PreparePhotos",
            "Prepare Photos",
            "Aligns, estimates and caches photos for training.",
            inputs,
            outputs,
        )

    @classmethod
    def execute(
        cls, folder: str, backbone: Backbone | None = None, estimator: Estimator | None = None, **values: Any
    ) -> io.NodeOutput:
        preset = Preparing.pick(values).chosen(backbone)
        examples = prepare(_photos(folder), preset.config, preset.multiplying, _shop(estimator))
        report = examples.report()
        return io.NodeOutput((examples, preset), report, ui=ui.PreviewText(report))


class TrainBackbone(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [_examples_input(), _name_input("my-backbone"), *widgets(Training)]
        outputs = [BACKBONE.Output("backbone", tooltip="It is also saved.")]
        return _schema(
            "TrainBackbone", "Train Diff-AE", "Trains a new backbone, of the preset's size.", inputs, outputs
        )

    @classmethod
    def execute(cls, examples: tuple[Examples, Preset], name: str, **values: Any) -> io.NodeOutput:
        run, lesson = _run(name), Lesson(*examples, Training.pick(values), ComfyHost())
        return io.NodeOutput(train_backbone(lesson, run), ui=_shown(run))


class TrainControlNet(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [_examples_input(), backbone_input(), _name_input("my-controlnet"), *widgets(Training)]
        outputs = [CONTROLNET.Output("controlnet", tooltip="It is also saved.")]
        about = "Trains a Face-ControlNet for a frozen backbone, by masked autoencoding."
        return _schema("TrainControlNet", "Train Face-ControlNet", about, inputs, outputs)

    @classmethod
    def execute(
        cls, examples: tuple[Examples, Preset], backbone: Backbone, name: str, **values: Any
    ) -> io.NodeOutput:
        run, lesson = _run(name), Lesson(*examples, Training.pick(values), ComfyHost())
        return io.NodeOutput(train_control(backbone, lesson, run), ui=_shown(run))


class FitAttributes(_ReadsPhotos):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            backbone_input(),
            _folder_input("folders such as glasses/yes and glasses/no"),
            _name_input("my-attributes"),
        ]
        outputs = [ATTRIBUTES.Output("directions", tooltip="For Edit Attributes. They are also saved.")]
        about = "Finds a direction for each attribute, from photos that have it and photos that lack it."
        return _schema("FitAttributes", "Fit Attributes", about, inputs, outputs)

    @classmethod
    def execute(cls, backbone: Backbone, folder: str, name: str) -> io.NodeOutput:
        attributes, report = fit_attributes(_photos(folder), backbone, _run(name), _shop())
        return io.NodeOutput(attributes, ui=ui.PreviewText(report))


class Personalise(_ReadsPhotos):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            backbone_input(),
            CONTROLNET.Input("controlnet", tooltip="The backbone's own."),
            estimator_input("Needed if the Face-ControlNet was trained on FLAME."),
            _folder_input("5 to 20 photos of one person"),
            _name_input("my-person"),
            *widgets(Varying, Training),
        ]
        outputs = [
            BACKBONE.Output("backbone", tooltip="It is also saved."),
            CONTROLNET.Output("controlnet", tooltip="It is also saved, with -control after the name."),
        ]
        return _schema(
            "Personalise",
            "Personalise",
            "Tunes the backbone, then Face-ControlNet, to one person.",
            inputs,
            outputs,
        )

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
        weights, preset, run = (
            Weights(backbone, controlnet),
            Varying.pick(values).chosen(backbone),
            _run(name),
        )
        examples = personal_examples(_photos(folder), weights, preset.multiplying.variants, _shop(estimator))
        tuned = personalise(weights, Lesson(examples, preset, Training.pick(values), ComfyHost()), run)
        shown = _shown(run, run.companion()).as_dict() | ui.PreviewText(examples.report()).as_dict()
        return io.NodeOutput(tuned.backbone, tuned.control, ui=shown)


class TrainMappers(_ReadsPhotos):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            e4e_input(),
            recogniser_input(),
            unsup3d_input(optional=True),
            estimator_input("It adds the landmark and colour losses."),
            parser_input("It adds the segmentation loss."),
            DISCRIMINATOR.Input("discriminator", optional=True, tooltip="It adds the adversarial loss."),
            _folder_input("portraits of many people"),
            _name_input("my-mappers"),
            *widgets(Routing, Running),
        ]
        outputs = [MAPPERS.Output("mappers", tooltip="For W+ Fusion. They are also saved.")]
        return _schema("TrainMappers", "Train Mappers", "Trains ControlFace's W+ mappers.", inputs, outputs)

    @classmethod
    def execute(
        cls,
        e4e: Model,
        recogniser: Model,
        folder: str,
        name: str,
        unsup3d: Model | None = None,
        **values: Any,
    ) -> io.NodeOutput:
        optional = map(values.get, ("estimator", "parser", "discriminator"))
        teachers, run = Teachers(e4e, embedders(recogniser, unsup3d), *optional), _run(name)
        config = teachers.config(Routing.pick(values).routing)
        examples = mapper_examples(_photos(folder), teachers, _shop())
        fuser = train_mappers(examples, teachers, config, Running.pick(values), run, ComfyHost())
        return io.NodeOutput(fuser, ui=_shown(run).as_dict() | ui.PreviewText(examples.report()).as_dict())
