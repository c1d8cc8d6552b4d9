"""`facewright.edit` and `facewright.swap`, as scripts call them."""

import numpy as np
import pytest
import torch
from PIL import Image

import facewright


def same(first, second):
    return first.mode == second.mode and np.array_equal(first, second)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_defaults_return_the_input_in_its_own_mode(astronaut, mode):
    picture = astronaut.convert(mode)
    assert same(facewright.edit(picture), picture)


def test_a_path_a_picture_and_a_tensor_give_one_result(astronaut, tmp_path):
    astronaut.save(tmp_path / "é 模型.png")
    batch = torch.from_numpy(np.array(astronaut))[None] / 255
    kept = batch.clone()
    picture, by_path, tensor = (
        facewright.edit(given, yaw=10) for given in (astronaut, tmp_path / "é 模型.png", batch)
    )
    assert same(picture, by_path) and not same(picture, astronaut)
    assert np.abs((tensor[0] * 255).round().numpy() - np.array(picture)).max() <= 1
    assert torch.equal(batch, kept) and not tensor.is_inference()


def test_a_list_gives_a_list(astronaut, hopper):
    results = facewright.swap(hopper, [astronaut, hopper], mode="texture")
    assert [result.size for result in results] == [astronaut.size, hopper.size]
    assert not same(results[0], astronaut)


def test_transparency_survives_an_edit(astronaut):
    cutout = astronaut.convert("RGBA")
    cutout.putalpha(Image.linear_gradient("L").resize(cutout.size))
    assert same(facewright.edit(cutout, light_azimuth=60, blink=1).getchannel("A"), cutout.getchannel("A"))


@pytest.mark.parametrize(
    ("faces", "halves"), [("largest", [False, True]), ([0], [True, False]), ("all", [True, True])]
)
def test_only_the_chosen_faces_change(pair, faces, halves):
    changed = np.array(facewright.edit(pair, blink=1, faces=faces)) != np.array(pair)
    assert [half.any() for half in np.hsplit(changed, 2)] == halves


def test_the_input_without_a_face_is_named(astronaut):
    wall = Image.new("RGB", (300, 200), "grey")
    for call, name in (
        (lambda: facewright.swap(wall, astronaut), "source"),
        (lambda: facewright.swap(astronaut, wall), "target"),
        (lambda: facewright.edit(astronaut, like=wall), "like"),
        (lambda: facewright.edit([astronaut, wall], unusable="stop"), "picture 2 of 2"),
    ):
        with pytest.raises(facewright.NoFaceError, match=name):
            call()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"smlie": 1}, "Did you mean 'smile'"),
        ({"engine": "magic"}, "photo"),
        ({"take": ["pose"]}, "Give a picture as `like`"),
        ({"image": "nowhere.png"}, "does not exist"),
        ({"image": 7}, "Give a PIL image"),
        ({"image": []}, "empty"),
        ({"image": torch.zeros(1, 3, 64, 64)}, "channels"),
        ({"image": torch.full((1, 64, 64, 3), 200.0)}, "from 0 to 1"),
        ({"image": torch.full((1, 64, 64, 3), torch.nan)}, "from 0 to 1"),
    ],
)
def test_a_mistake_gets_its_remedy(astronaut, arguments, words):
    with pytest.raises(facewright.FacewrightError, match=words):
        facewright.edit(**{"image": astronaut, **arguments})


def test_numpy_numbers_are_numbers(astronaut):
    given = facewright.edit(
        astronaut, light_azimuth=np.int64(40), light_softness=np.float64(0.5), faces=[np.int64(0)]
    )
    assert same(given, facewright.edit(astronaut, light_azimuth=40, light_softness=0.5))
