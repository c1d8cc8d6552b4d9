"""Finding faces of every size and rotation, and choosing among them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

import facewright
from facewright import FacewrightError
from facewright.editing.previews import numbered
from facewright.faces.choosing import Selection
from facewright.faces.estimate import find_faces
from facewright.faces.search import _tiles, track
from facewright.media.pictures import to_tensor
from facewright.media.samples import SAMPLES


def scene(size, *people):
    """Each is a sample's name, its side, its place, and its rotation in degrees."""
    picture = Image.fromarray(data.coffee()).resize(size)
    for name, side, place, angle in people:
        picture.paste(
            Image.open(SAMPLES[name]).resize((side, side), Image.Resampling.LANCZOS).rotate(angle), place
        )
    return picture


@given(st.integers(1, 5000), st.integers(1, 5000), st.floats(300, 3000), st.floats(0, 1), st.floats(0, 1))
def test_some_tile_holds_any_small_face_whole(height, width, side, x, y):
    reach = min(side / 8, height / 2, width / 2)
    point = torch.tensor([reach + x * (width - 2 * reach), reach + y * (height - 2 * reach)])
    centres = torch.tensor([tile.centre for tile in _tiles(torch.empty(0, height, width), side)])
    assert (centres - point).abs().amax(1).min() + reach <= side / 2 + 0.01


def test_a_face_of_40_pixels_is_found_in_a_4k_frame(models):
    (face,) = track(to_tensor(scene((3840, 2160), ("woman", 66, (2910, 710), 0))), models.tracker)
    assert face.size < 42 and (face.centre - torch.tensor([2943, 750])).norm() < 15


def test_faces_are_found_at_every_rotation(models):
    people = [
        ("man", 220, (40 + 300 * n, 100 + 150 * n), angle) for n, angle in enumerate((0, 60, 90, 180, 270))
    ]
    rolls = [face.roll for face in track(to_tensor(scene((1600, 1000), *people)), models.tracker)]
    assert np.allclose(
        np.exp(1j * np.array(rolls)), np.exp(-1j * np.radians([0, 60, 90, 180, 270])), atol=0.15
    )


@pytest.mark.parametrize("name", ["coffee", "chelsea", "rocket", "clock", "coins"])
def test_things_are_not_faces(models, name):
    assert not track(to_tensor(Image.fromarray(getattr(data, name)())), models.tracker)


def test_the_smallest_face_is_a_control(models):
    picture = to_tensor(scene((2000, 1200), ("man", 1000, (0, 0), 0), ("woman", 110, (1700, 900), 0)))
    counts = [len(track(picture, replace(models.tracker, smallest=size))) for size in (0, 40, 200, 1500)]
    assert counts == [1, 2, 1, 0]


def test_a_person_is_chosen_by_their_photo(tracker_files):
    group = scene((900, 450), ("man", 450, (0, 0), 0), ("woman", 400, (480, 20), 0))
    her = facewright.edit(SAMPLES["woman"], smile=0.6, yaw=8, light_azimuth=30)
    for run in (
        lambda **who: facewright.edit(group, blink=1, **who),
        lambda **who: facewright.swap(her, group, **who),
    ):
        assert np.array_equal(run(person=her), run(faces="1"))
    with pytest.raises(FacewrightError, match="clearly that of the `person`"):
        facewright.edit(SAMPLES["man"], person=her)
    with pytest.raises(FacewrightError, match="Both `faces` and `person`"):
        facewright.edit(group, person=her, faces="all")


def test_the_preview_marks_the_chosen_face(models, pair):
    preview = np.asarray(numbered(find_faces(to_tensor(pair), Selection("0"), models)))
    green, white = ((preview == colour).all(-1).nonzero()[1] for colour in ((48, 224, 96), (224, 224, 224)))
    assert len(green) > 100 and green.max() < 384 and (white > 384).sum() > 100
