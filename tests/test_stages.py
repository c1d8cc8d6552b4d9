"""Finding, snapshots, masks, blending and crops."""

import pytest
import torch
from skimage import data

from facewright import FacewrightError, NoFaceError
from facewright.editing.chain import Edit
from facewright.editing.crops import Cropping, Pasting, crop_faces, paste_faces
from facewright.editing.masks import Masking, blend, face_mask
from facewright.editing.snapshots import Rendering, render_snapshots
from facewright.faces import landmarks as names
from facewright.faces.choosing import Selection
from facewright.faces.estimate import find_faces
from facewright.media.pictures import to_tensor


def at(picture, point):
    return picture[:, int(point[1]), int(point[0])]


def centre_of(mask):
    return (
        torch.stack([(mask[0].sum(axis) * torch.arange(mask.shape[2 - axis])).sum() for axis in (0, 1)])
        / mask.sum()
    )


def test_faces_are_counted_from_the_left(models, pair):
    def xs(choice):
        return [
            float(face.centre[0]) for face in find_faces(to_tensor(pair), Selection(choice), models).faces
        ]

    left, right = xs("all")
    assert left < 384 < right
    assert xs("largest") == xs([1]) == [right] and xs("1, 0") == [right, left]
    with pytest.raises(FacewrightError, match="number 2, but the image has 2"):
        xs([2])


@pytest.mark.parametrize("picture", [data.coffee, data.rocket, data.chelsea, data.colorwheel])
def test_other_things_are_not_faces(models, picture):
    with pytest.raises(NoFaceError, match="in the target"):
        find_faces(torch.from_numpy(picture()).permute(2, 0, 1) / 255, Selection(), models, "target")


def test_a_mirror_image_gives_mirrored_landmarks_with_irises_in_the_eyes(woman, look):
    points, width = woman.main.face.landmarks, woman.picture.shape[-1]
    mirrored = look(woman.picture.flip(-1)).main.face.landmarks[woman.main.head.twins(), :2]
    mirrored[:, 0] = width - mirrored[:, 0]
    assert (mirrored - points[:468, :2]).norm(dim=1).mean() < 0.015 * names.eye_span(points)
    for eye in names.EYES:
        assert at(woman.picture, points[eye.iris[0]]).mean() < 0.3


def test_snapshots_lie_on_the_face_and_follow_the_edits(woman):
    points, plain = woman.main.face.landmarks, render_snapshots(woman, Rendering())
    assert plain.normals.shape == plain.shading.shape == plain.depth.shape == woman.picture.shape
    assert at(plain.mask, points[1]) == 1 and not plain.mask[0, :30, :30].any()
    assert at(plain.normals, points[123])[0] < 0.4 and at(plain.normals, points[352])[0] > 0.6
    assert at(plain.normals, points[151])[2] > 0.9
    assert at(plain.depth, points[1])[0] > at(plain.depth, points[123])[0]
    lit = render_snapshots(Edit.pick({"light_azimuth": -60}).apply(woman), Rendering()).shading
    assert at(lit, points[123]).mean() > 1.5 * at(lit, points[352]).mean()
    turned = render_snapshots(Edit.pick({"yaw": 20}).apply(woman), Rendering())
    assert centre_of(turned.depth[:1] > 0.8)[0] > centre_of(plain.depth[:1] > 0.8)[0] + 20


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("face", 1, None),
        ("skin", 1, None),
        ("eyes", 468, 1),
        ("nose", 1, 468),
        ("mouth", 15, 1),
        ("hair", None, 1),
    ],
)
def test_a_mask_covers_its_region(woman, name, inside, outside):
    mask, points = face_mask(woman, Masking(name, feather=0)), woman.main.face.landmarks
    assert mask.shape == woman.picture[:1].shape and mask.sum() > 100 and mask[0, 5, 5] == 0
    assert inside is None or at(mask, points[inside]) > 0.95
    assert outside is None or at(mask, points[outside]) < 0.05


@pytest.mark.parametrize("name", ["face", "mouth"])
def test_a_mask_erodes_and_follows_a_turn(woman, name):
    plain = face_mask(woman, Masking(name))
    assert face_mask(woman, Masking(name, erode=0.04)).sum() < 0.95 * plain.sum()
    turned = face_mask(Edit.pick({"yaw": 15}).apply(woman), Masking(name))
    assert centre_of(turned)[0] > centre_of(plain)[0] + 15


def test_blending_takes_the_targets_tone_and_refuses_other_sizes(woman):
    mask = face_mask(woman, Masking())
    assert torch.allclose(blend(woman.picture - 0.2, woman.picture, mask), woman.picture, atol=1 / 255)
    with pytest.raises(FacewrightError, match="one size"):
        blend(woman.picture[:, 1:], woman.picture, mask)
    with pytest.raises(FacewrightError, match="one shape"):
        blend(woman.picture, woman.picture, mask[:, :300])


def test_a_crop_is_upright_and_pastes_back_at_any_size(models, astronaut, look):
    picture = to_tensor(astronaut.rotate(20))
    (face,), placement = crop_faces(
        find_faces(picture, Selection(), models),
        Cropping(256),
    )
    assert face.shape == (3, 256, 256) and look(face).main.fitted.angles[2].abs() < 0.06
    doubled = face.repeat_interleave(2, 1).repeat_interleave(2, 2)
    assert (paste_faces([doubled], placement, Pasting()) - picture).abs().mean() < 0.003
    blackened = paste_faces([0 * face], placement, Pasting())
    assert not at(blackened, placement.frames[0].centre).any() and torch.equal(
        blackened[:, 400:], picture[:, 400:]
    )
    assert torch.equal(paste_faces([0 * face], placement, Pasting(), [torch.zeros(1, 64, 64)]), picture)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_face_on_its_side_or_head_is_found_that_way_up(woman, look, quarters):
    roll = look(woman.picture.rot90(quarters, (2, 1))).main.fitted.angles[2] - woman.main.fitted.angles[2]
    assert (roll - quarters * torch.pi / 2).cos() > 0.99
