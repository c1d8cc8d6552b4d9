"""ControlFace's losses (section 3.3), on batches of aligned faces in -1..1."""

from collections.abc import Mapping
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from ..faces.parsing import PARTS_OF_BISENET
from ..networks import bisenet
from ..networks.mappers import KINDS
from ..networks.models import frozen_copy
from ..networks.windows import reframed, resized
from .likeness import Embedders, embeddings

WEIGHTS = {
    **{"arcface": 1, "depth": 10, "albedo": 10},  # equation 9
    **{"landmarks": 0.1, "colour": 5, "segmentation": 1},  # equation 13
    **{"reconstruction": 1, "adversarial": 0.05},  # equation 15
}
FACE = [
    bisenet.CLASSES.index(name) for name in PARTS_OF_BISENET["skin"] if "ear" not in name and name != "neck"
]


def total(terms: Mapping[str, Tensor]) -> Tensor:
    """Equation 16."""
    first, *others = (WEIGHTS[name] * term.float() for name, term in terms.items())
    return sum(others, first)


class Judges(nn.ModuleDict):
    """Frozen float32 copies of the networks that embed, by kind, through which a gradient can pass.

    `framing` is that of the faces that they will be given.
    """

    def __init__(self, networks: Embedders, framing: float = 1.0) -> None:
        copies = {model: frozen_copy(model.network) for model in set(networks.values())}
        super().__init__({kind: copies[networks[kind]] for kind in KINDS if kind in networks})
        self.framing = framing

    def embed(self, structure: Tensor, texture: Tensor) -> dict[str, Tensor]:
        """From the faces that lend each."""
        return {kind: self.embedding(kind, texture if kind == "albedo" else structure) for kind in self}

    def embedding(self, kind: str, faces: Tensor) -> Tensor:
        network: Any = self[kind]
        return embeddings(network, kind, reframed(faces, self.framing, network.config.framing))

    def terms(self, faces: Tensor, wanted: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Equations 6 to 8."""
        return {kind: self._gap(kind, got, wanted[kind]) for kind, got in self.embed(faces, faces).items()}

    def _gap(self, kind: str, got: Tensor, wanted: Tensor) -> Tensor:
        if kind == "arcface":
            return 1 - F.cosine_similarity(got, wanted).mean()
        return F.mse_loss(*(self[kind].draw(kind, each) for each in (got, wanted)))  # type: ignore[operator]


def segmentation(parser: bisenet.BiSeNet, swapped: Tensor, target: Tensor) -> Tensor:
    """Equation 12."""
    got, wanted = (
        parser(resized(faces, bisenet.SIZE))[0].softmax(1)[:, FACE].sum(1) for faces in (swapped, target)
    )
    return F.l1_loss(got, wanted)


def reconstruction(swapped: Tensor, target: Tensor, same: Tensor) -> Tensor:
    """Equation 14, for the examples where `same` is 1: the self-swaps."""
    return (same * (swapped - target).abs().mean((1, 2, 3))).mean()


def adversarial(logits: Tensor, real: bool) -> Tensor:
    """StyleGAN2's logistic loss, for pictures that should be taken as real, or as not."""
    return F.softplus(-logits if real else logits).mean()
