"""Weights by the names that users give them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import torch

from ..core.errors import FacewrightError
from ..core.extras import installed
from ..core.host import Host
from ..faces.deca import Estimator
from ..faces.estimate import Models
from ..faces.recognition import Recogniser
from ..networks.bisenet import BiSeNet
from ..networks.discriminator import Discriminator
from ..networks.e4e import E4E
from ..networks.models import Model
from ..networks.regressor import HeadRegressor
from ..networks.unsup3d import Unsup3D
from . import insight
from .catalogue import CATALOGUE
from .controls import AUTO, BUILT_IN, NONE, STARTER, Choosing, Computing, Detecting
from .deca import load_estimator
from .diffusion import Attributes, Backbone, ControlNet, Weights, load_attributes, load_backbone, load_control
from .folders import ASSETS
from .hub import SCHEME
from .latent import (
    Fuser,
    load_bisenet,
    load_discriminator,
    load_e4e,
    load_mappers,
    load_recogniser,
    load_regressor,
    load_unsup3d,
)
from .references import find, locate

RECOGNISERS = ("buffalo_l", "auraface", "arcface_irse50")
PRESETS = "presets"
SHIPPED = {path.stem: path for path in sorted((ASSETS / PRESETS).glob("*.json"))}
Loaded = TypeVar("Loaded")


@dataclass(frozen=True, eq=False)
class Library:
    folders: tuple[Path, ...]
    host: Host
    confined: bool = False  # for nodes: no name may leave the folders, and ComfyUI does the caching
    computing: Computing = field(default_factory=Computing)

    def backbone(self, name: str) -> Backbone:
        return self._load(load_backbone, self._path(name, "backbone"), self.computing.precision)

    def control(self, name: str) -> ControlNet:
        return self._load(load_control, self._path(name, "control"), self.computing.precision)

    def attributes(self, name: str) -> Attributes:
        return self._load(load_attributes, self._path(name, "attributes"))

    def estimator(self, name: str) -> Estimator | None:
        if str(name).startswith(SCHEME):
            raise FacewrightError(
                "EMOCA's and DECA's licences forbid copies. `facewright models` says where to get them."
            )
        return self._optional(load_estimator, name)

    def recogniser(self, name: str) -> Recogniser:
        return self._load(load_recogniser, self._path(name, "recogniser"))

    def e4e(self, name: str) -> Model[E4E]:
        return self._load(load_e4e, self._path(name, "e4e"), self.computing.precision)

    def unsup3d(self, name: str) -> Model[Unsup3D] | None:
        return self._optional(load_unsup3d, name, "unsup3d")

    def mappers(self, name: str) -> Fuser | None:
        return self._optional(load_mappers, name, "mappers")

    def regressor(self, name: str) -> Model[HeadRegressor] | None:
        return self._optional(load_regressor, name, "regressor")

    def detecting(self, load: Callable[[], Models], asked: Detecting) -> Callable[[], Models]:
        """`load`, with a tracker that searches so."""
        own = asked.detector == BUILT_IN
        detector = None if own else self._load(insight.load_scrfd, self._locate(asked.detector))

        def loaded() -> Models:
            models = load()
            return replace(
                models, tracker=replace(models.tracker, detector=detector, smallest=asked.smallest_face)
            )

        return loaded

    def best_recogniser(self) -> Recogniser:
        """Of those that are here already, and can run."""
        usable = [name for name in RECOGNISERS if installed("insightface") or name == "arcface_irse50"]
        return self.recogniser(next((name for name in usable if CATALOGUE[name].find(self.folders)), STARTER))

    def bisenet(self, name: str) -> Model[BiSeNet] | None:
        return self._optional(load_bisenet, name)

    def discriminator(self, name: str) -> Model[Discriminator] | None:
        return self._optional(load_discriminator, name)

    def preset(self, name: str) -> Path:
        """A shipped one's name, or a file: by its path, or by its name among the user's presets."""
        name = str(name)
        places = (*(folder / PRESETS for folder in self.folders), *self.folders)
        found = SHIPPED.get(name) or find(name, places, self.confined) or find(f"{name}.json", places, True)
        if not found:
            raise FacewrightError(
                f"There is no preset called {name!r}. Put it in '{places[0]}', "
                f"or choose from: {', '.join(SHIPPED)}."
            )
        return found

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

    def _path(self, name: str, kind: str = "") -> Path:
        """Only a `kind` has a starter."""
        if kind and name == STARTER:
            return ASSETS / STARTER / f"{STARTER}-{kind}.safetensors"
        return self._locate(name)

    def _locate(self, name: str) -> Path:
        if name in CATALOGUE and CATALOGUE[name].file.endswith(insight.SUFFIX):
            insight.required()  # before anything is downloaded
        return locate(str(name), self.folders, self.host, confined=self.confined)

    def _optional(self, loader: Callable[[Path], Loaded], name: str, kind: str = "") -> Loaded | None:
        return None if name == NONE else self._load(loader, self._path(name, kind))

    def _load(self, loader: Callable[[Path], Loaded], path: Path, precision: str = "float32") -> Loaded:
        if self.confined:
            return loader(path)
        return _kept(loader, path.resolve(), path.stat().st_mtime_ns, precision)


@lru_cache(maxsize=8)  # all that one call can need
def _kept(loader: Callable[[Path], Any], path: Path, modified: int, precision: str) -> Any:
    loaded, dtype = loader(path), getattr(torch, precision)
    if dtype != torch.float32:
        if dtype not in getattr(loaded.network, "precisions", (dtype,)):
            raise FacewrightError(f"'{path.name}' can overflow in {precision}. Set `precision` to bfloat16.")
        loaded.network.to(dtype)
    return loaded
