"""The networks that ControlFace builds on against the authors' code, through their loaders."""

import sys
from argparse import Namespace
from types import ModuleType

import pytest
import torch
import torch.nn.functional as F
from cases import case

from facewright.core.host import Host
from facewright.model_loaders.catalogue import CATALOGUE
from facewright.model_loaders.latent import load_bisenet, load_discriminator, load_e4e, load_unsup3d
from facewright.model_loaders.library import Library
from facewright.networks.arcface import ArcFaceConfig
from facewright.networks.discriminator import deviation
from facewright.networks.unsup3d import bordered
from facewright.networks.windows import window

pytestmark = pytest.mark.reference


@pytest.fixture
def official(tmp_path):
    """Saves a file where the catalogue puts it, and deletes it afterwards, as these are large."""
    paths = []

    def save(name, content):
        paths.append(path := tmp_path / CATALOGUE[name].file)
        path.parent.mkdir(exist_ok=True)
        torch.save(content, path, _use_new_zipfile_serialization=False)  # as before PyTorch 1.6
        return path

    yield save
    for path in paths:
        path.unlink()


def faces(recorded, size, count=2):
    coarse = recorded.tensor("image.coarse", [count, 3, 8, 8], std=0.4)
    coarse = coarse.repeat_interleave(size // 8, 2).repeat_interleave(size // 8, 3)
    return coarse + recorded.tensor("image.fine", [count, 3, size, size], std=0.17)


def nested(weights):
    """One dictionary for each network."""
    parts = {}
    for key, value in weights.items():
        part, _, name = key.partition(".")
        parts.setdefault(part, {})[name] = value
    return parts


def watch(network, **layers):
    """Fills with the first output of each named layer."""
    seen = {}
    for name, layer in layers.items():

        def keep(module, inputs, output, name=name):
            seen.setdefault(name, output)

        network.get_submodule(layer).register_forward_hook(keep)
    return seen


def check(outputs, expected):
    """Mappings must have the same keys, so no output goes unchecked."""
    torch.testing.assert_close(outputs, expected, atol=1e-4, rtol=1e-4)


def test_arcface_irse50_matches_the_authors(official, tmp_path):
    recorded = case("arcface_irse50")
    official("arcface_irse50", recorded.state_dict())
    network = Library((tmp_path,), Host(), confined=True).recogniser("arcface_irse50").network
    seen = watch(network, body="body.23", unnormalised="output_layer")
    crops = window(faces(recorded, 256), ArcFaceConfig.window, ArcFaceConfig.size)
    outputs = {"crop": crops[..., ::3, ::3], "embedding": network(crops)}
    check(outputs | seen | {"body": seen["body"][:, ::4]}, recorded.expected)


def test_e4e_ffhq_matches_the_authors(official):
    recorded = case("e4e_ffhq")
    weights = recorded.state_dict()
    content = {"latent_avg": weights.pop("latent_avg"), "opts": {"encoder_type": "Encoder4Editing"}}
    e4e = load_e4e(official("e4e_ffhq", content | {"state_dict": weights})).network
    del weights
    units = watch(e4e.encoder, **{name: name for name in ("body.6", "body.20", "body.23")})
    sums = watch(e4e.decoder, rgb4="to_rgb1", rgb64="to_rgbs.3", rgb256="to_rgbs.5")
    latent, image = e4e.invert(faces(recorded, 256)), e4e.decoder(recorded.tensor("latent", [2, 18, 512]))
    outputs = {
        "latent": latent,
        "body.6": units["body.6"][:, ::8, ::7, ::7],
        "body.20": units["body.20"][:, ::16, ::3, ::3],
        "body.23": units["body.23"][:, ::32],
        "image": image[..., ::11, ::11],
        "image_top_left": image[..., :32, :32],
        "image_bottom_right": image[..., -32:, -32:],
        "rgb256": sums["rgb256"][..., ::5, ::5],
        "mapped": e4e.decoder.style(recorded.tensor("z", [2, 512])),
        "reconstruction": F.avg_pool2d(e4e.decoder(latent[:1]), 4)[..., ::3, ::3],
    }
    check(sums | outputs, recorded.expected)


def test_unsup3d_celeba_matches_the_authors(official, monkeypatch):
    recorded, meters = case("unsup3d_celeba"), ModuleType("unsup3d.meters")
    meters.MetricsTrace = type("MetricsTrace", (), {"__module__": meters.__name__})
    trace = meters.MetricsTrace()
    trace.data = {"train": [{"loss": 0.5}]}
    beside = {"netC": {"network.0.weight": torch.zeros(1)}, "metrics_trace": trace, "epoch": 30}
    with monkeypatch.context() as patch:
        for name in ("unsup3d", meters.__name__):
            patch.setitem(sys.modules, name, meters)
        path = official("unsup3d_celeba", nested(recorded.state_dict()) | beside)
    network, x = load_unsup3d(path).network, faces(recorded, 64)
    shape, colour = network.netD.embed(x), network.netA.embed(x)
    outputs = {
        "depth_embedding": shape,
        "depth_raw": network.netD.decode(shape),
        "depth": network.depth(shape),
        "depth_with_border": bordered(network.depth(shape)),
        "albedo_embedding": colour,
        "albedo": network.albedo(colour),
        "light": network.netL(x),
        "view": network.netV(x),
    }
    check(outputs, recorded.expected)


def test_bisenet_matches_the_authors(official):
    recorded = case("bisenet")
    network = load_bisenet(official("bisenet", recorded.state_dict())).network
    logits, aux16, aux32 = network(faces(recorded, 512), auxiliary=True)
    expected = dict(recorded.expected)
    assert (logits[..., ::3, ::3].argmax(1) == expected.pop("labels")).float().mean() >= 0.999
    auxiliary = {"aux16": aux16[..., ::23, ::23], "aux32": aux32[..., ::23, ::23]}
    check({"logits": logits[..., ::9, ::9]} | auxiliary, expected)


def test_stylegan2_discriminator_256_matches_the_authors(official):
    recorded = case("stylegan2_discriminator_256")
    beside = {"g_ema": {"input.input": torch.zeros(1)}, "args": Namespace(size=256)}
    path = official("stylegan2_discriminator_256", nested(recorded.state_dict()) | beside)
    network = load_discriminator(path).network
    seen = watch(network, features="convs")
    logits = network(faces(recorded, 256, count=8) * torch.arange(1, 9).view(8, 1, 1, 1) / 8)
    check(seen | {"stddev": deviation(seen["features"]), "logits": logits}, recorded.expected)
