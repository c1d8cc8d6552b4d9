"""The diffusion engine, on the starter weights where it matters what was learnt."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import toy
from PIL import Image, ImageDraw

import facewright
from facewright import FacewrightError
from facewright.cli import main
from facewright.core.host import Host
from facewright.editing.diffusion import Engine, diffusing, inverting
from facewright.editing.sampler import Inverting, Sampling
from facewright.editing.schedules import Schedule
from facewright.editing.semantics import semantics_of
from facewright.evaluation import judge, measures, reinference
from facewright.media.samples import SAMPLES
from facewright.model_loaders.folders import ASSETS

WOMAN, MAN = (Image.open(SAMPLES[name]).convert("RGB") for name in ("woman", "man"))
OWN_PIXELS = {"guide": False, "detail": 0}


def edit(picture=WOMAN, **controls):
    return np.asarray(facewright.edit(picture, engine="diffusion", **controls), int)


def apart(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second, int)).mean()


def test_the_starter_is_small():
    assert sum(path.stat().st_size for path in (ASSETS / "starter").iterdir()) <= 25e6


def test_a_turn_keeps_the_person_and_the_detail():
    before, after = judge.read(MAN), judge.read(facewright.edit(MAN, engine="diffusion", yaw=15))
    assert abs(measures.yaw(after.landmarks) - measures.yaw(before.landmarks) - 15) < 4
    assert measures.fine_detail(after.pixels, after.landmarks) > 0.7 * measures.fine_detail(
        before.pixels, before.landmarks
    )
    assert np.linalg.norm(after.identity - before.identity) < 0.4


def test_face_controlnet_makes_the_output_follow_the_snapshots(models):
    meter, asked = reinference.Meter(models), {"yaw": 18, "light_azimuth": -70}
    wanted = meter(facewright.edit(MAN, **asked))
    on, off = (
        meter(facewright.edit(MAN, engine="diffusion", control_weight=w, **asked, **OWN_PIXELS))
        for w in (1, 0)
    )
    for aspect in ("turn", "light"):
        assert reinference.rmse(on[aspect], wanted[aspect]) < reinference.rmse(off[aspect], wanted[aspect])


def test_the_seed_and_the_schedule_decide_the_picture():
    asked, state = {"steps": 3, **OWN_PIXELS}, torch.get_rng_state()
    first = edit(**asked)
    assert np.array_equal(first, edit(**asked)) and torch.get_rng_state().equal(state)
    for other in (
        {"seed": 1},
        {"schedule": "B"},
        {"face_only": True},
        {"invert": True, "inversion_steps": 3},
    ):
        assert apart(first, edit(**asked, **other)) > 0


def test_no_strength_is_the_photo_engine():
    assert np.array_equal(edit(yaw=10, strength=0), facewright.edit(WOMAN, yaw=10))


def test_the_guide_needs_no_face_controlnet():
    turned = facewright.edit(WOMAN, yaw=15)
    assert 0 < apart(edit(yaw=15, controlnet="none"), turned) < 0.3 * apart(WOMAN, turned)


def test_an_inversion_gives_the_photo_back():
    own = {"schedule": "custom", "curve": "0", "detail": 0}
    assert apart(edit(invert=True, **own), WOMAN) < 0.6 * apart(edit(guide=False, **own), WOMAN)


def test_a_beard_darkens_the_chin_and_leaves_the_wall():
    plain, bearded = judge.read(MAN), edit(MAN, attributes={"Beard": 0.4})
    x, y = plain.landmarks[[8, 57]].mean(0).astype(int)
    chin = np.s_[y - 12 : y + 12, x - 30 : x + 30]
    assert bearded[chin].mean() < plain.pixels[chin].mean() - 5
    assert np.array_equal(bearded[:, :40], plain.pixels[:, :40])


def test_attributes_combine_with_a_turn():
    turned, both = edit(MAN, yaw=15), edit(MAN, yaw=15, attributes="age=0.3")
    assert 0 < apart(both, turned) < apart(both, MAN)


@pytest.mark.parametrize("yaw", [-8, 20])
def test_attributes_leave_the_wall_beside_a_turned_head(yaw):
    turned = np.asarray(facewright.edit(MAN, yaw=yaw), int)
    wall = (turned[..., 2] > turned[..., 0] + 10) & (turned[..., 1] > 110)
    assert np.abs(edit(MAN, yaw=yaw, attributes="age=0.3") - turned)[wall].max() <= 8


def test_mixing_takes_the_other_persons_colour():
    dark = MAN.point(lambda value: value // 2)
    x, y = judge.read(WOMAN).landmarks[30].astype(int)
    face = np.s_[y - 60 : y + 60, x - 60 : x + 60]
    for start in ({}, {"guide": False}):
        assert edit(appearance=dark, steps=8, **start)[face].mean() < 0.8 * np.asarray(WOMAN)[face].mean()


def test_inpainting_paints_only_the_mask_and_forgets_what_it_covered():
    x, y = judge.read(WOMAN).landmarks[[2, 31, 41]].mean(0).astype(int)
    spotted, mask = WOMAN.copy(), Image.new("L", WOMAN.size)
    ImageDraw.Draw(spotted).circle((x, y), 12, "blue")
    ImageDraw.Draw(mask).circle((x, y), 16, "white")
    healed, spot = edit(spotted, inpaint=mask), np.s_[y - 8 : y + 8, x - 8 : x + 8]
    assert apart(healed[spot], np.asarray(WOMAN)[spot]) < 20
    assert np.array_equal(healed[np.asarray(mask) == 0], np.asarray(spotted)[np.asarray(mask) == 0])
    as_tensor = torch.from_numpy(np.array(mask)).float()[None] / 255
    assert np.array_equal(edit(spotted, inpaint=as_tensor), healed)


def test_grey_stays_grey_and_alpha_is_kept():
    grey = edit(WOMAN.convert("L").convert("RGB"), attributes="age=0.4", steps=5)
    assert np.ptp(grey, axis=-1).max() <= 1
    cut_out = WOMAN.copy()
    cut_out.putalpha(Image.linear_gradient("L").resize(WOMAN.size))
    assert np.array_equal(edit(cut_out, steps=3, guide=False)[..., 3], cut_out.getchannel("A"))


def test_every_chosen_face_is_drawn(pair):
    changed = (edit(pair, faces="all", steps=3, **OWN_PIXELS) != np.asarray(pair)).any(-1)
    assert changed[100:150, 200:250].mean() > 0.9 and changed[200:250, 550:600].mean() > 0.9
    assert not changed[480:].any()


@pytest.mark.parametrize(
    ("controls", "words"),
    [
        ({"engine": "photo", "guide": False}, "`guide` belongs to the diffusion engine"),
        ({"attributes": "berd=1"}, "Did you mean 'beard'?"),
        ({"attributes": "beard"}, 'Write each as in "age=0.3"'),
        ({"attributes": "age=1", "directions": "none"}, "comes with no attributes"),
        ({"curve": "0.5"}, "does nothing without"),
        ({"inpaint": Image.new("L", WOMAN.size)}, "all black"),
        ({"guide": "no"}, "Give True or False"),
        ({"backbone": "diffae_ffhq256"}, "Diff-AE FFHQ256 is missing"),
        ({"estimator": "hf:someone/mirror/deca.safetensors"}, "licences forbid copies"),
        ({"guide": False, "yaw": 10, "controlnet": "none"}, "nothing carries the edit"),
        ({"appearance": [MAN, MAN]}, "has 2 pictures. Give one"),
        ({"appearance": Image.new("RGB", (99, 99))}, "No face was found in the `appearance` picture"),
        ({"inpaint": Image.new("L", (64, 32), 255)}, "The mask is 64x32"),
        ({"inpaint": Image.new("L", (9, 9), 255).crop((0, 0, 640, 640))}, "lies away from the chosen faces"),
    ],
)
def test_errors_name_the_cause(controls, words):
    with pytest.raises(FacewrightError) as caught:
        facewright.edit(WOMAN, **{"engine": "diffusion", **controls})
    assert words in str(caught.value)


def sampled(portrait, weights, host=None, **given):
    engine = Engine(weights, host or Host())
    return engine.done(diffusing(portrait, engine, Sampling(steps=4, guide=False), Schedule(), **given))


@pytest.mark.parametrize("fault", [torch.nan, torch.inf])
def test_a_result_that_is_not_finite_is_never_pasted(woman, fault):
    weights, before = toy.weights(), woman.picture.clone()
    weights.backbone.network.out[2].bias[0] = fault
    with pytest.raises(FacewrightError, match="not numbers"):
        sampled(woman, weights)
    assert woman.picture.equal(before)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_host_chooses_the_precision_and_sees_every_step(woman, dtype):
    seen = []

    class Watching(Host):
        def place(self, *networks):
            seen.extend(network.to(dtype) for network in networks)

        def preview(self, picture):
            seen.append(picture.shape)

    weights = toy.weights()
    full, half = sampled(woman, toy.weights()).picture, sampled(woman, weights, Watching()).picture
    assert seen == [weights.backbone.network, weights.control.network, *[(3, 16, 16)] * 4]
    assert half.dtype == torch.float32 and 0 < (half - full).abs().mean() < 0.003


def test_what_another_backbone_made_is_refused(woman):
    other = toy.weights(seed=1)
    engine = Engine(other, Host())
    made = {
        "semantics": [semantics_of(woman.picture, woman.main, other.backbone)],
        "inversions": engine.done(inverting(woman, engine, Inverting(2))),
    }
    for name, value in made.items():
        with pytest.raises(FacewrightError, match="from another backbone"):
            sampled(woman, toy.weights(), **{name: value})


def test_a_face_controlnet_for_flame_asks_for_flame(woman):
    with pytest.raises(FacewrightError, match="Connect an EMOCA or DECA model"):
        sampled(woman, toy.weights(head="flame"))


def test_a_network_that_predicts_noise_runs_too(woman):
    result = sampled(woman, toy.weights(config=replace(toy.CONFIG, predicts="noise", places=False, fold=1)))
    assert result.picture.isfinite().all() and result.unseen.max() > 0.5 and result.unseen[0, 0, 0] < 0.01


def test_the_command_is_the_function(tmp_path, tracker_files):
    flags = (
        "--engine diffusion --yaw 10 --no-guide --steps 3 --seed 4294967295 --schedule D --attributes age=0.2"
    )
    assert main(["edit", str(SAMPLES["woman"]), "-o", str(tmp_path / "out.png"), *flags.split()]) == 0
    asked = {
        "yaw": 10,
        "guide": False,
        "steps": 3,
        "seed": 2**32 - 1,
        "schedule": "D",
        "attributes": "age=0.2",
    }
    assert np.array_equal(Image.open(tmp_path / "out.png"), edit(**asked))


def test_table_1_shows_that_edits_get_nearer(tmp_path, capsys, tracker_files):
    WOMAN.save(tmp_path / "a.png")
    facewright.edit(MAN, yaw=15, smile=0.8, light_azimuth=60).save(tmp_path / "b.png")
    assert main(["evaluate", "--paper", str(tmp_path), "--engine", "diffusion", "--steps", "10"]) == 0
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    assert [row[0].split()[0] for row in rows] == ["Expression", "Identity", "Light", "Pose", "Shape", "Yaw"]
    assert all(float(edited) < float(unedited) for name, unedited, edited, _ in rows if "error" in name)
