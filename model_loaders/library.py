"""Weights by the names that users give them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from ..core.controls import Controls, text
from ..core.errors import FacewrightError
from ..core.host import Host
from ..faces.deca import Estimator
from ..faces.recognition import Recogniser
from ..networks.bisenet import BiSeNet
from ..networks.discriminator import Discriminator
from ..networks.e4e import E4E
from ..networks.models import Model
from ..networks.unsup3d import Unsup3D
from .assets import ASSETS
from .deca import load_estimator
from .diffusion import Attributes, Backbone, ControlNet, Weights, load_attributes, load_backbone, load_control
from .hub import SCHEME
from .latent import (
    Fuser,
    load_bisenet,
    load_discriminator,
    load_e4e,
    load_mappers,
    load_recogniser,
    load_unsup3d,
)
from .references import locate

STARTER, AUTO, NONE = "starter", "auto", "none"
NAMING = "a file, a name from `facewright models`, or hf:owner/repo/file.safetensors"
Loaded = TypeVar("Loaded")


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
class Estimating(Controls):
    estimator: str = text(NONE, "Estimate the head with emoca, deca, or a file or folder of either.")


@dataclass(frozen=True)
class Naming(Controls):
    e4e: str = text("", f"The encoder and generator, such as e4e_ffhq: {NAMING}.")
    recogniser: str = text("", "ArcFace, such as arcface_irse50, named likewise.")
    unsup3d: str = text(NONE, "The depth and albedo networks, such as unsup3d_celeba.")
    mappers: str = text(NONE, "Trained mappers. Without them, each pair is fitted.")
    parser: str = text(NONE, "A face parser for the mask, such as bisenet.")

    def __post_init__(self) -> None:
        if not (self.e4e and self.recogniser):
            raise FacewrightError(
                "The latent engine has no weights of its own. Name an `e4e` and a `recogniser`, such as "
                "e4e_ffhq and arcface_irse50 (non-commercial, and 1.4 GB to download)."
            )


@dataclass(frozen=True, eq=False)
class Library:
    folders: tuple[Path, ...]
    host: Host
    confined: bool = False  # for nodes: no name may leave the folders, and ComfyUI does the caching

    def backbone(self, name: str) -> Backbone:
        return self._load(load_backbone, self._path(name, "backbone"))

    def control(self, name: str) -> ControlNet:
        return self._load(load_control, self._path(name, "control"))

    def attributes(self, name: str) -> Attributes:
        return self._load(load_attributes, self._path(name, "attributes"))

    def estimator(self, name: str) -> Estimator | None:
        if str(name).startswith(SCHEME):
            raise FacewrightError(
                "EMOCA's and DECA's licences forbid copies. `facewright models` says where to get them."
            )
        return self._optional(load_estimator, name)

    def recogniser(self, name: str) -> Recogniser:
        return self._load(load_recogniser, self._locate(name))

    def e4e(self, name: str) -> Model[E4E]:
        return self._load(load_e4e, self._locate(name))

    def unsup3d(self, name: str) -> Model[Unsup3D] | None:
        return self._optional(load_unsup3d, name)

    def mappers(self, name: str) -> Fuser | None:
        return self._optional(load_mappers, name)

    def bisenet(self, name: str) -> Model[BiSeNet] | None:
        return self._optional(load_bisenet, name)

    def discriminator(self, name: str) -> Model[Discriminator] | None:
        return self._optional(load_discriminator, name)

    def weights(self, chosen: Choosing) -> Weights:
        backbone, control, attributes = self.backbone(chosen.backbone), None, None
        if chosen.controlnet not in (AUTO, NONE):
            control = self.control(chosen.controlnet)
        elif chosen.controlnet == AUTO and chosen.backbone == STARTER:
            control = self.control(STARTER)
        if chosen.directions not in (AUTO, NONE):
            attributes = self.attributes(chosen.directions)
        elif chosen.directions == AUTO and self.attributes(STARTER).backbone in backbone.lineage:
            attributes = self.attributes(STARTER)
        return Weights(backbone, control, attributes)

    def _path(self, name: str, kind: str) -> Path:
        return ASSETS / STARTER / f"{STARTER}-{kind}.safetensors" if name == STARTER else self._locate(name)

    def _locate(self, name: str) -> Path:
        return locate(str(name), self.folders, self.host, confined=self.confined)

    def _optional(self, loader: Callable[[Path], Loaded], name: str) -> Loaded | None:
        return None if name == NONE else self._load(loader, self._locate(name))

    def _load(self, loader: Callable[[Path], Loaded], path: Path) -> Loaded:
        return loader(path) if self.confined else _kept(loader, path.resolve(), path.stat().st_mtime_ns)


@lru_cache(maxsize=6)  # all that one call can need
def _kept(loader: Callable[[Path], Any], path: Path, modified: int) -> Any:
    return loader(path)
