"""The photo engine, judged by looking at its results again."""

import math
from dataclasses import replace

import pytest
import torch

from facewright import FacewrightError
from facewright.editing.chain import Edit
from facewright.editing.photo import warp_photo
from facewright.editing.tone import skin_colour
from facewright.faces import landmarks as names
from facewright.faces.fit import EYEBALL_RADIUS
from facewright.faces.head import TRAITS, smile_of
from facewright.faces.lips import lip_gap
from facewright.faces.regions import region
from facewright.renderers.colour import luminance
from facewright.renderers.filters import blur, grow, mean_within
from facewright.renderers.frames import Box, Frame
from facewright.swapping.identity import Identity, transfer_identity


def edited(portrait, like=None, **controls):
    return warp_photo(Edit.pick(controls).apply(portrait, like))


def swapped(source, target, **controls):
    return warp_photo(transfer_identity(source, target, Identity(**controls))).picture


def whole(picture):
    return Frame.covering(Box(0, 0, picture.shape[2], picture.shape[1]), 1)


def patch(picture, point, radius=4):
    return Box.around(point[None, :2], picture, radius).of(picture)


def eye_opening(portrait, eye):
    points = portrait.main.face.landmarks
    return float((points[eye.upper[4], :2] - points[eye.lower[4], :2]).norm()) / names.eye_span(points)


def test_no_edit_changes_no_bit(smiling):
    result = edited(smiling)
    assert torch.equal(result.picture, smiling.picture) and not result.unseen.any()
    assert result.picture.data_ptr() != smiling.picture.data_ptr()


@pytest.mark.parametrize(
    ("name", "degrees"), [("yaw", 15), ("yaw", -15), ("pitch", 10), ("pitch", -10), ("roll", 12)]
)
def test_a_turn_is_seen_as_that_turn(woman, look, name, degrees):
    turned = (
        look(edited(woman, **{name: degrees}).picture).main.fitted.angles - woman.main.fitted.angles
    ).rad2deg()
    assert turned.tolist() == pytest.approx(
        [degrees * (name == axis) for axis in ("yaw", "pitch", "roll")], abs=4
    )


def test_shift_and_zoom(smiling, look):
    before, after = (
        smiling.main.fitted,
        look(edited(smiling, shift_x=0.3, shift_y=0.2, zoom=1.15).picture).main.fitted,
    )
    assert ((after.position - before.position) / before.scale).tolist() == pytest.approx(
        [0.3, -0.2], abs=0.07
    )
    assert after.scale / before.scale == pytest.approx(1.15, abs=0.04)


@pytest.mark.parametrize(
    "controls", [{"yaw": 15}, {"smile": -1}, {"wink": 1}, {"nose": 1}, {"light_azimuth": 60}]
)
def test_an_edit_leaves_far_pixels_untouched(smiling, controls):
    changed = (edited(smiling, **controls).picture != smiling.picture).any(0)
    assert changed.any() and not changed[470:].any() and not changed[:150, 440:].any()


def test_a_broad_smile_shows_separate_teeth_and_marks_them_unseen(woman, look):
    result = edited(woman, smile=1)
    seen = look(result.picture).main
    assert smile_of(seen.fitted.expression) > smile_of(woman.main.fitted.expression) + 0.4
    inside = region(seen.face.landmarks, whole(result.picture), "mouth_inside") > 0.5
    teeth = luminance(result.picture)[inside]
    assert teeth.max() > 0.65 and teeth.min() < 0.3 and teeth.std() > 0.1
    assert result.unseen[inside].mean() > 0.7 and result.unseen.mean() < 0.02


def test_a_mouth_opens_and_closes(woman, smiling, look):
    assert lip_gap(look(edited(woman, mouth_open=0.6).picture).main.face.landmarks) > 0.12
    assert lip_gap(smiling.main.face.landmarks) > 0.06
    assert lip_gap(look(edited(smiling, mouth_open=-1).picture).main.face.landmarks) < 0.04


def test_a_grin_keeps_its_own_teeth(smiling):
    assert not edited(smiling, smile=1).unseen.any()


def test_a_wink_shuts_the_eye_on_the_right_only(woman, look):
    after = look(edited(woman, wink=1).picture)
    left, right = (eye_opening(after, eye) / eye_opening(woman, eye) for eye in names.EYES)
    assert left > 0.75 and right < 0.5


@pytest.mark.parametrize("degrees", [-20, 20])
def test_gaze_moves_the_irises(woman, degrees):
    frame, points = whole(woman.picture), woman.main.face.landmarks
    band = grow(region(points, frame, "eyes"), -5) * (frame.grid()[..., 0] < points[1, 0])

    def pupil(picture):
        return int((blur(luminance(picture), 5) + 1 - band).argmin()) % picture.shape[-1]

    moved = pupil(edited(woman, gaze_x=degrees).picture) - pupil(woman.picture)
    assert moved == pytest.approx(
        EYEBALL_RADIUS * woman.main.fitted.scale * math.sin(math.radians(degrees)), abs=4
    )


