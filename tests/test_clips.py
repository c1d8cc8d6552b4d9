"""Batches that are clips, and batches that are not."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from probes import held_bytes
from scenery import WALL, batch_of, change, changed_at, portrait, stage

import facewright
from facewright import FacewrightError, FacewrightWarning, NoFaceError
from facewright.clips import linking
from facewright.clips.controls import Sequencing
from facewright.clips.steadying import smoothed
from facewright.core.host import Host
from facewright.core.timeline import Timeline
from facewright.editing.chain import GROUPS
from facewright.faces.choosing import Selection
from facewright.faces.lips import lip_gap
from facewright.finder import Finder
from facewright.pipeline import edited

WOMAN, MAN = portrait("woman"), portrait("man")
RUNS = {
    "photo edit": lambda frames, **more: facewright.edit(frames, yaw=12, smile=0.9, **more),
    "light": lambda frames, **more: facewright.edit(frames, light_azimuth=50, **more),
    "diffusion": lambda frames, **more: facewright.edit(frames, engine="diffusion", yaw=10, **more),
    "photo swap": lambda frames, **more: facewright.swap(MAN, frames, **more),
    "latent swap": lambda frames, **more: facewright.swap(MAN, frames, engine="latent", **more),
}
ENGINES = [name for name in RUNS if name != "light"]


@pytest.fixture
def found(models):
    def found(frames, faces="largest", sequence="auto"):
        finder = Finder(lambda: models, Host(), Selection(faces), Sequencing(sequence))
        return [detection for _, detection in finder.detections(frames, "clip")]

    return found


def noisy(picture, count):
    noise = torch.randn(count, *np.shape(picture), generator=torch.Generator().manual_seed(0))
    return (batch_of([picture]) + 2 / 255 * noise).clamp(0, 1)


@pytest.mark.parametrize("run", RUNS)
def test_a_still_under_noise_does_not_flicker(run):
    clip = noisy(WOMAN, 6)
    before, after = (each[:, 50:160, 50:140].diff(dim=0).abs().mean() for each in (clip, RUNS[run](clip)))
    assert after <= 1.15 * before


@pytest.mark.parametrize("run", ENGINES)
def test_blank_frames_pass_through_and_are_named(run):
    blank = Image.new("RGB", WOMAN.size, WALL)
    frames = [blank, WOMAN, blank, WOMAN, WOMAN]
    with pytest.warns(FacewrightWarning, match=r"frames 0, 2 \(2 of 5.*no face was found"):
        results = RUNS[run](frames, sequence="clip")
    assert [change(*pair).any() for pair in zip(results, frames, strict=True)] == [
        False,
        True,
        False,
        True,
        True,
    ]
    with pytest.raises(NoFaceError, match="picture 1 of 5"):
        RUNS[run](frames, unusable="stop")
    with pytest.raises(NoFaceError, match="No face"):
        RUNS[run]([blank, blank])


def test_auto_leaves_portraits_before_one_wall_apart(found):
    frames = [stage((name, 100, 192)) for name in ("woman", "man", "smile")]
    assert not any(each.faces[0].track for each in found(frames))
    for result, frame in zip(facewright.edit(frames, yaw=10), frames, strict=True):
        assert np.array_equal(result, facewright.edit(frame, yaw=10))


def test_a_repeated_portrait_does_not_hide_those_between(found):
    assert [len(each.faces) for each in found([WOMAN, MAN, WOMAN, WOMAN, MAN])] == [1] * 5
    assert not any(each.faces[0].track for each in found([WOMAN, WOMAN], sequence="separate"))


def test_the_edit_follows_a_face_without_lag(found):
    lefts = [0, 0, 10, 35, 70, 110, 150, 190]
    frames = [stage(("woman", left, 192)) for left in lefts]
    faces = [each.faces[0] for each in found(frames)]
    assert len({face.track for face in faces} - {None}) == 1
    assert np.ptp([float(face.centre[0]) - left for face, left in zip(faces, lefts, strict=True)]) < 1.5
    places = list(map(changed_at, facewright.edit(frames, blink=1), frames))
    assert np.ptp(np.subtract(places, lefts)) < 6


@pytest.mark.parametrize("sequence", ["auto", "clip"])
@pytest.mark.parametrize("number", [0, 1])
def test_people_keep_their_numbers_when_they_change_places(found, sequence, number):
    lefts = np.linspace(0, 200, 15)
    frames = [stage(("woman", left, 170), ("man", 200 - left, 184)) for left in lefts]
    detections = found(frames, str(number), sequence)
    for left, detection in zip(lefts, detections, strict=True):
        assert all(abs(face.centre[0] - (left + 85, 292 - left)[number]) < 15 for face in detection.faces)
    assert all(each.faces for each in (detections if number else detections[:4] + detections[-4:]))


def test_the_largest_is_chosen_once_for_a_clip(found):
    frames = [stage(("woman", 0, 190 - 6 * step), ("man", 200, 160 + 3 * step)) for step in range(8)]
    assert len({float(each.faces[0].centre[0]) < 192 for each in found(frames)}) == 1


def test_a_person_is_followed_through_a_clip():
    frames = [stage(("man", 5 * step, 192), ("woman", 200, 170)) for step in range(3)]
    assert min(map(changed_at, facewright.edit(frames, blink=1, person=WOMAN), frames)) > 240


def test_a_short_gap_is_bridged(found, monkeypatch):
    frames, calls = [stage(("woman", 4 * step, 192)) for step in range(7)], iter(range(7))
    search = linking.track
    monkeypatch.setattr(linking, "track", lambda *a, **k: [] if next(calls) in (3, 4) else search(*a, **k))
    centres = [float(each.faces[0].centre[0]) for each in found(frames)]
    assert np.allclose(np.diff(centres), 4, atol=1)


def test_a_small_newcomer_is_traced_back_to_their_first_frame(found):
    frames = [stage(*[("woman", 900, 90)] * (step >= 3), size=(1400, 500)) for step in range(9)]
    assert [len(each.faces) for each in found(frames, sequence="clip")] == [0] * 3 + [1] * 6


def test_each_person_keeps_one_shape(models):
    clip = facewright.edit(WOMAN, smile=[0, 0.2, 0.4, 0.6], yaw=[0, 1, 2, 3])
    heads = [each.main.fitted for each in Finder(lambda: models, Host()).references(clip, "clip")]
    assert all(head.shape.equal(heads[0].shape) for head in heads)
    assert (heads[-1].expression - heads[0].expression).max() > 0.2


def test_a_driving_clip_animates_a_still(look):
    driver = facewright.edit(MAN, mouth_open=[0, 0, 0.2, 0.5], yaw=[-4, -2, 2, 4])
    first, *_, last = (
        look(each).main for each in facewright.edit(WOMAN, like=driver, take="pose, expression")
    )
    assert lip_gap(first.face.landmarks) < 0.03 < 0.1 < lip_gap(last.face.landmarks)
    assert 5 < (last.fitted.angles - first.fitted.angles)[0].rad2deg() < 11


def test_each_frame_takes_its_own_values():
    ramp = facewright.edit(WOMAN, yaw="0:0, 2:10", light_colour=["white", "white", "#ffd9b0"])
    assert np.array_equal(ramp[0], WOMAN) and np.array_equal(ramp[1], facewright.edit(WOMAN, yaw=5))
    assert np.array_equal(ramp[2], facewright.edit(WOMAN, yaw=10, light_colour="#ffd9b0"))
    for engine in ("photo", "latent"):
        amounts = {"texture": np.array([0, 1]), "structure": torch.tensor([0.0, 1])}
        none, whole = facewright.swap(MAN, [WOMAN, WOMAN], engine=engine, **amounts)
        assert change(none, WOMAN).mean() < 0.1 < 1 < change(whole, WOMAN).mean()


@pytest.mark.parametrize(
    ("yaw", "words"),
    [
        ([0, 1, 2], "3 values for 2 frames"),
        ([0, 99], "yaw is 99"),
        ([], "empty list"),
        ("0:0, 1:", "frames and values"),
        ("5:0, 2:3", "rising order"),
    ],
)
def test_a_wrong_ramp_gets_its_remedy(yaw, words):
    with pytest.raises(FacewrightError, match=words):
        facewright.edit([WOMAN, WOMAN], yaw=yaw)


@given(st.integers(2, 60), st.floats(-45, 45).map(lambda x: round(x, 3)))
def test_a_ramp_in_percent_spans_any_clip(count, end):
    values = [now["yaw"] for _, now in Timeline({"yaw": f"0:0, 100%:{end}"}, *GROUPS).along(range(count))]
    assert np.allclose(values, np.linspace(0, end, count))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(0, 20), st.integers(2, 12))
def test_smoothing_keeps_a_motion_and_a_blink(woman, speed, moment):
    still, span = woman.main.face.landmarks, woman.main.fitted.scale
    clip = still + torch.arange(15.0)[:, None, None] * torch.tensor([speed, 0, 0])
    clip[moment, [157, 158, 159, 160, 161], 1] += 0.08 * span
    assert (smoothed(clip) - clip).abs().max() < 0.015 * span
    assert torch.allclose(smoothed(clip.flip(0)), smoothed(clip).flip(0), atol=1e-2)


@pytest.mark.parametrize(("sources", "words"), [(2, "last is repeated"), (4, "rest are not used")])
def test_unequal_batches_keep_the_targets_count(sources, words):
    with pytest.warns(FacewrightWarning, match=words):
        assert len(facewright.swap([MAN] * sources, batch_of([WOMAN] * 3), "structure")) == 3


def test_a_clip_holds_little_more_than_its_landmarks(models):
    finder, held = Finder(lambda: models, Host()), []
    for count in (3, 3, 12):
        results = iter(edited([WOMAN] * count, None, Timeline({"jaw": 0.3}, *GROUPS), finder))
        for _ in range(count):
            next(results)
        held.append(held_bytes())
    assert held[2] - held[1] < 400_000  # one frame is 440 kB


def test_a_cut_between_two_people_is_no_track(found):
    frames = [stage((name, 100, 192)) for name in ("man", "man", "smile", "smile")]
    first, second, third, fourth = (each.faces[0].track for each in found(frames, sequence="clip"))
    assert first is second is not third is fourth


@pytest.mark.parametrize("faces", ["all", "0, 1"])
def test_losing_one_of_two_faces_is_told(found, faces):
    frames = [stage(("woman", 0, 192), *[("man", 192, 192)] * (step in (0, 9))) for step in range(10)]
    assert [bool(each.terms.problem) for each in found(frames, faces, "clip")] == [False, *[True] * 8, False]


def test_a_repeated_reference_is_still_copied():
    turned = facewright.edit(MAN, yaw=15)
    once, twice = (facewright.edit(WOMAN, like=like, take="pose") for like in (turned, [turned] * 2))
    assert change(twice[1], once).mean() < 0.3 * change(WOMAN, once).mean()
