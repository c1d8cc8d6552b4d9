"""Semantic Encode: who a face is to Diff-AE, and edits of that by attribute."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Generator, Tensor

from ..core.controls import Controls, check_names, named_amounts, text
from ..core.errors import FacewrightError
from ..faces.portrait import Subject
from ..faces.tracker import Face
from ..model_loaders.diffusion import Attributes, Backbone, Weights
from ..networks.diffae import DiffAE
from .aligned import aligned, head_mask, own_frame
from .patches import hidden, random_patches, touched
from .tone import skin_colour

AT_ONCE = 2**19  # pixels that are encoded together


@dataclass(frozen=True)
class Restyling(Controls):
    attributes: str | Mapping[str, float] = text(
        "",
        'Attributes to add, from -1 to 1, such as "age=0.3, beard=0.4". 0.3 is a plain change. The starter '
        "has age, and a faint beard; the official classifier has young, eyeglasses, wavy_hair and 37 more.",
    )

    def __post_init__(self) -> None:
        self.amounts()

    def amounts(self) -> dict[str, float]:
        named = named_amounts(self.attributes, "attributes", "age=0.3")
        return {str(name).lower(): amount for name, amount in named.items() if amount}


@dataclass(frozen=True, eq=False)
class Semantics:
    """The sampler encodes a newly masked copy at each step, so this holds the picture and not its code."""

    backbone: Backbone
    face: Face
    picture: Tensor  # [3, S, S], aligned
    head: Tensor  # the patches that show the head
    shift: Tensor  # [code], added to every code
    skin: Tensor  # [3, 1, 1], its colour

    def is_of(self, subject: Subject) -> bool:
        return self.face.landmarks.equal(subject.face.landmarks)


def semantics_of(picture: Tensor, subject: Subject, backbone: Backbone) -> Semantics:
    config, unedited = backbone.network.config, replace(subject, edited=subject.fitted)
    frame = own_frame(subject, config)
    head = touched(head_mask(unedited, frame))
    skin = skin_colour(picture[:3], subject)
    return Semantics(backbone, subject.face, aligned(picture, frame), head, torch.zeros(config.code), skin)


def restyled(semantics: Semantics, attributes: Attributes | None, asked: Restyling) -> Semantics:
    if not (amounts := asked.amounts()):
        return semantics
    if attributes is None:
        raise FacewrightError(
            f"{semantics.backbone.name} comes with no attributes. Name a file as `directions`."
        )
    Weights(semantics.backbone, attributes=attributes)  # refuses another backbone's
    check_names(amounts, attributes.directions, f"attribute in {attributes.name}")
    shifts = (amount * attributes.directions[name] for name, amount in amounts.items())
    return replace(semantics, shift=sum(shifts, semantics.shift))


def encode(network: DiffAE, pictures: Tensor) -> Tensor:
    """The codes of `[B, 3, S, S]` pictures, in the network's precision and on its device."""
    like, together = next(network.parameters()), max(AT_ONCE // network.config.size**2, 1)
    return torch.cat([network.encoder(some.to(like)) for some in pictures.split(together)])


def masked_copies(
    semantics: Semantics, ratios: Sequence[float], face_only: bool, generator: Generator
) -> Tensor:
    """`[steps, 3, S, S]`."""
    among = semantics.head if face_only else None
    return torch.stack(
        [hidden(semantics.picture, random_patches(ratio, generator, among)) for ratio in ratios]
    )