@pytest.mark.parametrize(
    ("trait", "ends"),
    list(
        zip(
            TRAITS,
            [(234, 454), (172, 397), (17, 152), (207, 427), (129, 358), (33, 133), (0, 17)],
            strict=True,
        )
    ),
)
def test_each_trait_grows_its_own_part(woman, look, trait, ends):
    smaller, larger = (
        look(edited(woman, **{trait: amount}).picture).main.face.landmarks for amount in (-1, 1)
    )
    a, b = ends
    assert (larger[a] - larger[b])[:2].norm() > 1.01 * (smaller[a] - smaller[b])[:2].norm()


@pytest.mark.parametrize("side", [-1, 1])
def test_a_side_light_brightens_that_cheek_and_spares_the_wall(woman, side):
    picture, points = edited(woman, light_azimuth=60 * side).picture, woman.main.face.landmarks
    left, right = (patch(picture, points[cheek]).mean() for cheek in (50, 280))
    assert side * (right - left) > 0.12
    assert torch.equal(picture[:, :120, :60], woman.picture[:, :120, :60])


def test_the_light_that_was_added_is_estimated_and_flattened(woman, look):
    lit = look(edited(woman, light_azimuth=60).picture)
    sideways = lit.main.fitted.light[1].mean()
    assert sideways > 0.4
    assert look(edited(lit, flatten=1).picture).main.fitted.light[1].mean().abs() < 0.4 * sideways


def test_a_coloured_light_tints_the_face(woman):
    red, _, blue = skin_colour(edited(woman, light_colour="#80b0ff").picture, woman.main) / skin_colour(
        woman.picture, woman.main
    )
    assert blue > 1.2 * red


def test_a_copied_expression_arrives(woman, smiling, look):
    seen = look(edited(woman, like=smiling).picture).main
    assert lip_gap(seen.face.landmarks) == pytest.approx(lip_gap(smiling.main.face.landmarks), abs=0.04)


def test_turns_that_add_up_too_far_are_refused(woman):
    turn = Edit.pick({"yaw": 45})
    with pytest.raises(FacewrightError, match="90 degrees"):
        warp_photo(turn.apply(turn.apply(woman)))


def test_structure_changes_shape_and_texture_changes_colour(woman, smiling, look):
    darker = replace(smiling, picture=smiling.picture**2.5)

    def gaps(picture):
        seen, source = look(picture).main, darker.main
        colour = (skin_colour(picture, seen) - skin_colour(darker.picture, source)).norm()
        return torch.stack([(seen.fitted.shape - source.fitted.shape).norm(), colour])

    start = gaps(woman.picture)
    structure, texture = (
        1 - gaps(swapped(darker, woman, mode=mode)) / start for mode in ("structure", "texture")
    )
    assert structure[0] > 0.25 and structure[1].abs() < 0.25
    assert texture[1] > 0.7 and texture[0] < structure[0]


@pytest.mark.parametrize("controls", [{"mode": "self"}, {"structure": 0, "texture": 0}])
def test_a_swap_of_nothing_changes_no_bit(woman, smiling, controls):
    assert torch.equal(swapped(smiling, woman, **controls), woman.picture)


def test_a_swap_keeps_the_targets_smile_pose_and_hair(woman, smiling, look):
    seen, own = look(swapped(woman, smiling)).main, smiling.main
    assert lip_gap(seen.face.landmarks) == pytest.approx(lip_gap(own.face.landmarks), abs=0.035)
    assert (seen.fitted.angles - own.fitted.angles)[0].abs() < math.radians(4)
    hair = (woman.main.parts.mask(whole(woman.picture), "hair") > 0.95).float()
    assert mean_within((swapped(smiling, woman, mode="texture") - woman.picture).abs(), hair).max() < 0.004


def test_a_grey_photo_stays_grey(woman, smiling):
    grey = replace(woman, picture=luminance(woman.picture).repeat(3, 1, 1))
    for picture in (swapped(smiling, grey), edited(grey, smile=1, wink=1).picture):
        assert (picture.amax(0) - picture.amin(0)).max() < 2 / 255


def test_a_dim_source_does_not_darken_the_target(woman, smiling):
    dim = replace(smiling, picture=0.3 * smiling.picture)
    assert skin_colour(swapped(dim, woman, mode="texture"), woman.main).mean() > 0.45


def test_a_profile_is_refused_as_a_source(woman):
    turned = replace(woman.main, fitted=replace(woman.main.fitted, angles=torch.tensor([1.1, 0, 0])))
    with pytest.raises(FacewrightError, match="source is turned 63 degrees"):
        swapped(replace(woman, subjects=(turned,)), woman)
