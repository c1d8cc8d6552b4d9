"""What strong edits must invent, and what they must leave."""

from dataclasses import replace

import pytest
import torch
from test_photo import edited, patch, swapped, whole

from facewright.editing.delighting import evening
from facewright.editing.tone import skin_colour
from facewright.faces.regions import plain_skin, region
from facewright.media.pictures import read_picture
from facewright.media.samples import SAMPLES
from facewright.model_loaders.assets import load_backdrop
from facewright.model_loaders.folders import ASSETS
from facewright.renderers.colour import luminance
from facewright.renderers.filters import blur, fill, grow, mean_within, resize, smoothstep
from facewright.renderers.frames import Box


@pytest.fixture(scope="module")
def grinning(look):
    return look(read_picture(SAMPLES["smile"]))


def person(portrait):
    return portrait.main.parts.person(whole(portrait.picture))


def cheeks(picture, portrait):
    """The brightness of the right one over the left."""
    left, right = (patch(picture, portrait.main.face.landmarks[i], 10).mean() for i in (50, 280))
    return float(right / left)


def half_shaded(portrait):
    x = whole(portrait.picture).grid()[..., 0] - portrait.main.face.landmarks[1, 0]
    return portrait.picture * (1 - 0.5 * smoothstep(x, -12, 12))


@pytest.mark.parametrize("controls", [{"yaw": 30}, {"pitch": -20}, {"roll": 15}])
def test_lines_behind_the_head_stay_where_they_are(woman, look, controls):
    span, x = woman.main.fitted.scale, whole(woman.picture).grid()[..., 0]
    bars = woman.picture * (1 - 0.3 * (x % 40 < 8) * (1 - grow(person(woman), 0.02 * span)))
    result = edited(replace(woman, picture=bars), **controls).picture
    either = torch.maximum(person(woman), person(look(edited(woman, **controls).picture)))
    beside = (grow(either, 0.09 * span) < 0.01) & (grow(either, 0.25 * span) > 0.5)
    assert beside.sum() > 5000 and (result - bars).abs().amax(0)[beside[0]].mean() < 0.5 / 255


def test_a_tiny_turn_changes_little(woman):
    assert (edited(woman, yaw=0.05).picture - woman.picture).abs().mean() < 0.3 / 255


def test_a_bared_wall_is_the_walls_colour_and_is_marked_unseen(woman):
    moved, span = edited(woman, shift_x=0.4), woman.main.fitted.scale
    row = int(woman.main.face.landmarks[33, 1])
    edge = int((person(woman)[0, row] > 0.5).float().argmax())
    bared, wall = (torch.tensor([edge + step * span, row]) for step in (0.15, -0.15))
    assert (patch(moved.picture, bared) - patch(woman.picture, wall)).abs().max() < 0.06
    assert patch(moved.unseen, bared).min() > 0.9 and patch(moved.unseen, wall).max() == 0


@pytest.mark.parametrize("slope", [0.0, 0.5, -0.8])
def test_the_backdrop_continues_an_edge_straighter_than_a_fill(slope):
    x, y = Box(0, 0, 96, 96).lines()
    wall = 0.25 + torch.tensor([0.5, 0.45, 0.3])[:, None, None] * smoothstep(y - slope * (x - 48), 47, 49)
    known = (x < 48).float().expand(1, 96, 96)
    filled = fill(wall, known)
    with torch.no_grad():
        guess = load_backdrop()(filled[None], known[None])[0]
    assert (guess - wall)[..., 48:58].abs().mean() < 0.5 * (filled - wall)[..., 48:58].abs().mean()
    assert torch.equal(guess[..., :48], wall[..., :48])


def test_the_finishers_are_small():
    assert sum((ASSETS / f"{name}.safetensors").stat().st_size for name in ("backdrop", "delighter")) < 1e7


def test_held_gaze_stays_where_it_looked(woman, look):
    free, held = (look(edited(woman, yaw=20, hold_gaze=amount).picture).main.fitted for amount in (0, 1))
    assert float((held.gaze - free.gaze)[0].rad2deg()) == pytest.approx(-20, abs=9)


def test_a_face_that_turns_to_the_light_brightens(woman, look):
    lit = look(edited(woman, light_azimuth=70).picture)
    towards, away = (look(edited(lit, yaw=angle).picture) for angle in (20, -20))
    bright, dark = (patch(each.picture, each.main.face.landmarks[151], 15).mean() for each in (towards, away))
    assert bright > 1.05 * dark


