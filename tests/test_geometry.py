"""Frames, resampling, filters, splines and shading."""

import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from facewright.renderers.colour import expose_
from facewright.renderers.filters import blur, fill, resize, soft_erode
from facewright.renderers.frames import Box, Frame, crop, pixel_grid, reframe, spread, uncrop
from facewright.renderers.guided import guided
from facewright.renderers.outlines import curve, polygon
from facewright.renderers.resample import read, reduced, sample
from facewright.renderers.shading import cast_shadow, lamp, shade
from facewright.renderers.warp import invert, invert_rows, thin_plate

quick = settings(max_examples=25, deadline=None, derandomize=True)
seeds = st.integers(0, 2**31)
angles = st.just(0.0) | st.floats(-math.pi, math.pi)


def noise(seed, *shape):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(seed))


@quick
@given(seeds, st.floats(0.2, 9), angles)
def test_a_frame_maps_points_there_and_back(seed, step, angle):
    frame, points = Frame((40.0, -7.0), step, angle, 30, 20), 100 * noise(seed, 5, 2)
    assert torch.allclose(frame.to_picture(frame.from_picture(points)), points, atol=1e-3)


@quick
@given(st.floats(0.4, 5), angles)
def test_a_crop_shows_the_places_that_its_frame_names(step, angle):
    frame = Frame((150.0, 140.0), step, angle, 24, 16)
    assert torch.allclose(
        crop(pixel_grid(300, 310).movedim(-1, 0), frame), frame.grid().movedim(-1, 0), atol=0.02
    )
    box = Box(149, 139, 152, 141)
    assert torch.allclose(
        uncrop(frame.grid().movedim(-1, 0), frame, box), box.grid().movedim(-1, 0), atol=0.02
    )


@quick
@given(seeds, st.sampled_from(["bilinear", "bicubic"]), st.sampled_from(["border", "zeros"]))
def test_reading_axis_by_axis_equals_reading_point_by_point(seed, mode, padding):
    picture, x, y = noise(seed, 3, 9, 12), 18 * noise(seed + 1, 7) - 3, 15 * noise(seed + 2, 5, 1) - 3
    points = torch.stack(torch.broadcast_tensors(x, y), -1)
    assert torch.allclose(
        read(picture, x, y, mode, padding), sample(picture, points, mode, padding), atol=1e-4
    )


def test_a_large_odd_grid_is_read_whole():
    picture = noise(0, 2, 301, 203)
    assert torch.allclose(sample(picture, pixel_grid(301, 203), "bicubic"), picture, atol=1e-3)


@quick
@given(seeds, st.integers(2, 6), st.integers(6, 30), st.integers(6, 30))
def test_reducing_is_average_pooling(seed, factor, height, width):
    picture = noise(seed, 2, height, width)
    assert torch.allclose(reduced(picture, factor), F.avg_pool2d(picture, factor, ceil_mode=True), atol=1e-5)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_enlarging_matches_torch(mode):
    picture = noise(0, 3, 31, 40)
    expected = F.interpolate(picture[None], (200, 170), mode=mode)[0]
    assert torch.allclose(resize(picture, (200, 170), mode), expected, atol=1e-4)


@quick
@given(st.floats(0.8, 14))
def test_a_blur_has_the_width_asked_for(sigma):
    line = torch.zeros(1, 40, 201)
    line[..., 100] = 1
    profile = blur(line, sigma)[0, 20]
    assert float((profile @ (torch.arange(201.0) - 100) ** 2).sqrt()) == pytest.approx(sigma, rel=0.15)


@quick
@given(seeds, st.integers(1, 40), st.integers(1, 40))
def test_fill_keeps_the_known_and_spreads_only_that(seed, height, width):
    known = (noise(seed, 1, height, width) > 0.8).float()
    known[0, 0, 0] = 1
    picture = torch.where(known > 0, 0.4 + 0.2 * noise(seed + 1, 3, height, width), 9.0)
    filled = fill(picture, known)
    assert torch.equal(filled * known, picture * known)
    assert filled.min() > 0.39 and filled.max() < 0.61


@pytest.mark.parametrize("distance", [-6, 0, 8])
def test_soft_erosion_moves_the_edge_by_the_distance(distance):
    disc = ((pixel_grid(100, 100) - 50).norm(dim=-1) < 30).float()[None]
    assert math.sqrt(soft_erode(disc, distance, 0).sum() / math.pi) == pytest.approx(30 - distance, abs=0.6)
    soft = soft_erode(disc, distance, 6)
    assert (soft <= soft_erode(disc, distance, 0)).all() and ((soft > 0.1) & (soft < 0.9)).sum() > 300


