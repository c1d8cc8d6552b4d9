"""Training the latent engine."""

from collections.abc import Callable
from typing import Any, ClassVar

from comfy_api.latest import io, ui

from ..model_loaders.controls import STARTER
from ..networks.models import Model
from ..swapping.likeness import embedders
from ..training import parts
from ..training.mappers import Method, Routing, Teachers, mapper_examples, train_mappers
from ..training.presets import Running
from .host import ComfyHost, library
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
from .sockets import (
    DISCRIMINATOR,
    E4E,
    MAPPERS,
    RECOGNISER,
    REGRESSOR,
    UNSUP3D,
    e4e_input,
    estimator_input,
    parser_input,
    recogniser_input,
    unsup3d_input,
)
from .widgets import widgets

PEOPLE = "portraits of many people"


class _TrainPart(ReadsPhotos):
    TRAIN: ClassVar[Callable[..., Model]]

    @classmethod
    def schema(cls, title: str, about: str, socket: Any, name: str, *inputs: io.Input) -> io.Schema:
        return training_schema(
            cls.__name__,
            f"Train {title}",
            f"Trains {about}, of the starter's size.",
            [*inputs, folder_input(PEOPLE), name_input(f"my-{name}"), *widgets(Running)],
            [socket.Output(name, tooltip="It is also saved.")],
        )

    @classmethod
    def execute(cls, folder: str, name: str, recogniser: Model | None = None, **values: Any) -> io.NodeOutput:
        reports: list[str] = []
        course = parts.Course(
            photos_of(folder), Running.pick(values), run_named(name), workshop(), reports.append
        )
        model = cls.TRAIN(course, recogniser) if recogniser else cls.TRAIN(course)
        return io.NodeOutput(model, ui=progress_of(course.run).as_dict() | ui.PreviewText(*reports).as_dict())


class TrainRecogniser(_TrainPart):
    TRAIN = parts.train_recogniser

    @classmethod
    def define_schema(cls) -> io.Schema:
        return cls.schema("ArcFace", "a recogniser", RECOGNISER, "recogniser")


class TrainE4E(_TrainPart):
    TRAIN = parts.train_e4e

    @classmethod
    def define_schema(cls) -> io.Schema:
        return cls.schema("e4e", "a W+ encoder with its generator", E4E, "e4e", recogniser_input())


class TrainUnsup3D(_TrainPart):
    TRAIN = parts.train_unsup3d

    @classmethod
    def define_schema(cls) -> io.Schema:
        return cls.schema("Unsup3D", "depth and albedo autoencoders", UNSUP3D, "unsup3d")


class TrainRegressor(_TrainPart):
    TRAIN = parts.train_regressor

    @classmethod
    def define_schema(cls) -> io.Schema:
        return cls.schema("Head Regressor", "a reader of landmarks and light", REGRESSOR, "regressor")


class TrainMappers(ReadsPhotos):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            e4e_input(),
            recogniser_input(),
            unsup3d_input(optional=True),
            estimator_input("It gives the landmark and colour losses."),
            parser_input("It adds the segmentation loss."),
            DISCRIMINATOR.Input("discriminator", optional=True, tooltip="It adds the adversarial loss."),
            REGRESSOR.Input("regressor", optional=True, tooltip="With no estimator: else the starter's."),
            folder_input(PEOPLE),
            name_input("my-mappers"),
            *widgets(Routing, Running),
            *widgets(Method, optional=True),
        ]
        outputs = [MAPPERS.Output("mappers", tooltip="For W+ Fusion. They are also saved.")]
        return training_schema(
            "TrainMappers", "Train Mappers", "Trains ControlFace's W+ mappers.", inputs, outputs
        )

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
        teachers = Teachers(
            e4e,
            embedders(recogniser, unsup3d),
            **{role: values.get(role) for role in ("estimator", "parser", "discriminator")},
            regressor=values["regressor"] if "regressor" in values else library().regressor(STARTER),
            imitating=Method.pick(values).imitates(e4e),
        )
        config, run = teachers.config(Routing.pick(values).routing), run_named(name)
        examples = mapper_examples(photos_of(folder), teachers, workshop())
        fuser = train_mappers(examples, teachers, config, Running.pick(values), run, ComfyHost())
        return io.NodeOutput(
            fuser, ui=progress_of(run).as_dict() | ui.PreviewText(examples.report()).as_dict()
        )