def test_a_hard_shadow_is_taken_off(woman):
    shaded = half_shaded(woman)
    even = shaded * evening(shaded, woman.main).on(whole(shaded)).exp()
    assert cheeks(shaded, woman) < 0.55 and cheeks(even, woman) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("tone", [(1, 1, 1), (0.5, 0.42, 0.36)])
def test_skin_keeps_its_hue_in_new_light(woman, tone):
    toned = replace(woman, picture=woman.picture * torch.tensor(tone)[:, None, None])
    lit = edited(toned, light_azimuth=60, light_elevation=20).picture
    for cheek in woman.main.face.landmarks[[50, 280]]:
        (r, g, b), (new_r, new_g, new_b) = (
            patch(each, cheek, 10).mean((1, 2)) for each in (toned.picture, lit)
        )
        assert abs((new_g - new_b) / (new_r - new_b) - (g - b) / (r - b)) < 0.1


def test_a_copied_grin_brings_its_own_teeth_and_only_from_a_sharp_photo(woman, grinning, look):
    stained, landmarks = grinning.picture.clone(), grinning.main.face.landmarks
    patch(stained, landmarks[13].lerp(landmarks[14], 0.4), 5).mul_(0.3)
    small = look(resize(grinning.picture, (192, 192)))
    plain, marked = (edited(woman, replace(grinning, picture=each)) for each in (grinning.picture, stained))
    assert ((plain.picture - marked.picture) * plain.unseen).max() > 0.2
    painted = [
        edited(woman, replace(small, picture=each)).picture for each in (small.picture, small.picture / 2)
    ]
    assert torch.equal(*painted)


def test_closing_a_grin_takes_its_lines_away(grinning, look):
    def lines(portrait):
        frame, grey = whole(portrait.picture), luminance(portrait.picture).add(0.04).log()
        landmarks, span = portrait.main.face.landmarks, portrait.main.fitted.scale
        near = (torch.cdist(frame.grid(), landmarks[None, [216, 436], :2]).amin(-1) < 0.1 * span)[None]
        band = blur(grey, 0.006 * span) - blur(grey, 0.05 * span)
        return mean_within(band.abs(), near * plain_skin(landmarks, frame))

    assert lines(look(edited(grinning, neutralise=1).picture)) < 0.6 * lines(grinning)


def test_a_swap_takes_the_targets_shadow_and_leaves_the_sources(woman, grinning):
    shaded = half_shaded(woman)
    assert cheeks(swapped(grinning, replace(woman, picture=shaded), mode="texture"), woman) < 0.65
    result = swapped(replace(woman, picture=shaded), grinning, mode="texture")
    assert cheeks(result, grinning) == pytest.approx(cheeks(grinning.picture, grinning), abs=0.12)


def test_a_face_in_shadow_before_a_bright_wall_stays_in_shadow(woman, grinning):
    backlit = replace(woman, picture=woman.picture * (1 - 0.62 * person(woman)))
    own, new = (
        skin_colour(each, woman.main).mean() for each in (backlit.picture, swapped(grinning, backlit))
    )
    assert new < 1.5 * own


def test_a_soft_source_takes_a_sharp_targets_grain(woman, grinning, look):
    grainy = woman.picture + 0.02 * torch.randn(
        woman.picture.shape[1:], generator=torch.Generator().manual_seed(0)
    )
    result = swapped(
        look(resize(grinning.picture, (160, 160))), replace(woman, picture=grainy), mode="texture"
    )
    skin = grow(region(woman.main.face.landmarks, whole(grainy), "nose"), -4)
    was, now = (mean_within((each - blur(each, 1)).abs(), skin).mean() for each in (grainy, result))
    assert 0.6 * was < now < 1.4 * was


def test_pixels_a_little_below_black_spoil_nothing(woman, grinning):
    rung = replace(woman, picture=woman.picture.clone())
    patch(rung.picture, woman.main.face.landmarks[50], 12).fill_(-0.06)
    lit = edited(rung, light_azimuth=60, yaw=10, smile=1, blink=1).picture
    assert all(each.isfinite().all() for each in (lit, swapped(rung, grinning), swapped(grinning, rung)))


def test_pixels_below_black_between_the_lips_do_not_lose_them(woman, look):
    rung, landmarks = woman.picture.clone(), woman.main.face.landmarks
    patch(rung, landmarks[13]).fill_(-0.08)
    assert (look(rung).main.face.landmarks - landmarks).abs().max() < 0.1 * woman.main.fitted.scale
