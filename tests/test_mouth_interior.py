from dataclasses import replace

import pytest
import torch

from facewright.editing.mouth_interior import paint_interior
from facewright.editing.mouth_opening import Jaws
from facewright.renderers.colour import luminance
from facewright.renderers.filters import resize
from facewright.renderers.outlines import between, curve

LIGHT, DARK = (0.85, 0.68, 0.58), (0.3, 0.2, 0.15)


def scene(span=200, skin=LIGHT, gap=0.12, drop=0.0):
    """Flat skin, lips, and green between them; the upper lip's middle is at (0.6, 0.35) spans."""
    t = torch.linspace(-1, 1, 11)
    upper = span * torch.stack([0.6 + 0.33 * t, 0.35 + 0.2 * gap * t**2], 1)
    lower = upper + span * gap * torch.stack([0 * t, 1 - t**2], 1)
    x, y = torch.arange(round(1.2 * span)) + 0.5, torch.arange(round(0.9 * span))[:, None] + 0.5
    top, bottom = curve(upper, x), curve(lower, x)
    lips = between(top - 0.07 * span, bottom + 0.09 * span, y, 1) * ((x / span - 0.6).abs() < 0.35)
    view = torch.tensor(skin)[:, None, None] * (1 - lips * torch.tensor([0.05, 0.25, 0.15])[:, None, None])
    view = torch.where(between(top, bottom, y, 1) > 0.5, torch.tensor([0.0, 1, 0])[:, None, None], view)
    return view, upper, lower, Jaws(span, 0.6 * span, 0.45 * span, drop * span)


def patch(picture, x, y):
    """The mean colour about a point given in spans."""
    span = picture.shape[2] / 1.2
    row, column = round(y * span), round(x * span)
    return picture[:, row - 2 : row + 2, column - 2 : column + 2].mean((1, 2), keepdim=True)


def brightness(picture, x, y):
    return float(luminance(patch(picture, x, y)))


def test_painting_repeats_and_leaves_its_inputs_and_the_global_generator_alone():
    view, upper, lower, jaws = scene()
    copies, state = [t.clone() for t in (view, upper, lower)], torch.get_rng_state()
    assert torch.equal(paint_interior(view, upper, lower, jaws), paint_interior(view, upper, lower, jaws))
    assert all(map(torch.equal, copies, (view, upper, lower)))
    assert torch.equal(state, torch.get_rng_state())


def test_what_lies_between_the_lips_is_not_read():
    view, *rest = scene()
    other = torch.where(view[:1] == 0, 1 - view, view)
    assert (paint_interior(view, *rest) - paint_interior(other, *rest)).abs().max() < 0.01


@pytest.mark.parametrize("skin", [LIGHT, DARK])
def test_teeth_are_pale_separate_and_recede_into_dark_corners(skin):
    painted = paint_interior(*scene(skin=skin))
    tooth, lip = patch(painted, 0.65, 0.41), patch(painted, 0.6, 0.51)
    assert luminance(lip) < luminance(tooth) < 0.95
    assert tooth.min() / tooth.max() > 0.7
    assert brightness(painted, 0.89, 0.387) < 0.6 * luminance(tooth)
    row = luminance(painted)[0, 86, 114:126]
    assert row[5:7].min() < 0.96 * min(row[0], row[-1])


def test_teeth_follow_the_exposure_the_cast_and_the_side_of_the_light():
    view, *rest = scene()
    plain, dim = (paint_interior(view * gain, *rest) for gain in (1, 0.4))
    assert brightness(dim, 0.65, 0.41) < 0.7 * brightness(plain, 0.65, 0.41)
    blue = patch(paint_interior(view * torch.tensor([0.4, 0.7, 1.3])[:, None, None], *rest), 0.65, 0.41)
    assert blue[2] > blue[0]
    lit = paint_interior(view * torch.linspace(0.3, 1.1, view.shape[2]), *rest)
    assert brightness(lit, 0.73, 0.41) > 1.1 * brightness(lit, 0.47, 0.41)


def test_a_greyscale_photo_stays_grey():
    view, *rest = scene(gap=0.35, drop=0.22)
    painted = paint_interior(luminance(view).expand(3, -1, -1), *rest)
    assert (painted.amax(0) - painted.amin(0)).max() < 1e-4


def test_a_dropped_jaw_shows_darkness_then_tongue_then_lower_teeth():
    painted = paint_interior(*scene(gap=0.36, drop=0.24))
    throat, tongue, teeth = (brightness(painted, 0.63, y) for y in (0.48, 0.59, 0.67))
    assert throat < tongue < teeth
    red, green, _ = patch(painted, 0.63, 0.59)
    assert red > 1.3 * green


def test_a_small_mouth_is_a_large_one_reduced():
    small, large = (paint_interior(*scene(span)) for span in (100, 400))
    assert (resize(large, small.shape[1:]) - small)[:, 37:45, 45:75].abs().mean() < 0.04


@pytest.mark.parametrize(
    "change",
    [{"yaw": 1.4}, {"yaw": -0.7, "pitch": 0.8}, {"pitch": -0.8}, {"drop": 90}, {"drop": -20}, {"bite": -500}],
)
def test_any_jaws_give_a_picture(change):
    view, upper, lower, jaws = scene()
    painted = paint_interior(view, upper, lower, replace(jaws, **change))
    assert painted.shape == view.shape and painted.min() >= 0 and painted.max() <= 1


@pytest.mark.parametrize("level", [0.0, 1.0])
@pytest.mark.parametrize("span", [8, 60])
def test_blank_views_and_degenerate_lips_give_a_picture(level, span):
    view, upper, lower, jaws = scene(span)
    point = upper[:1].expand(11, -1)
    for lips in (
        (upper, upper),
        (lower, upper),
        (point, point),
        (upper + 999, lower + 999),
        (9 * upper, lower),
    ):
        assert paint_interior(torch.full_like(view, level), *lips, jaws).isfinite().all()
