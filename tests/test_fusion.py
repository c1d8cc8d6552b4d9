"""The latent engine's stages, on toy networks."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import toy
from PIL import Image
from safetensors.torch import load_file
from toy_latent import save_networks

import facewright
from facewright import FacewrightError
from facewright.cli import main
from facewright.core.host import Host
from facewright.editing.chain import Edit
from facewright.editing.masks import Masking, face_mask, parsed_by
from facewright.editing.tone import skin_colour
from facewright.faces.recognition import ffhq_face
from facewright.media.pictures import read_picture
from facewright.media.samples import SAMPLES
from facewright.model_loaders.formats import save
from facewright.model_loaders.latent import Fuser, load_e4e, load_mappers, load_recogniser, load_unsup3d
from facewright.networks import bisenet
from facewright.networks.mappers import ROUTINGS, Mappers, MappersConfig, Unit
from facewright.networks.models import Model
from facewright.networks.resnet import ResNetConfig
from facewright.networks.windows import resized
from facewright.pipeline import swap_photo
from facewright.swapping.decoding import Decoding, decode
from facewright.swapping.fitting import Fitter, Fitting
from facewright.swapping.fusion import Latent, Wish, changed, fuse, invert_faces
from facewright.swapping.identity import Identity
from facewright.swapping.likeness import Likeness, embedders, likeness_of, load_likeness, save_likeness
from facewright.swapping.losses import Judges, total

HOST, DATA = Host(), Path(__file__).with_name("data") / "latent-v1"
CONFIG = MappersConfig((2, 4), latent=12, arcface=12, surface=10)


@pytest.fixture(scope="module")
def files(tmp_path_factory, woman):
    return save_networks(tmp_path_factory.mktemp("latent"), woman)


@pytest.fixture(scope="module")
def networks(files):
    return embedders(load_recogniser(Path(files["recogniser"])), load_unsup3d(Path(files["unsup3d"])))


@pytest.fixture(scope="module")
def latent(files, woman):
    return invert_faces(woman, load_e4e(Path(files["e4e"])), HOST)


@pytest.fixture(scope="module")
def him(networks, look):
    return likeness_of([look(read_picture(SAMPLES["man"]))], networks, HOST)


def fuser(latent, networks):
    partners = {role: model.fingerprint for role, model in {"e4e": latent.e4e, **networks}.items()}
    return Fuser(Model("toy", toy.randomised(Mappers(CONFIG), 0)), partners)


def test_a_unit_is_equation_5():
    unit, x, e = toy.randomised(Unit(CONFIG, "depth"), 0), torch.randn(1, 4, 12), torch.randn(1, 10)
    h = unit.linear(x)
    h = (1 + unit.gamma(e)) * (h - h.mean()) / h.std(correction=0) + unit.beta(e)
    assert torch.allclose(unit(x, {"depth": e}), h.where(h > 0, 0.01 * h), atol=1e-3)


@pytest.mark.parametrize(
    ("routing", "reach"),
    [
        ("paper", {"arcface": "cmf", "depth": "cm", "albedo": "f"}),
        ("no-arcface", {"depth": "cm", "albedo": "f"}),
        ("no-depth", {"arcface": "cmf", "albedo": "f"}),
        ("no-albedo", {"arcface": "cmf", "depth": "cm"}),
        ("arcface-only", {"arcface": "cmf"}),
        ("a", {"arcface": "cmf", "depth": "f", "albedo": "cm"}),
        ("b", {"arcface": "cmf", "depth": "c", "albedo": "mf"}),
        ("c", {"arcface": "cm", "depth": "cm", "albedo": "f"}),
    ],
)
def test_each_embedding_reaches_its_own_levels(routing, reach):
    mappers, w = toy.randomised(Mappers(replace(CONFIG, routing=routing)), 0), torch.randn(1, 10, 12)
    given = {kind: torch.randn(1, 12 if kind == "arcface" else 10) for kind in mappers.kinds}
    assert list(given) == list(reach) and [len(level.units) for level in mappers.levels] == [10] * 3
    for kind in given:
        moved = mappers(w, *(given | {kind: -9 * given[kind]}).values()) != mappers(w, *given.values())
        levels = zip("cmf", moved.tensor_split((2, 4), 1), strict=True)
        assert "".join(name for name, rows in levels if rows.any()) == reach[kind]
    assert len(ROUTINGS) == 8 and not Mappers(CONFIG)(w, torch.ones(1, 12), *torch.ones(2, 1, 10)).any()


def test_the_modes_choose_whose_embedding_is_read(latent, networks, him, woman, serious):
    her, third = (likeness_of([each], networks, HOST) for each in (woman, serious))

    def wanted(*asked, texture=him):
        seen = {}
        changed(
            latent, Wish(him, texture, Identity(*asked)), networks, lambda w, e, _: seen.update(e) or w, HOST
        )
        return seen

    for given, owners in (
        (wanted("full"), (him, him, him)),
        (wanted("structure"), (him, him, her)),
        (wanted("texture"), (her, her, him)),
        (wanted("self"), (her, her, her)),
        (wanted("full", texture=third), (him, him, third)),
    ):
        for kind, owner in zip(networks, owners, strict=True):
            assert torch.allclose(given[kind], owner.vectors[kind], atol=1e-4)
    half, both = wanted("full", 0.5, 0.5), likeness_of([woman, him.photo], networks, HOST)
    assert all(torch.allclose(half[kind], both.vectors[kind], atol=1e-4) for kind in networks)
    assert not any(torch.allclose(her.vectors[kind], him.vectors[kind], atol=1e-3) for kind in networks)


def test_what_does_not_belong_together_is_refused(latent, networks, him, woman, tmp_path):
    other, wish = save_networks(tmp_path, woman, seed=1), Wish(him, him, Identity())
    mappers, foreign = fuser(latent, networks), load_recogniser(Path(other["recogniser"]))
    assert not fuse(latent, wish, mappers, networks, HOST).fused.equal(latent.own)
    for arguments, words in (
        ((replace(latent, e4e=load_e4e(Path(other["e4e"]))), wish, mappers, networks), "than 'e4e-1"),
        ((latent, wish, mappers, {**networks, "arcface": foreign}), "than 'recogniser-1"),
        ((latent, wish, mappers, {"arcface": networks["arcface"]}), "Give them their `unsup3d`"),
        ((latent, Wish(him, Likeness(), Identity()), mappers, networks), "through Albedo Embed"),
        (
            (
                latent,
                replace(wish, structure=likeness_of([woman], {"arcface": foreign}, HOST)),
                mappers,
                networks,
            ),
            "Embed the photos again",
        ),
    ):
        with pytest.raises(FacewrightError, match=words):
            fuse(*arguments, HOST)
    with pytest.raises(FacewrightError, match="fused already"):
        fuse(replace(latent, wish=wish), wish, mappers, networks, HOST)
    with pytest.raises(FacewrightError, match="have edits"):
        invert_faces(Edit.pick({"yaw": 5}).apply(woman), latent.e4e, HOST)


def test_an_identity_is_saved_without_its_photo_and_never_over_another(him, networks, woman, tmp_path):
    path = tmp_path / "誰.safetensors"
    assert save_likeness(him, path) == save_likeness(him, path) == path
    assert save_likeness(likeness_of([woman], networks, HOST), path).name == "誰-2.safetensors"
    loaded = load_likeness(path)
    assert loaded.photo is None and all(
        loaded.vector(k, m).equal(him.vectors[k]) for k, m in networks.items()
    )


def test_skin_comes_only_with_albedo(latent, networks, him, woman):
    arcface = {"arcface": networks["arcface"]}
    fused = changed(latent, Wish(him, him, Identity()), arcface, lambda w, *_: w, HOST)
    assert (fused.wish.asked.of_structure, fused.wish.asked.of_texture) == (1, 0)
    her = likeness_of([woman], arcface, HOST)
    assert him.joined(her).photo is her.joined(him).photo is him.photo


def test_a_grey_photo_stays_grey(latent, look, woman, models):
    grey = replace(latent, portrait=look(woman.picture.mean(0).expand(3, -1, -1)), fused=latent.own + 1)
    result, (face,) = decode(grey, Decoding(), models.tracker, HOST)
    assert face.std(0).mean() > 0.01 and result.picture.std(0).max() < 0.003


def test_version_1_files_open():
    e4e, mappers = load_e4e(DATA / "e4e.safetensors"), load_mappers(DATA / "mappers.safetensors")
    networks = embedders(
        load_recogniser(DATA / "recogniser.safetensors"), load_unsup3d(DATA / "unsup3d.safetensors")
    )
    identity, w = load_likeness(DATA / "identity.safetensors"), torch.ones(e4e.network.latent_avg.shape)
    assert mappers.partners == {role: model.fingerprint for role, model in {"e4e": e4e, **networks}.items()}
    vectors = (identity.vector(kind, model) for kind, model in networks.items())
    change = mappers.model.answer(mappers.model.network, w, *vectors)
    assert torch.allclose(change, load_file(DATA / "expected.safetensors")["change"], atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "load", "config"),
    [
        ("e4e", load_e4e, {"generator": {"widths": [4] * 12}}),
        ("e4e", load_e4e, {"trunk": {"units": [10**6] * 4}}),
        ("recogniser", load_recogniser, {"size": 4096}),
        ("unsup3d", load_unsup3d, {"widths": []}),
        ("mappers", load_mappers, {"units": 10**6}),
        ("mappers", load_mappers, {"routing": "other"}),
    ],
)
def test_a_config_out_of_bounds_is_refused(tmp_path, kind, load, config):
    save(
        kind, {"latent_avg": torch.ones(1)}, {"config": json.dumps(config)}, tmp_path / "a.safetensors", False
    )
    with pytest.raises(FacewrightError, match=r"is refused.*cannot be built with"):
        load(tmp_path / "a.safetensors")


def test_fit_fusion_lowers_the_losses_and_moves_only_the_levels_asked_for(latent, networks, him):
    goals, steps = {kind: vector[None] for kind, vector in him.vectors.items()}, Fitting(12, 0.05, 0.01)

    def loss(w):
        return total(Judges(networks).terms(latent.e4e.network.decoder(w), goals))

    with torch.inference_mode():
        fits = {
            mode: Fitter(networks, steps, HOST)(latent, Wish(him, him, Identity(mode))).fused
            for mode in ("full", "structure", "texture", "self")
        }
    assert loss(fits["full"]) < loss(latent.own)
    moved = {mode: (w != latent.own)[0].any(1).tolist() for mode, w in fits.items()}
    assert moved["structure"] == [True] * 4 + [False] * 6 == [not row for row in moved["texture"]]
    assert all(moved["full"]) and not any(moved["self"])


class Perfect(torch.nn.Linear):
    """An e4e whose W+ is the face itself, at 128 px."""

    config = SimpleNamespace(size=64, framing=1.0)

    def invert(self, faces):
        return resized(faces, 128)

    def decoder(self, w):
        return w


def decoded(models, source, target, mode, photo=True, **asked):
    """With the photo engine's swap standing in for the fused face."""
    e4e, swapped = Model("perfect", Perfect(1, 1)), swap_photo([source], target, {"mode": mode}).picture
    own, fused = (
        resized(ffhq_face(p, target.main.face.landmarks)[None], 128) for p in (target.picture, swapped)
    )
    lender = Likeness(photo=source if photo else None)
    latent = Latent(target, e4e, own, fused, Wish(lender, lender, Identity(mode)))
    return decode(latent, Decoding(**asked), models.tracker, HOST)[0].picture, swapped


