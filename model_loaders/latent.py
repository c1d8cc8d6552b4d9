"""The latent engine's weights: the networks that ControlFace builds on, and its mappers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..faces.recognition import Recogniser
from ..networks.arcface import ArcFace, ArcFaceConfig
from ..networks.bisenet import BiSeNet, BiSeNetConfig
from ..networks.discriminator import Discriminator, DiscriminatorConfig
from ..networks.e4e import E4E, E4EConfig
from ..networks.mappers import Mappers, MappersConfig
from ..networks.models import Model, Network, fingerprint
from ..networks.regressor import HeadRegressor
from ..networks.unsup3d import Unsup3D, Unsup3DConfig
from . import insight
from .checkpoints import build
from .formats import config_note, note, parsed_config, read_kind, save

E4E_TYPE = "Encoder4Editing"


@dataclass(frozen=True, eq=False)
class Fuser:
    """Mappers, and the fingerprints of the networks that they belong to."""

    model: Model[Mappers]
    partners: Mapping[str, str]  # "e4e", and each kind of embedding that they read


def _model(path: Path, network: Network) -> Model[Network]:
    return Model(path.name, network, fingerprint(network))


def load_recogniser(path: Path) -> Recogniser:
    """`model_ir_se50.pth`, an ONNX one of InsightFace's kind, or one of ours."""
    if path.suffix.lower() == insight.SUFFIX:
        graph = insight.load_graph(path)
        return Recogniser(path.name, graph, fingerprint(graph))
    checkpoint = read_kind(path, "recogniser")
    network = build(lambda: ArcFace(parsed_config(checkpoint, ArcFaceConfig())), checkpoint)
    return Recogniser(path.name, network, fingerprint(network))


def load_e4e(path: Path) -> Model[E4E]:
    """`e4e_ffhq_encode.pt`, or one of ours. Either holds the generator too."""
    checkpoint = read_kind(path, "e4e").only("encoder.", "decoder.", "latent_avg", "ways")
    if checkpoint.metadata.get("opts.encoder_type", E4E_TYPE) != E4E_TYPE:
        raise checkpoint.misfit("its options name another encoder, such as pSp, whose keys are the same")
    # Modulated weights are stored with a batch axis, which is of no use here.
    tensors = {key: t.squeeze(0) if t.ndim == 5 else t for key, t in checkpoint.tensors.items()}
    config = parsed_config(checkpoint, E4EConfig())
    return _model(path, build(lambda: E4E(config), replace(checkpoint, tensors=tensors)))


def load_unsup3d(path: Path) -> Model[Unsup3D]:
    """`checkpoint030.pth`, without the confidence network that only its training used; or one of ours."""
    checkpoint = read_kind(path, "unsup3d").only("netD.", "netA.", "netL.", "netV.")
    return _model(path, build(lambda: Unsup3D(parsed_config(checkpoint, Unsup3DConfig())), checkpoint))


def load_regressor(path: Path) -> Model[HeadRegressor]:
    checkpoint = read_kind(path, "regressor")
    return _model(path, build(lambda: HeadRegressor(parsed_config(checkpoint, Unsup3DConfig())), checkpoint))


def load_bisenet(path: Path) -> Model[BiSeNet]:
    """`79999_iter.pth`."""
    return _model(path, build(lambda: BiSeNet(BiSeNetConfig()), read_kind(path, "bisenet")))


def load_discriminator(path: Path) -> Model[Discriminator]:
    """`550000.pt`, without its generators."""
    checkpoint = read_kind(path, "discriminator")
    return _model(path, build(lambda: Discriminator(DiscriminatorConfig()), checkpoint, "d."))


def load_mappers(path: Path) -> Fuser:
    checkpoint = read_kind(path, "mappers")
    network = build(lambda: Mappers(parsed_config(checkpoint, MappersConfig())), checkpoint)
    return Fuser(_model(path, network), {name: note(checkpoint, name) for name in ("e4e", *network.kinds)})


def save_network(kind: str, network: Any, path: Path, half: bool = False, **notes: str) -> None:
    save(kind, network.state_dict(), {**config_note(network), **notes}, path, half)


def save_mappers(fuser: Fuser, path: Path, half: bool = False) -> None:
    save_network("mappers", fuser.model.network, path, half, **fuser.partners)
