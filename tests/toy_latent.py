"""The latent engine's networks at toy size, in our formats."""

import torch
import toy

from facewright.faces.recognition import ffhq_face
from facewright.model_loaders.formats import config_note, save
from facewright.networks.arcface import ArcFace, ArcFaceConfig
from facewright.networks.e4e import E4E, E4EConfig
from facewright.networks.generator import GeneratorConfig
from facewright.networks.irse import TrunkConfig
from facewright.networks.unsup3d import Unsup3D, Unsup3DConfig

TRUNK = TrunkConfig((1, 1, 1, 1), (4, 8, 8, 16), 2)
LOUD = 20


@torch.no_grad()
def drawing(portrait):
    """An e4e whose last noise is that face, so that it draws the face, tinted and mottled by W+."""
    e4e = E4E(E4EConfig(TRUNK, GeneratorConfig((8, 8, 8, 4, 4), latent=12, mapping=0), 32, (2, 4)))
    generator, face = e4e.decoder, ffhq_face(portrait.picture, portrait.main.face.landmarks, 64).clone()
    generator.noises.noise_8.copy_(face.mean(0) / 2 + 0.5)
    generator.convs[-1].noise["weight"].fill_(LOUD)
    for layer in (generator.to_rgb1, *generator.to_rgbs):
        layer.conv.weight.zero_()
    layer.conv.weight[..., 0, 0] = torch.eye(3, 4) * 2**1.5 / LOUD
    layer.conv.modulation.weight.mul_(0.3)
    layer.bias.fill_(-1)
    return e4e


def save_networks(folder, portrait, seed=0):
    """The keywords that name them."""
    torch.manual_seed(seed)
    networks = {
        "e4e": drawing(portrait),
        "recogniser": ArcFace(ArcFaceConfig(TRUNK, size=32, embedding=12)),
        "unsup3d": toy.randomised(Unsup3D(Unsup3DConfig((4, 8), embedding=10)), seed),
    }
    for name, layer in networks["recogniser"].named_parameters():
        if name.endswith("bias"):  # which would drown what it sees
            layer.data.zero_()
    for name, layer in networks["unsup3d"].named_parameters():
        layer.data.add_(1) if layer.ndim == 1 and name.endswith("weight") else layer.data.mul_(2)
    paths = {kind: folder / f"{kind}-{seed}.safetensors" for kind in networks}
    for kind, network in networks.items():
        save(kind, network.state_dict(), config_note(network), paths[kind], half=False)
    return {kind: str(path) for kind, path in paths.items()}