def test_decode_carries_a_small_face_to_full_size(models, him, woman):
    def off(picture, goal):
        return float((picture - goal).abs().mean())

    assert (decoded(models, him.photo, woman, "self")[0] - woman.picture).abs().max() < 0.01
    for mode in ("structure", "full"):
        result, swapped = decoded(models, him.photo, woman, mode)
        assert off(result, swapped) < 0.7 * off(woman.picture, swapped)
        assert result[:, :20].equal(woman.picture[:, :20])
    soft, _ = decoded(models, him.photo, woman, "full", detail=0)
    grain = [float(each[:, 300:400, 250:390].diff(2, dim=2).abs().mean()) for each in (soft, result, swapped)]
    assert grain[0] < 0.6 * grain[2] and grain[1] > 0.7 * grain[2]


def test_a_saved_identity_still_changes_the_skins_colour(models, look, woman):
    dark = look(woman.picture * torch.tensor([0.75, 0.6, 0.5])[:, None, None])
    result, swapped = decoded(models, dark, woman, "texture", photo=False)
    own, got, goal = (skin_colour(each, woman.main) for each in (woman.picture, result, swapped))
    assert (got - goal).norm() < 0.3 * (own - goal).norm()


@pytest.mark.parametrize(("name", "region"), [("hair", "hair"), ("nose", "face"), ("glasses", "glasses")])
def test_the_mask_follows_a_parser(woman, name, region):
    parser = bisenet.BiSeNet(bisenet.BiSeNetConfig(ResNetConfig((1, 1, 1, 1), 4, bottleneck=False))).eval()
    parser.conv_out.register_forward_hook(
        lambda *call: call[2] + 99 * torch.eye(19)[bisenet.CLASSES.index(name), :, None, None]
    )
    mask, (x, y) = (
        face_mask(parsed_by(woman, Model("toy", parser), HOST), Masking(region)),
        woman.main.face.centre.int(),
    )
    assert mask[0, y, x] > 0.99 and mask[0, 0, 0] == 0


