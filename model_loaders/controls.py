"""The controls that name models."""

from dataclasses import dataclass, replace

from ..core.controls import Controls, choice, count, text
from ..core.errors import FacewrightError

STARTER, AUTO, NONE, BUILT_IN = "starter", "auto", "none", "built-in"
NAMING = "a file, a name from `facewright models`, or hf:owner/repo/file.safetensors"


@dataclass(frozen=True)
class Choosing(Controls):
    backbone: str = text(STARTER, f"Diff-AE: {STARTER}, {NAMING}.")
    controlnet: str = text(
        AUTO,
        f"Face-ControlNet: {NONE}, or named likewise. {AUTO} is the starter's own, or else none.",
    )
    directions: str = text(
        AUTO,
        f"Attribute directions, named likewise. {AUTO} is the starter's, for it and what was tuned from it.",
    )


@dataclass(frozen=True)
class Computing(Controls):
    precision: str = choice(
        ("float32", "bfloat16", "float16"),
        "Of Diff-AE and e4e. The others save memory, and time on a GPU; most CPUs are far slower in them.",
    )


@dataclass(frozen=True)
class Estimating(Controls):
    estimator: str = text(NONE, "Estimate the head with emoca, deca, or a file or folder of either.")


@dataclass(frozen=True)
class Detecting(Controls):
    detector: str = choice(
        (BUILT_IN, "scrfd"), "What finds faces. scrfd is InsightFace's, and needs that extra.", advanced=True
    )
    smallest_face: int = count(
        0,
        0,
        4096,
        "Search down to faces of about this many pixels, and ignore smaller ones. 0 looks closer, "
        "down to 40, only if the picture shows no face or small ones.",
        advanced=True,
    )


@dataclass(frozen=True)
class Naming(Controls):
    e4e: str = text(STARTER, f"The encoder and generator: {STARTER}, {NAMING}.")
    recogniser: str = text(
        AUTO,
        f"ArcFace, such as arcface_irse50, buffalo_l or auraface. {AUTO} is the starter's, for its e4e.",
    )
    unsup3d: str = text(
        AUTO,
        f"Depth and albedo, such as unsup3d_celeba. {AUTO} is the starter's for its e4e, or else {NONE}.",
    )
    mappers: str = text(
        AUTO,
        f"Trained mappers, or {NONE} to fit each pair. {AUTO} is the starter's when all three above are.",
    )
    parser: str = text(NONE, "A face parser for the mask, such as bisenet.")

    def settled(self) -> "Naming":
        """With no name left as auto."""
        if self.e4e != STARTER and self.recogniser == AUTO:
            raise FacewrightError(
                f"Name a `recogniser` to go with '{self.e4e}', such as arcface_irse50 or {STARTER}."
            )
        usual = STARTER if self.e4e == STARTER else NONE
        recogniser, unsup3d = (usual if name == AUTO else name for name in (self.recogniser, self.unsup3d))
        own = STARTER if self.e4e == recogniser == unsup3d == STARTER else NONE
        mappers = own if self.mappers == AUTO else self.mappers
        return replace(self, recogniser=recogniser, unsup3d=unsup3d, mappers=mappers)
