"""Our backbone, Face-ControlNet and attributes files."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from cases import save_lightning
from safetensors.torch import load_file, save_file

from facewright import FacewrightError
from facewright.model_loaders import diffusion
from facewright.model_loaders.checkpoints import read_checkpoint
from facewright.model_loaders.diffusion import Weights
from facewright.model_loaders.formats import kind_of
from facewright.networks.controlnet import FaceControlNet

# Written once, with seeded random weights. Users have files like these, so they are never written again.
V1 = Path(__file__).parent / "data" / "diffusion-v1"
LOADERS = {
    "backbone": diffusion.load_backbone,
    "control": diffusion.load_control,
    "attributes": diffusion.load_attributes,
}


def load_set(folder):
    return Weights(**{kind: load(folder / f"{kind}.safetensors") for kind, load in LOADERS.items()})


@pytest.fixture(scope="module")
def toy():
    return load_set(V1)


@pytest.fixture
def refusal(tmp_path):
    """What a loader says of a version 1 file with other notes or tensors."""

    def refuse(kind, tensors=None, **notes):
        good, path = read_checkpoint(V1 / f"{kind}.safetensors"), tmp_path / "stranger.safetensors"
        save_file(good.tensors if tensors is None else tensors, path, good.metadata | notes)
        with pytest.raises(FacewrightError, match=r"stranger\.safetensors") as caught:
            LOADERS[kind](path)
        return str(caught.value).replace(str(path), "")

    return refuse


def assert_gives_the_recorded_output(weights):
    recorded, network = load_file(V1 / "recorded.safetensors"), weights.backbone.network
    z = network.encoder(recorded["x"]) + weights.attributes.directions["glasses"]
    control = weights.control.network.reading(recorded["snapshots"])
    torch.testing.assert_close(z, recorded["z"], atol=1e-4, rtol=0)
    answer = network(recorded["x"], recorded["t"], z, control)
    torch.testing.assert_close(answer, recorded["answer"], atol=1e-4, rtol=0)


def test_version_1_files_open_and_give_the_recorded_output(toy):
    assert_gives_the_recorded_output(toy)
    assert (toy.backbone.lineage[1:], toy.control.head) == (("0123456789abcdef",), "built-in")
    assert toy.backbone.network.config.predicts == "picture"


@pytest.mark.parametrize("half", [False, True])
def test_a_set_survives_saving_and_loading(half, toy, tmp_path):
    diffusion.save_backbone(toy.backbone, tmp_path / "backbone.safetensors", half)
    diffusion.save_control(replace(toy.control, head="flame"), tmp_path / "control.safetensors", half)
    diffusion.save_attributes(toy.attributes, tmp_path / "attributes.safetensors")
    again = load_set(tmp_path)
    assert_gives_the_recorded_output(again)
    assert (again.backbone.lineage, again.control.head) == (toy.backbone.lineage, "flame")


def test_a_kind_is_told_from_the_header(tmp_path):
    (junk := tmp_path / "junk.safetensors").write_text("junk")
    assert [kind_of(V1 / f"{kind}.safetensors") for kind in LOADERS] == list(LOADERS)
    assert {kind_of(path) for path in (V1 / "recorded.safetensors", junk, tmp_path / "missing")} == {None}


@pytest.mark.parametrize(
    ("kind", "found", "words"),
    [
        (
            "backbone",
            "control",
            "is a Face-ControlNet, not a Diff-AE backbone. Give it to Load Face-ControlNet",
        ),
        ("control", "attributes", "Load Attributes"),
        ("attributes", "backbone", "Load Diff-AE"),
        ("backbone", "training", "Resume the run"),
        ("backbone", "head", "does not know"),
    ],
)
def test_one_of_ours_in_the_wrong_loader(kind, found, words, refusal):
    assert words in refusal(kind, format=f"facewright-{found}")


@pytest.mark.parametrize(
    ("key", "shape", "words"),
    [
        ("ema_model.time_embed.time_embed.0.weight", (512, 128), "Load Diff-AE"),
        ("classifier.weight", (40, 512), "Load Attributes"),
        ("classifier.weight", (1000, 8), "does not know"),
        ("conds_std", (512,), "table of codes"),
        ("E_flame.encoder.conv1.weight", (64, 3, 7, 7), "DECA or EMOCA"),
        ("deca.E_flame.encoder.conv1.weight", (64, 3, 7, 7), "DECA or EMOCA"),
    ],
)
def test_an_official_file_in_the_wrong_loader(key, shape, words, tmp_path):
    with pytest.raises(FacewrightError, match=words):
        diffusion.load_control(save_lightning({key: torch.zeros(shape)}, tmp_path / "last.ckpt"))


@pytest.mark.parametrize("kind", LOADERS)
def test_a_later_version_asks_for_an_update(kind, refusal):
    assert "version '2'" in refusal(kind, version="2")


@pytest.mark.parametrize(
    "config",
    [
        *("", "{", "null", "[]", "[" * 4000, '{"size": 64}' + " " * 5000),
        *map(json.dumps, ({"colour": 1}, {"size": "64"}, {"size": 64.0}, {"blocks": True}, {"places": 1})),
        *map(json.dumps, ({"widths": 8}, {"widths": [[8]]}, {"framing": 10**400})),
    ],
    ids=lambda config: config[:20],
)
def test_a_malformed_config(config, refusal):
    assert "malformed 'config'" in refusal("backbone", config=config)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("widths", [2**40]),
        ("widths", []),
        ("widths", [32] * 100),
        ("size", 2**40),
        ("blocks", 10**9),
        ("code", 10**12),
        ("groups", 0),
        ("fold", -1),
        ("attention", [0]),
        ("framing", float("nan")),
        ("predicts", "weather"),
    ],
)
def test_a_config_out_of_bounds(name, value, refusal):
    assert f"built with {name} =" in refusal("control", config=json.dumps({name: value}))


def test_the_largest_config_is_refused_unless_the_file_fills_it(refusal):
    config = {"size": 512, "widths": [1024] * 8, "encoder_widths": [1024] * 8, "blocks": 4, "code": 1024}
    assert "it lacks" in refusal("backbone", config=json.dumps(config))


def test_other_malformed_notes(refusal):
    assert "'parents'" in refusal("backbone", parents="[1]")
    assert "'backbone'" in refusal("control", backbone="")
    assert "unknown head" in refusal("control", head="cube")


def test_malformed_directions(refusal):
    assert "0 directions" in refusal("attributes", {})
    assert "shape" in refusal("attributes", {"age": torch.ones(8), "beard": torch.ones(4)})
    assert "not finite" in refusal("attributes", {"age": torch.full((8,), torch.inf)})


def test_a_tuned_backbone_keeps_its_parents_attributes_but_not_its_control(toy):
    tuned = replace(toy.backbone, lineage=("tuned", *toy.backbone.lineage))
    assert Weights(tuned, attributes=toy.attributes).backbone is tuned
    with pytest.raises(FacewrightError, match=r"'control\.safetensors' was trained on another backbone"):
        Weights(tuned, toy.control)


def test_parts_of_another_backbone_are_refused_whatever_they_claim(toy):
    deeper = FaceControlNet(replace(toy.backbone.network.config, blocks=2))
    for part in (
        {"control": replace(toy.control, network=deeper)},
        {"attributes": replace(toy.attributes, backbone="another")},
        {"attributes": replace(toy.attributes, directions={"age": torch.ones(5)})},
    ):
        with pytest.raises(FacewrightError, match="another backbone"):
            Weights(toy.backbone, **part)