def test_the_guided_filter_draws_a_mask_to_the_pictures_edge():
    picture = (torch.arange(80) >= 40).float().expand(3, 60, 80)
    rough = blur(picture[:1], 3)
    assert (guided(rough, picture, 6) - picture[:1])[..., 38:42].abs().max() < 0.6 * (
        rough - picture[:1]
    ).abs().max()


def test_outlines():
    square = torch.tensor([[10.0, 10], [30, 10], [30, 25], [10, 25]])
    assert float(polygon(Frame.covering(Box(0, 0, 50, 50), 1), square).sum()) == pytest.approx(300, rel=0.04)
    points = torch.tensor([[0.0, 1], [2, 3], [5, 2], [9, 4]])
    assert torch.allclose(
        curve(points, torch.tensor([-5.0, 2, 5, 20])), torch.tensor([1.0, 3, 2, 4]), atol=1e-4
    )


@quick
@given(seeds)
def test_a_tight_spline_meets_its_knots_and_a_slack_knot_is_ignored(seed):
    knots = pixel_grid(4, 4).flatten(0, 1) / 4 + 0.1 * noise(seed, 16, 2)
    values = knots @ noise(seed + 1, 2, 2)
    bumped = values.clone()
    bumped[5] += 1
    slack = torch.full((2, 16), 1e-8)
    slack[1, 5] = 1e6
    tight, loose = thin_plate(knots, bumped, slack, knots[None])[:, :, 0].mT
    assert torch.allclose(tight, bumped, atol=1e-3) and torch.allclose(loose, values, atol=1e-3)


@quick
@given(st.floats(-4, 4), st.floats(-4, 4))
def test_an_inverted_motion_reads_where_each_pixel_came_from(dx, dy):
    grid = pixel_grid(48, 48)
    motion = torch.tensor([dx, dy])[:, None, None] * torch.exp(-(((grid - 24).norm(dim=-1) / 10) ** 2))
    origin = grid + invert(motion, torch.zeros(1, 48, 48)).movedim(0, -1)
    assert torch.allclose(origin + sample(motion, origin).movedim(0, -1), grid, atol=0.08)


@quick
@given(seeds)
def test_a_lamp_shades_as_lambert_says(seed):
    normals = F.normalize(noise(seed, 3, 50) - 0.5, dim=0)
    cosine = normals[:, 0] @ normals
    assert torch.allclose(shade(normals, lamp(normals[:, 0])), cosine.clamp(min=0), atol=0.1)
    assert torch.allclose(shade(normals, lamp(normals[:, 0], 1.0)), (1 + cosine) / 2, atol=1e-5)


def test_a_ridge_shadows_the_side_away_from_the_light():
    depth = torch.zeros(1, 20, 60)
    depth[..., 28:32] = -12
    shadow = cast_shadow(depth, F.normalize(torch.tensor([1.0, 0, -1]), dim=0), 18)[0, 10]
    assert shadow[21:27].min() > 0.9 and shadow[33:].max() == 0


@quick
@given(seeds, st.floats(1.01, 2))
def test_exposure_brightens_within_range_and_a_gain_of_one_changes_no_bit(seed, gain):
    picture = noise(seed, 3, 8, 8)
    same, brighter = picture.clone(), picture.clone()
    expose_(same, torch.ones(3, 8, 8))
    expose_(brighter, torch.full((3, 8, 8), gain))
    assert torch.equal(same, picture)
    assert (brighter >= picture - 1e-6).all() and brighter.max() <= 1 and brighter.mean() > picture.mean()


@quick
@given(st.floats(0.5, 8), angles, angles)
def test_a_field_keeps_its_places_from_frame_to_frame(step, angle, other):
    frame, inner = Frame((150.0, 140.0), step, angle, 60, 50), Frame((151.0, 139.0), step / 2, other, 9, 7)
    places, box = frame.grid().movedim(-1, 0), Box(146, 137, 153, 142)
    assert torch.allclose(reframe(places, frame, inner), inner.grid().movedim(-1, 0), atol=0.02)
    assert torch.allclose(spread(places, frame, box)[:, 2, 3], box.grid()[2, 3], atol=0.02)


@quick
@given(seeds)
def test_rows_that_rise_are_inverted(seed):
    places = (0.3 + 2 * noise(seed, 1, 4, 40)).cumsum(-1) - 3
    x, y = Box(0, 0, 40, 4).lines()
    back = read(places, x + invert_rows(places)[0], y)
    within = x < places[..., -1:]
    assert torch.allclose(back[within], x.expand_as(back)[within], atol=1e-3)


def test_a_sharp_read_of_a_grey_picture_is_bicubic():
    picture, points = noise(0, 1, 20, 20).expand(3, -1, -1), 20 * noise(1, 9, 9, 2)
    assert torch.allclose(sample(picture, points, "sharp"), sample(picture, points, "bicubic"), atol=1e-6)
