"""Diff-AE and its classifier against the authors' code, from files laid out as the official ones are."""

from dataclasses import replace

import pytest
import torch
from cases import case, save_lightning

from facewright import FacewrightError
from facewright.core.host import Host
from facewright.editing import ddim
from facewright.model_loaders.catalogue import CATALOGUE
from facewright.model_loaders.checkpoints import read_checkpoint
from facewright.model_loaders.classifier import STATISTICS, classifier_from
from facewright.model_loaders.diffusion import Weights, load_attributes, load_backbone
from facewright.model_loaders.references import locate
from facewright.networks.diffae import FFHQ256

pytestmark = pytest.mark.reference
DIFFAE, CLASSIFIER = case("diffae_ffhq256"), case("diffae_ffhq256_cls")


def installed(name, state_dict, folder):
    save_lightning(state_dict, folder / CATALOGUE[name].file)
    return locate(name, [folder], Host(), confined=True)


def assert_matches(actual, recorded, name, atol):
    torch.testing.assert_close(actual, recorded.expected[name], atol=atol, rtol=0, msg=f"{name}: {{}}".format)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    average = DIFFAE.state_dict()
    unused = {key.removeprefix("ema_"): torch.zeros(()).expand_as(value) for key, value in average.items()}
    state_dict = {"x_T": torch.zeros(1, 3, 256, 256)} | unused | average
    path = installed("diffae_ffhq256", state_dict, tmp_path_factory.mktemp("models"))
    loaded = load_backbone(path)
    path.unlink()
    return loaded


@pytest.fixture(scope="module")
def codes():
    return DIFFAE.tensor("diffae.cond", [2, 512])


def test_diffae_ffhq256_encoder(backbone):
    coarse = DIFFAE.tensor("diffae.coarse", [2, 3, 4, 4], std=0.42)
    image = DIFFAE.tensor("diffae.fine", [2, 3, 256, 256], std=0.15) + coarse.kron(torch.ones(64, 64))
    assert backbone.network.config == FFHQ256
    assert_matches(backbone.network.encoder(image), DIFFAE, "z", 5e-4)


def test_diffae_ffhq256_blocks_and_noise(backbone, codes):
    network, seen = backbone.network, {}
    names = {network.get_submodule(n.removeprefix("block.")): n for n in DIFFAE.expected if "block." in n}
    hooks = [stage.register_forward_hook(lambda s, _, h: seen.update({names[s]: h})) for stage in names]
    noise = network(DIFFAE.tensor("diffae.x_64", [2, 3, 64, 64]), torch.tensor([0, 999]), codes)
    for hook in hooks:
        hook.remove()
    assert len(seen) == 18 + 1 + 18
    for name, features in seen.items():
        assert_matches(features[:, ::16, :4, :4], DIFFAE, name, 5e-4)
    assert_matches(noise, DIFFAE, "eps_64", 5e-4)


def test_diffae_ffhq256_noise_at_full_size(backbone, codes):
    noise = backbone.network(DIFFAE.tensor("diffae.x_256", [1, 3, 256, 256]), torch.tensor([500]), codes[:1])
    assert_matches(noise[..., ::3, ::3], DIFFAE, "eps_256", 5e-4)


def test_diffae_ffhq256_inversion_and_decoding(backbone, codes):
    def samples(walk, x, steps, z):
        walked = walk(lambda x, t: ddim.denoise(backbone.network, x, t, z), x, ddim.timesteps(steps))
        return torch.cat([sample for sample, _ in walked])

    inverted = samples(ddim.invert, DIFFAE.tensor("diffae.x0", [1, 3, 64, 64], std=0.5), 3, codes[:1])
    assert_matches(inverted, DIFFAE, "invert_steps", 2e-3)
    assert_matches(samples(ddim.decode, inverted[-1:], 3, codes[:1])[-1:], DIFFAE, "decode", 2e-3)
    assert_matches(samples(ddim.decode, inverted[-1:], 4, codes[1:])[-1:], DIFFAE, "decode_edit", 2e-3)


@pytest.mark.parametrize("steps", [3, 4, 20, 50, 100, 250])
def test_diffae_ffhq256_schedule(steps):
    times = torch.tensor(ddim.timesteps(steps))
    assert_matches(times, DIFFAE, f"timesteps_{steps}", 0)
    assert_matches(ddim.ALPHAS[times], DIFFAE, f"alphas_cumprod_{steps}", 1e-12)


@pytest.mark.parametrize("table", [None, "ffhq256_autoenc", "ffhq256_autoenc_cls"])
def test_diffae_ffhq256_cls(table, tmp_path):
    """With its statistics inside it, or in a latent.pkl."""
    state_dict = CLASSIFIER.state_dict()
    if table:
        statistics = {key: state_dict.pop(key)[0] for key in STATISTICS}
        (tmp_path / table).mkdir()
        torch.save({"conds": torch.zeros(3, 512)} | statistics, tmp_path / table / "latent.pkl")
    path = installed("diffae_ffhq256_cls", state_dict, tmp_path)
    classifier, directions = classifier_from(read_checkpoint(path)), load_attributes(path).directions
    z = CLASSIFIER.tensor("diffae_cls.z", [2, 512], std=0.5)
    assert list(directions) == [name.lower() for name in CLASSIFIER.manifest["attributes"]]
    assert_matches(classifier.normalised(z), CLASSIFIER, "normalized", 1e-4)
    assert_matches(classifier.logits(z), CLASSIFIER, "logits", 1e-4)
    assert_matches(z + 0.3 * directions["smiling"], CLASSIFIER, "smiling_plus", 1e-4)
    assert_matches(z - 0.5 * directions["young"], CLASSIFIER, "young_minus", 1e-4)


def test_diffae_ffhq256_cls_without_statistics(tmp_path):
    state_dict = {key: value for key, value in CLASSIFIER.state_dict().items() if key not in STATISTICS}
    with pytest.raises(FacewrightError, match=r"Put latent\.pkl"):
        load_attributes(installed("diffae_ffhq256_cls", state_dict, tmp_path))


def test_diffae_ffhq256_cls_goes_with_any_backbone_of_the_official_config(backbone, tmp_path):
    attributes = load_attributes(installed("diffae_ffhq256_cls", CLASSIFIER.state_dict(), tmp_path))
    assert Weights(replace(backbone, lineage=("tuned",)), attributes=attributes).attributes is attributes
    with torch.device("meta"):
        other = type(backbone.network)(replace(FFHQ256, blocks=1))
    with pytest.raises(FacewrightError, match="another backbone"):
        Weights(replace(backbone, network=other), attributes=attributes)
