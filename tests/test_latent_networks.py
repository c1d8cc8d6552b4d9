"""The networks that ControlFace builds on: trainable at a toy size, and their loaders against bad files."""

import pytest
import torch
from cases import case

from facewright import FacewrightError
from facewright.model_loaders import latent
from facewright.model_loaders.catalogue import CATALOGUE
from facewright.networks.arcface import ArcFace, ArcFaceConfig
from facewright.networks.bisenet import BiSeNet, BiSeNetConfig
from facewright.networks.discriminator import Discriminator, DiscriminatorConfig, deviation
from facewright.networks.e4e import E4E, E4EConfig
from facewright.networks.generator import GeneratorConfig
from facewright.networks.irse import TrunkConfig
from facewright.networks.resnet import ResNetConfig
from facewright.networks.unsup3d import Unsup3D, Unsup3DConfig

TRUNK = TrunkConfig((1, 2, 1, 1), (8, 8, 16, 24), squeeze=1)
WIDTHS = (16, 16, 8, 8, 4)  # up to 64 px
LOADERS = {
    "arcface_irse50": latent.load_recogniser,
    "e4e_ffhq": latent.load_e4e,
    "unsup3d_celeba": latent.load_unsup3d,
    "bisenet": latent.load_bisenet,
    "stylegan2_discriminator_256": latent.load_discriminator,
}


@pytest.fixture
def faces():
    torch.manual_seed(0)
    return (2 * torch.rand(3, 3, 64, 64) - 1).requires_grad_()


def check(network, faces, outputs, shapes):
    """The outputs' shapes, and that their gradient reaches the input and every parameter."""
    assert [output.shape for output in outputs] == [(len(faces), *shape) for shape in shapes]
    sum((output * torch.randn_like(output)).sum() for output in outputs).backward()
    leaves = {"faces": faces, **dict(network.named_parameters())}
    assert not [name for name, leaf in leaves.items() if leaf.grad is None or not leaf.grad.norm() > 0]


def test_a_toy_arcface_learns(faces):
    network = ArcFace(ArcFaceConfig(TRUNK, size=48, embedding=12)).eval()  # training cancels the linear bias
    check(network, faces, [network(network.inner(faces))], [(12,)])


def test_a_toy_e4e_learns(faces):
    network = E4E(E4EConfig(TRUNK, GeneratorConfig(WIDTHS, latent=12, mapping=2), size=64))
    w = network.invert(faces)
    outputs = [w, network.decoder(w), network.decoder.style(torch.randn(3, 12))]
    check(network, faces, outputs, [(10, 12), (3, 64, 64), (12,)])


def test_a_toy_unsup3d_learns(faces):
    network = Unsup3D(Unsup3DConfig((8, 8, 16, 16), embedding=12))
    shape, colour = network.netD.embed(faces), network.netA.embed(faces)
    outputs = [shape, network.depth(shape), network.albedo(colour), network.netL(faces), network.netV(faces)]
    check(network, faces, outputs, [(12,), (1, 64, 64), (3, 64, 64), (4,), (6,)])


def test_a_toy_bisenet_learns(faces):
    network = BiSeNet(BiSeNetConfig(ResNetConfig((1, 1, 1, 1), 8, bottleneck=False), classes=5))
    heads = network(faces, auxiliary=True)
    assert [head.equal(heads[0]) for head in network(faces)] == [True]
    check(network, faces, heads, [(5, 64, 64)] * 3)


def test_a_toy_discriminator_learns(faces):
    network = Discriminator(DiscriminatorConfig(WIDTHS))
    check(network, faces, [network(faces)], [(1,)])


def test_a_batch_of_any_size_is_split_into_strided_groups():
    features = torch.tensor([0.0, 5, 3, 5, 6, 5]).view(6, 1, 1, 1)
    assert deviation(features).tolist() == pytest.approx([6**0.5, 0] * 3, abs=1e-3)
    assert deviation(features[:5]).tolist() == pytest.approx([0] * 5, abs=1e-3)


def hollow(name, folder, **changes):
    """A file with the official keys and shapes, whose weights are one value and so take no room."""
    zero, tensors = torch.zeros(()), case(name).manifest["tensors"]
    torch.save({key: zero.expand(t["shape"]) for key, t in tensors.items()} | changes, folder / "odd.pt")
    return folder / "odd.pt"


@pytest.mark.parametrize("name", LOADERS)
def test_every_other_loader_says_what_a_file_is(name, tmp_path):
    path = hollow(name, tmp_path)
    for other in LOADERS.keys() - {name}:
        with pytest.raises(FacewrightError, match=r"odd\.pt' is an? .*, not an? ") as caught:
            LOADERS[other](path)
        assert "does not know" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("arcface_irse50", {"output_layer.4.weight": None}, "lacks output_layer.4.weight"),
        ("e4e_ffhq", {"opts": {"encoder_type": "GradualStyleEncoder"}}, "pSp"),
        ("e4e_ffhq", {"latent_avg": None}, "lacks latent_avg"),
        ("unsup3d_celeba", {"netA.network.43.weight": torch.zeros(1)}, "no place for netA.network.43"),
        ("bisenet", {"conv_out.conv_out.weight": torch.zeros(11, 256, 1, 1)}, r"\[11, 256, 1, 1\]"),
        ("stylegan2_discriminator_256", {"d.convs.0.0.weight": torch.zeros(32, 3, 1, 1)}, "not a 256 px"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(name, changes, cause, tmp_path):
    with pytest.raises(FacewrightError, match=f"odd.pt.*{cause}"):
        LOADERS[name](hollow(name, tmp_path, **changes))


@pytest.mark.parametrize("name", LOADERS)
def test_the_catalogue_has_the_authors_file_name_and_warns_of_the_licence(name):
    assert CATALOGUE[name].file == case(name).manifest["file"]
    assert "non-commercial" in CATALOGUE[name].licence.lower()
