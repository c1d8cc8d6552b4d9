"""Conversion between the heads, with the built-in one saved in FLAME's layout. Lengths are in eye spans."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_in_flame import answer, save_stand_in

from facewright import FacewrightError
from facewright.editing.chain import Edit
from facewright.editing.photo import warp_photo
from facewright.editing.snapshots import Rendering, draw_head, render_snapshots
from facewright.faces.conversion import edited_flame, with_head
from facewright.faces.correspondence import correspondence
from facewright.faces.estimate import estimate
from facewright.faces.flame import FLIP
from facewright.faces.head import angles_of, smile_of
from facewright.faces.landmarks import MESH_POINTS, ffhq_frame
from facewright.faces.portrait import Detection
from facewright.model_loaders.deca import load_estimator
from facewright.renderers.shading import shade

LIGHT = torch.tensor([0.7, 0.2, 0.15, 0.3, 0, 0, 0, 0, 0])  # from the picture's right, and above


@pytest.fixture(scope="module")
def estimator(models, tmp_path_factory):
    path = save_stand_in(models.head, tmp_path_factory.mktemp("stand-in"))
    loaded = load_estimator(path)
    path.unlink()
    return loaded


@pytest.fixture(scope="module")
def told(models, estimator):
    """Estimates a portrait again, with a DECA that answers its built-in fit, changed as given."""

    def again(portrait, **changes):
        subject = portrait.main
        answer(estimator, replace(subject.fitted, **changes), subject.face.landmarks, LIGHT)
        return estimate(Detection(portrait.picture, (subject.face,)), models, estimator)

    return again


@pytest.fixture(scope="module")
def portrait(told, woman):
    return told(woman)


def apart(a, b, subject):
    return float((a - b)[:, :2].norm(dim=1).mean()) / subject.fitted.scale


def degrees(a, b):
    return float((a - b).rad2deg().abs().max())


def marks(subject):
    """The landmarks that both heads have: on the edited FLAME, and on the edited built-in head."""
    shared = correspondence(subject.flame.estimator, subject.head)
    both = (
        shared.pins(edited_flame(subject, subject.flame).vertices()),
        subject.edited.landmarks(subject.head),
    )
    return torch.stack(both)[:, shared.known[:, 0] > 0]


@pytest.mark.parametrize("name", ["woman", "smiling", "serious"])
def test_the_built_in_head_is_recovered_from_flame(request, told, name):
    plain = request.getfixturevalue(name)
    truth, subject = plain.main.fitted, told(plain).main
    fitted, head, tracked = subject.fitted, subject.head, subject.face.landmarks[:MESH_POINTS]
    assert apart(subject.flame.vertices(), truth.vertices(head), subject) < 0.005
    assert apart(fitted.vertices(head), truth.vertices(head), subject) < 0.03
    assert degrees(fitted.angles, truth.angles) < 1
    assert smile_of(fitted.expression) == pytest.approx(smile_of(truth.expression), abs=0.15)
    assert torch.allclose(fitted.landmarks(head)[:, :2], tracked[:, :2], atol=1e-3)


@pytest.mark.parametrize("name", ["woman", "smiling", "serious"])
def test_flame_is_recovered_from_the_built_in_head(request, estimator, name):
    subject = with_head(request.getfixturevalue(name).main, "flame", estimator)
    assert apart(*marks(subject), subject) < 0.02
    assert degrees(angles_of(subject.flame.turn * FLIP), subject.fitted.angles) < 1


def test_pose_and_light_are_the_estimators(told, woman):
    angles = woman.main.fitted.angles + torch.tensor([5.0, -4, 3]).deg2rad()
    fitted = told(woman, angles=angles).main.fitted
    assert degrees(fitted.angles, angles) < 1
    normals = torch.tensor([[0, 0, -1], [0.6, 0, -0.8], [-0.6, 0, -0.8], [0, -0.6, -0.8]])
    wanted, found = (LIGHT[0] + normals * FLIP @ LIGHT[1:4]) ** 2.2, shade(normals.T, fitted.light)[0]
    assert torch.allclose(found / found[0], wanted / wanted[0], atol=0.08)


@pytest.mark.parametrize(
    "controls",
    [
        {"smile": 1},
        {"mouth_open": 1},
        {"blink": 1, "brows": 1},
        {"face_width": 1, "nose": 1, "chin": 1},
        {"take": "shape"},
        {"take": "expression"},
    ],
    ids=str,
)
def test_flame_follows_an_edit(portrait, smiling, controls):
    subject = Edit.pick(controls).apply(portrait, smiling if "take" in controls else None).main
    followed, asked = marks(subject) - marks(portrait.main)
    assert float((followed * asked).sum() / asked.square().sum()) == pytest.approx(1, abs=0.2)
    assert apart(followed, asked, subject) < 0.012
    if "smile" in controls:
        assert edited_flame(subject, subject.flame).shape.equal(subject.flame.shape)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(-30, 30), st.floats(-20, 20), st.floats(-30, 30), st.floats(0.9, 1.1), st.floats(-0.2, 0.2))
def test_flame_moves_as_one_with_the_built_in_head(portrait, yaw, pitch, roll, zoom, shift):
    controls = {"yaw": yaw, "pitch": pitch, "roll": roll, "zoom": zoom, "shift_x": shift}
    before, after = (marks(each.main).diff(dim=0) for each in (portrait, Edit.pick(controls).apply(portrait)))
    assert torch.allclose(after.norm(dim=-1), zoom * before.norm(dim=-1), atol=0.01)


@pytest.mark.parametrize(
    "controls", [{}, {"yaw": 25, "roll": 20, "zoom": 1.1}, {"light_azimuth": -60}], ids=str
)
def test_both_heads_give_the_same_snapshots(portrait, controls):
    subject = Edit.pick(controls).apply(portrait).main
    frame = ffhq_frame(subject.edited.landmarks(subject.head), 128)
    flame, built_in = draw_head(subject, frame), draw_head(with_head(subject, "built-in", None), frame)
    both = flame[7] * built_in[7] > 0
    assert both.sum() > 0.95 * (flame[7] + built_in[7] > 0).sum()
    assert 0 < (flame - built_in)[:7, both].abs().mean(1).max() < 0.035


def test_snapshots_show_the_detail(portrait):
    subject = portrait.main
    other = replace(subject, flame=replace(subject.flame, detail=-subject.flame.detail))
    own, changed = (render_snapshots(replace(portrait, subjects=(s,)), Rendering()) for s in (subject, other))
    assert own.mask.equal(changed.mask) and own.mask.any()
    assert (own.normals - changed.normals).abs().max() > 0.01


def test_warp_photo_works_from_an_estimate(portrait, woman, look):
    assert warp_photo(portrait).picture.equal(portrait.picture)
    edit = Edit.pick({"yaw": 15, "smile": 0.6})
    ours, plain = (look(warp_photo(edit.apply(each)).picture).main for each in (portrait, woman))
    assert degrees(ours.fitted.angles, plain.fitted.angles) < 1.5
    assert apart(ours.face.landmarks, plain.face.landmarks, plain) < 0.02


def test_an_estimate_off_the_face_is_refused(told, woman):
    fitted = woman.main.fitted
    with pytest.raises(FacewrightError, match=r"deca_model\.tar.*misses the face by 0\.[45]"):
        told(woman, position=fitted.position + torch.tensor([fitted.scale / 2, 0]))
    with pytest.raises(FacewrightError, match="not finite"):
        told(woman, shape=fitted.shape * torch.nan)


def test_choosing_a_head(portrait, woman, estimator):
    assert with_head(portrait.main, "flame", None) is portrait.main
    assert with_head(portrait.main, "built-in", estimator).flame is None
    with pytest.raises(FacewrightError, match="Connect an EMOCA or DECA model"):
        with_head(woman.main, "flame", None)
    with pytest.raises(FacewrightError, match=r"landmark_embedding\.npy"):
        with_head(woman.main, "flame", replace(estimator, marks=None))
    with pytest.raises(FacewrightError, match="built-in or flame"):
        with_head(woman.main, "basel", estimator)
