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
from .assets import ASSETS
from .deca import load_estimator
from .diffusion import Attributes, Backbone, ControlNet, Weights, load_attributes, load_backbone, load_control
from .hub import SCHEME
from .latent import load_recogniser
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
        return None if name == NONE else self._load(load_estimator, self._locate(name))

    def recogniser(self, name: str) -> Recogniser:
        return self._load(load_recogniser, self._locate(name))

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

    def _load(self, loader: Callable[[Path], Loaded], path: Path) -> Loaded:
        return loader(path) if self.confined else _kept(loader, path.resolve(), path.stat().st_mtime_ns)


@lru_cache(maxsize=5)  # one of each kind
def _kept(loader: Callable[[Path], Any], path: Path, modified: int) -> Any:
    return loader(path)
