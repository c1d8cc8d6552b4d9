"""Loaders of weights, from the models folder or the Hugging Face Hub."""

from pathlib import Path
from typing import Any, ClassVar

import folder_paths
from comfy_api.latest import io

from ..model_loaders import insight
from ..model_loaders.controls import STARTER
from ..model_loaders.formats import kind_of
from ..model_loaders.hub import SCHEME
from .host import FOLDER, changed_at, library
from .sockets import ATTRIBUTES, BACKBONE, CONTROLNET, ESTIMATOR

OFFICIAL = (".ckpt", ".tar", ".pt", ".pth")  # their kind is known only once they are read
ONLY_OURS = ("control", "mappers", "identity", "regressor", "face")  # kinds with no official file


class Loader(io.ComfyNode):
    KIND: ClassVar[str]
    NAMED: ClassVar[tuple[str, ...]]  # on offer whatever the folder holds
    SHAREABLE, MENU = True, "diffusion/load"

    @classmethod
    def schema(cls, name: str, title: str, description: str, output: io.Output) -> io.Schema:
        missing = "" if cls.KIND in ONLY_OURS else " An official model that is missing says where to get it."
        file = io.Combo.Input("file", options=cls._choices(), tooltip=f"From models/facewright.{missing}")
        about = "Use this instead: owner/repo/file.safetensors on the Hugging Face Hub. It is fetched once."
        return io.Schema(
            node_id=f"FacewrightLoad{name}",
            display_name=f"Load {title}",
            category=f"Facewright/{cls.MENU}",
            description=description,
            inputs=[file, io.String.Input("hub", default="", tooltip=about)] if cls.SHAREABLE else [file],
            outputs=[output],
        )

    @classmethod
    def _lists(cls, name: str) -> bool:
        if name.endswith(".safetensors"):
            return kind_of(Path(folder_paths.get_full_path(FOLDER, name) or name)) == cls.KIND
        if name.endswith(insight.SUFFIX):
            return cls.KIND == "recogniser"
        return name.endswith(OFFICIAL) and cls.KIND not in ONLY_OURS

    @classmethod
    def validate_inputs(cls, file: str | None = None, hub: str | None = "") -> bool | str:
        """A shared workflow may name a file that only its maker has, beside a `hub` that replaces it."""
        if file is None or hub is None or str(hub).strip() or file in cls._choices():  # None is a wire
            return True
        return f"There is no model called {file!r} for this node in models/facewright. Choose another."

    @classmethod
    def _choices(cls) -> list[str]:
        return [*cls.NAMED, *filter(cls._lists, folder_paths.get_filename_list(FOLDER))]

    @classmethod
    def fingerprint_inputs(cls, file: str | None = None, **_: Any) -> float:
        """A file that training has replaced is read again."""
        return changed_at(file)

    @classmethod
    def execute(cls, file: str, hub: str = "") -> io.NodeOutput:
        name = SCHEME + hub.strip().removeprefix(SCHEME) if hub.strip() else file
        return io.NodeOutput(getattr(library(), cls.KIND)(name))


class LoadBackbone(Loader):
    KIND, NAMED = "backbone", (STARTER, "diffae_ffhq256")

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "The diffusion engine's backbone: the 64 px starter, the official Diff-AE, or your own."
        return cls.schema(
            "Backbone", "Diff-AE", about, BACKBONE.Output("backbone", tooltip="For the diffusion nodes.")
        )


class LoadControlNet(Loader):
    KIND, NAMED = "control", (STARTER,)

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "Makes the sampler follow the 3D head. It fits only the backbone that it was trained on."
        output = CONTROLNET.Output("controlnet", tooltip="For Masked DDIM Sampler and DDIM Invert.")
        return cls.schema("ControlNet", "Face-ControlNet", about, output)


class LoadAttributes(Loader):
    KIND, NAMED = "attributes", (STARTER, "diffae_ffhq256_cls")

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "Directions such as age and beard in a backbone's semantic code."
        return cls.schema(
            "Attributes", "Attributes", about, ATTRIBUTES.Output("directions", tooltip="For Edit Attributes.")
        )


class LoadEstimator(Loader):
    KIND, NAMED, SHAREABLE = "estimator", ("emoca", "deca"), False

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "EMOCA or DECA with FLAME 2020. They are non-commercial, and you fetch them yourself."
        return cls.schema(
            "Estimator", "EMOCA or DECA", about, ESTIMATOR.Output("estimator", tooltip="For Estimate.")
        )