def test_the_command_is_the_function(files, tmp_path, tracker_files):
    flags = [f"--{name}={value}" for name, value in {**files, "fit-steps": 2, "engine": "latent"}.items()]
    assert (
        main(["swap", str(SAMPLES["man"]), str(SAMPLES["woman"]), "-o", str(tmp_path / "o.png"), *flags]) == 0
    )
    result = facewright.swap(SAMPLES["man"], SAMPLES["woman"], engine="latent", fit_steps=2, **files)
    assert np.array_equal(Image.open(tmp_path / "o.png"), result)
    assert not np.array_equal(result, Image.open(SAMPLES["woman"]))


@pytest.mark.parametrize(
    ("controls", "words"),
    [
        ({"recogniser": "auto"}, "Name a `recogniser` to go with"),
        ({"engine": "photo"}, "`e4e` belongs to the latent engine"),
        ({"detial": 0}, "Did you mean 'detail'"),
        ({"mappers": "some.safetensors", "hold": 2}, "`hold` does nothing with `mappers`"),
        ({"mode": "texture", "unsup3d": "none"}, "Texture alone needs albedo"),
        ({"unsup3d": "unsup3d_celeba"}, "Unsup3D is missing"),
    ],
)
def test_errors_name_the_cause(files, controls, words):
    with pytest.raises(FacewrightError, match=words):
        facewright.swap(SAMPLES["man"], SAMPLES["woman"], **{"engine": "latent", **files, **controls})
