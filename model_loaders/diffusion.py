"""The diffusion engine's weights: a backbone, a Face-ControlNet and attribute directions."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from ..core.errors import FacewrightError
from ..faces.conversion import HEADS
from ..networks.controlnet import FaceControlNet
from ..networks.diffae import FFHQ256, DiffAE
from ..networks.models import fingerprint
from .checkpoints import build
from .classifier import classifier_from
from .formats import config_note, is_ours, note, parsed_config, parsed_note, read_kind, save

MOST_ATTRIBUTES = 1000
ANY_FFHQ256 = "ffhq256"  # in place of a fingerprint, as the official classifier does not record its backbone


@dataclass(frozen=True, eq=False)
class Backbone:
    name: str  # for messages
    network: DiffAE
    lineage: tuple[str, ...]  # its own fingerprint, then those of the backbones that it was tuned from


@dataclass(frozen=True, eq=False)
class ControlNet:
    name: str
    network: FaceControlNet
    backbone: str  # the fingerprint of the one that it was trained on
    head: str  # whose snapshots it reads: "built-in" or "flame"


@dataclass(frozen=True, eq=False)
class Attributes:
    name: str
    directions: Mapping[str, Tensor]  # each `[code]`: what a strength of 1 adds to the semantic code
    backbone: str


@dataclass(frozen=True, eq=False)
class Weights:
    """A set that belongs together."""

    backbone: Backbone
    control: ControlNet | None = None
    attributes: Attributes | None = None

    def __post_init__(self) -> None:
        backbone, control, attributes = self.backbone, self.control, self.attributes
        if control and not _controls(control, backbone):
            raise FacewrightError(
                f"The Face-ControlNet '{control.name}' was trained on another backbone than "
                f"'{backbone.name}'. Load the backbone that came with it, or train one for this backbone."
            )
        if attributes and not _steers(attributes, backbone):
            raise FacewrightError(
                f"The attributes '{attributes.name}' were fitted to another backbone than '{backbone.name}'. "
                "Load the backbone that came with them, or fit them again on this one."
            )


def _controls(control: ControlNet, backbone: Backbone) -> bool:
    return control.backbone == backbone.lineage[0] and control.network.config == backbone.network.config


def _steers(attributes: Attributes, backbone: Backbone) -> bool:
    config = backbone.network.config
    related = (
        config == FFHQ256 if attributes.backbone == ANY_FFHQ256 else attributes.backbone in backbone.lineage
    )
    return related and all(direction.shape == (config.code,) for direction in attributes.directions.values())


def load_backbone(path: Path) -> Backbone:
    """One of ours, or the official Diff-AE."""
    checkpoint = read_kind(path, "backbone")
    if is_ours(checkpoint):
        config, parents = parsed_config(checkpoint, FFHQ256), parsed_note(checkpoint, "parents", ("",))
        network = build(lambda: DiffAE(config), checkpoint)
    else:
        network, parents = build(lambda: DiffAE(FFHQ256), checkpoint, "ema_model."), ()
    return Backbone(path.name, network, (fingerprint(network), *parents))


def load_control(path: Path) -> ControlNet:
    checkpoint = read_kind(path, "control")
    config, backbone = parsed_config(checkpoint, FFHQ256), note(checkpoint, "backbone")
    if (head := note(checkpoint, "head")) not in HEADS:
        raise checkpoint.misfit(f"it reads the snapshots of an unknown head, {head!r}")
    return ControlNet(path.name, build(lambda: FaceControlNet(config), checkpoint), backbone, head)


def load_attributes(path: Path) -> Attributes:
    """Ours, or the directions of the official classifier."""
    checkpoint = read_kind(path, "attributes")
    if not is_ours(checkpoint):
        return Attributes(path.name, classifier_from(checkpoint).directions(), ANY_FFHQ256)
    if not 0 < len(checkpoint.tensors) <= MOST_ATTRIBUTES:
        raise checkpoint.misfit(f"it holds {len(checkpoint.tensors)} directions, not 1 to {MOST_ATTRIBUTES}")
    code = max(direction.numel() for direction in checkpoint.tensors.values())
    directions = {name: checkpoint.tensor(name, [code]) for name in checkpoint.tensors}
    return Attributes(path.name, directions, note(checkpoint, "backbone"))


def save_backbone(backbone: Backbone, path: Path, half: bool = False) -> None:
    notes = {**config_note(backbone.network), "parents": json.dumps(backbone.lineage[1:])}
    save("backbone", backbone.network.state_dict(), notes, path, half)


def save_control(control: ControlNet, path: Path, half: bool = False) -> None:
    notes = {**config_note(control.network), "backbone": control.backbone, "head": control.head}
    save("control", control.network.state_dict(), notes, path, half)


def save_attributes(attributes: Attributes, path: Path) -> None:
    save("attributes", attributes.directions, {"backbone": attributes.backbone}, path, False)
