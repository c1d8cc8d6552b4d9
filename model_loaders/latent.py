"""The official networks that ControlFace builds on."""

from dataclasses import replace
from pathlib import Path

from ..faces.recognition import Recogniser
from ..networks.arcface import ArcFace, ArcFaceConfig
from ..networks.bisenet import BiSeNet, BiSeNetConfig
from ..networks.discriminator import Discriminator, DiscriminatorConfig
from ..networks.e4e import E4E, E4EConfig
from ..networks.unsup3d import Unsup3D, Unsup3DConfig
from .checkpoints import build
from .formats import read_kind

E4E_TYPE = "Encoder4Editing"


def load_recogniser(path: Path) -> Recogniser:
    """`model_ir_se50.pth`."""
    return Recogniser(path.name, build(lambda: ArcFace(ArcFaceConfig()), read_kind(path, "recogniser")))


def load_e4e(path: Path) -> E4E:
    """`e4e_ffhq_encode.pt`, which holds the generator too."""
    checkpoint = read_kind(path, "e4e").only("encoder.", "decoder.", "latent_avg")
    if checkpoint.metadata.get("opts.encoder_type", E4E_TYPE) != E4E_TYPE:
        raise checkpoint.misfit("its options name another encoder, such as pSp, whose keys are the same")
    # Modulated weights are stored with a batch axis, which is of no use here.
    tensors = {key: t.squeeze(0) if t.ndim == 5 else t for key, t in checkpoint.tensors.items()}
    return build(lambda: E4E(E4EConfig()), replace(checkpoint, tensors=tensors))


def load_unsup3d(path: Path) -> Unsup3D:
    """`checkpoint030.pth`, without the confidence network, which only its training used."""
    checkpoint = read_kind(path, "unsup3d").only("netD.", "netA.", "netL.", "netV.")
    return build(lambda: Unsup3D(Unsup3DConfig()), checkpoint)


def load_bisenet(path: Path) -> BiSeNet:
    """`79999_iter.pth`."""
    return build(lambda: BiSeNet(BiSeNetConfig()), read_kind(path, "bisenet"))


def load_discriminator(path: Path) -> Discriminator:
    """`550000.pt`, without its generators."""
    return build(lambda: Discriminator(DiscriminatorConfig()), read_kind(path, "discriminator"), "d.")
