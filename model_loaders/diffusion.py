"""The diffusion engine's weights: a backbone, a Face-ControlNet and attribute directions."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import save_file
from torch import Tensor, nn

from ..core.files import replacing
from ..networks.controlnet import FaceControlNet
from ..networks.diffae import DiffAE, DiffAEConfig
from .checkpoints import Checkpoint, build, read_checkpoint

VERSION = "1"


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


def fingerprint(network: nn.Module) -> str:
    """The same for a network in float32 and float16, and quick however large it is."""
    digest = hashlib.sha256()
    for key, value in sorted(network.state_dict().items()):
        digest.update(key.encode() + value[:1].flatten()[:256].half().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def load_backbone(path: Path) -> Backbone:
    checkpoint = read_checkpoint(path)
    network = build(lambda: DiffAE(_config(checkpoint)), checkpoint)
    return Backbone(path.name, network, (fingerprint(network), *json.loads(checkpoint.metadata["parents"])))


def load_control(path: Path) -> ControlNet:
    checkpoint = read_checkpoint(path)
    network = build(lambda: FaceControlNet(_config(checkpoint)), checkpoint)
    return ControlNet(path.name, network, checkpoint.metadata["backbone"], checkpoint.metadata["head"])


def load_attributes(path: Path) -> Attributes:
    checkpoint = read_checkpoint(path)
    return Attributes(path.name, checkpoint.tensors, checkpoint.metadata["backbone"])


def _config(checkpoint: Checkpoint) -> DiffAEConfig:
    values = json.loads(checkpoint.metadata["config"])
    return DiffAEConfig(**{name: tuple(v) if isinstance(v, list) else v for name, v in values.items()})


def save_backbone(backbone: Backbone, path: Path, half: bool = False) -> None:
    notes = {
        "config": json.dumps(asdict(backbone.network.config)),
        "parents": json.dumps(backbone.lineage[1:]),
    }
    _save("backbone", backbone.network.state_dict(), notes, path, half)


def save_control(control: ControlNet, path: Path, half: bool = False) -> None:
    notes = {
        "config": json.dumps(asdict(control.network.config)),
        "backbone": control.backbone,
        "head": control.head,
    }
    _save("control", control.network.state_dict(), notes, path, half)


def save_attributes(attributes: Attributes, path: Path) -> None:
    _save("attributes", attributes.directions, {"backbone": attributes.backbone}, path, False)


def _save(kind: str, tensors: Mapping[str, Tensor], notes: Mapping[str, Any], path: Path, half: bool) -> None:
    stored = {
        key: (value.half() if half else value).detach().cpu().contiguous() for key, value in tensors.items()
    }
    with replacing(path) as partial:
        save_file(stored, partial, {"format": f"facewright-{kind}", "version": VERSION, **notes})
