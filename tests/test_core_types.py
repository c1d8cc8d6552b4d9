"""What comes from ComfyUI's own nodes, and goes to them."""

import pytest
import torch

from facewright import FacewrightError
from facewright.editing.chain import Edit
from facewright.faces.bust import METRES, bust
from facewright.faces.given import given_faces
from facewright.faces.head import rotation
from facewright.renderers.resample import sample


def as_core_gives(landmarks, zoom):
    """Its solid landmarks are in a turned crop of 192 px."""
    solid = 0.3 * landmarks @ rotation(torch.tensor([0, 0, 0.4])).T + torch.tensor([20, -9, 0])
    return {"landmarks_xy": (zoom * landmarks[:, :2]).numpy(), "landmarks_3d": solid.numpy(), "score": 0.9}


def test_landmarks_of_a_smaller_copy_come_back_whole_and_in_order(woman):
    landmarks, (height, width) = woman.main.face.landmarks, woman.picture.shape[1:]
    found = [as_core_gives(each, 0.5) for each in (landmarks + torch.tensor([50, 0, 0]), landmarks)]
    left, _ = given_faces(found, (height // 2, width // 2), woman.picture)
    assert torch.allclose(left.landmarks, landmarks, atol=0.01)
    with pytest.raises(FacewrightError, match="the image that they were found in"):
        given_faces(found, (height // 2, width), woman.picture)


def test_the_mesh_faces_forward_in_the_photos_colours(woman):
    plain, opened = (
        bust(woman.picture, each.main) for each in (woman, Edit.pick({"mouth_open": 1}).apply(woman))
    )
    nose = plain.vertices[:, 2].argmax()
    assert abs(plain.vertices[nose, 0]) < 0.1 * METRES and 0 <= plain.places.min() < plain.places.max() <= 1
    worn = sample(plain.texture, plain.places[nose][None, None] * plain.texture.shape[-1])
    assert (worn - sample(woman.picture, woman.main.face.landmarks[4, :2][None, None])).abs().max() < 0.1
    assert (opened.vertices - plain.vertices)[:, 1].min() < -0.1 * METRES
    a, b, c = plain.vertices[plain.triangles].unbind(1)
    assert (a * torch.linalg.cross(b, c)).sum() > 0, "glTF's triangles run anticlockwise, seen from outside"
