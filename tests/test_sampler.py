"""DDIM, masking, its schedules and the full-resolution step."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from facewright import FacewrightError
from facewright.editing import ddim
from facewright.editing.aligned import aligned, own_frame
from facewright.editing.patches import GRID, hidden, random_patches
from facewright.editing.schedules import Schedule
from facewright.faces.landmarks import EYES, ffhq_frame
from facewright.renderers.detail import carry_
from facewright.renderers.filters import inside
from facewright.renderers.frames import Frame, crop
from facewright.training.presets import STARTER

quick = settings(max_examples=25, deadline=None, derandomize=True)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


@quick
@given(st.integers(2, 1000))
def test_any_number_of_steps_rises_from_zero(steps):
    times = ddim.timesteps(steps)
    assert len(times) == steps and times == sorted(set(times)) and times[0] == 0 and times[-1] < ddim.T


@quick
@given(st.integers(0, 999), st.sampled_from(["noise", "picture"]))
def test_a_perfect_answer_denoises_to_the_picture(t, predicts):
    """A guess is still corrected by the sample, so the picture is a smooth one and the noise slight."""
    clean = torch.linspace(-0.5, 0.5, 64).expand(1, 3, 64, 64)
    noise, at = 0.01 * torch.randn(clean.shape, generator=seeded(t)), torch.tensor([t])
    answer = noise if predicts == "noise" else clean
    assert (ddim.cleaned(answer, ddim.noised(clean, noise, at), at, predicts) - clean).abs().max() < 0.02
    assert ddim.error(answer, clean, noise, at, predicts).square().mean() < 0.001


@quick
@given(st.integers(0, 999))
def test_the_true_noise_gives_any_picture_back_exactly(t):
    clean, noise = torch.randn(2, 1, 3, 4, 4, generator=seeded(t))

    def network(*_):
        return noise

    network.config = type("Config", (), {"predicts": "noise"})
    x = ddim.noised(clean, noise, torch.tensor([t]))
    assert torch.allclose(ddim.denoise(network, x, t, clean), clean, atol=1e-3)


def test_with_no_guess_the_spectrum_alone_takes_noise_out(woman):
    clean = aligned(woman.picture, own_frame(woman.main, STARTER))[None]
    for at in torch.tensor([[10], [50], [100]]):
        x = ddim.noised(clean, torch.randn(clean.shape, generator=seeded(0)), at)
        assert (ddim.cleaned(0 * x, x, at, "picture") - clean).std() < 0.6 * (x - clean).std()


@quick
@given(st.floats(0, 1), st.integers(0, 99))
def test_that_share_of_the_patches_is_hidden(ratio, seed):
    among = torch.rand(1, GRID, GRID, generator=seeded(seed)) < 0.4
    anywhere, within = random_patches(ratio, seeded(seed)), random_patches(ratio, seeded(seed), among)
    assert anywhere.sum() == round(ratio * GRID**2) and within.sum() == round(ratio * int(among.sum()))
    assert not (within & ~among).any()
    assert (hidden(torch.ones(3, 64, 64), anywhere) == 0).sum() == 3 * 16 * anywhere.sum()


def test_schedules_are_the_papers():
    assert Schedule().ratios(20) == pytest.approx([0.75 - 0.5 * (20 - t) / 20 for t in range(20, 0, -1)])
    halves = {name: Schedule(name).ratios(20)[9:11] for name in "ABCD"}
    assert halves == {"A": [0.25, 0.25], "B": [0.75, 0.75], "C": [0.25, 0.75], "D": [0.75, 0.25]}
    assert (
        Schedule("custom", "1, 0 0.5").ratios(5)
        == Schedule("custom", [1, 0, 0.5]).ratios(5)
        == [1, 0.5, 0, 0.25, 0.5]
    )
    assert Schedule("A").plotted(20).tobytes() != Schedule("B").plotted(20).tobytes()


@pytest.mark.parametrize("curve", ["", "high", "0.5, 2", "nan"])
def test_a_bad_curve_is_refused(curve):
    with pytest.raises(FacewrightError, match="Give numbers from 0 to 1"):
        Schedule("custom", curve)


@quick
@given(st.floats(-3, 3), st.floats(0.2, 5))
def test_alignment_follows_the_face(woman, angle, zoom):
    points = woman.main.face.landmarks[:, :2]
    turn = zoom * torch.tensor([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    own, moved = (ffhq_frame(each, 256).from_picture(each) for each in (points, points @ turn + 40))
    assert torch.allclose(own, moved, atol=0.02)
    left, right = (own[eye.iris[0]] for eye in EYES)  # where FFHQ's eyes are
    assert torch.allclose(torch.stack([left, right]), torch.tensor([[96.0, 121], [160, 121]]), atol=4)


FRAME = Frame((256, 256), 7.0, 0.2, 64, 64)


def carried(base, change, detail=1.0):
    reference = crop(base, FRAME)
    result = base.clone()
    carry_(result, FRAME, change(reference.clone()), reference, inside(FRAME, 0.1), detail)
    return result


def grain(picture):
    return float(picture[:, 200:300, 200:300].diff().abs().median())


@pytest.fixture
def grainy():
    return 0.5 + 0.03 * torch.randn(3, 512, 512, generator=seeded())


def test_an_unchanged_output_changes_no_pixel(grainy):
    assert carried(grainy, lambda same: same).equal(grainy)


def test_new_shading_keeps_the_photos_detail(grainy):
    darker, own = carried(grainy, lambda old: old - 0.2), carried(grainy, lambda old: old - 0.2, detail=0)
    assert darker[:, 200:300, 200:300].mean() == pytest.approx(0.3, abs=0.01)
    assert grain(darker) == pytest.approx(grain(grainy), rel=0.02) and grain(own) < 0.05 * grain(grainy)
    assert darker[:, :8, :8].equal(grainy[:, :8, :8])


def test_a_new_edge_comes_through_and_a_removed_one_leaves_no_ghost(grainy):
    lined = grainy.clone()
    lined[:, 250:257] = 0
    drawn, erased = (
        carried(grainy, lambda _: crop(lined, FRAME)),
        carried(lined, lambda _: crop(grainy, FRAME)),
    )
    assert drawn[:, 252:255, 200:300].mean() < 0.3
    assert (erased[:, 240:270, 200:300].mean((0, 2)) - 0.5).abs().max() < 0.03
