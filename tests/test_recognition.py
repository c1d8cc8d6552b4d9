"""What the recogniser reads of a picture, and what it gives back."""

import pytest
import torch

from facewright import FacewrightError
from facewright.faces.landmarks import EYES, ring
from facewright.faces.recognition import Recogniser
from facewright.networks.arcface import ArcFace, ArcFaceConfig
from facewright.networks.irse import TrunkConfig
from facewright.networks.windows import resized


@pytest.fixture
def recogniser():
    torch.manual_seed(0)
    config = ArcFaceConfig(TrunkConfig((1, 1, 1, 1), (4, 8, 8, 16), 2), size=32, embedding=12)
    return Recogniser("toy.pth", ArcFace(config).eval())


@pytest.fixture
def face():
    """A picture that is exactly FFHQ's square for its landmarks."""
    landmarks = torch.zeros(478, 3)
    for eye, x in zip(EYES, (96.0, 160.0), strict=True):
        landmarks[ring(eye.upper, eye.lower), :2] = torch.tensor([x, 121])
    landmarks[[61, 291], :2] = torch.tensor([[104.0, 191], [152, 191]])
    return torch.rand(3, 256, 256, generator=torch.Generator().manual_seed(0)), landmarks


def test_it_reads_the_inner_face_wherever_that_is(recogniser, face):
    picture, landmarks = face
    expected = recogniser.network(resized(2 * picture[None, :, 35:223, 32:220] - 1, 32))[0]
    x, y, z = landmarks.unbind(1)
    turned, moved = picture.rot90(1, (1, 2)), torch.stack([2 * y + 40, 2 * (256 - x), z], 1)
    larger = torch.ones(4, 512, 600)
    larger[:3, :, 40:552] = turned.repeat_interleave(2, 1).repeat_interleave(2, 2)
    assert torch.allclose(recogniser.embed(picture, landmarks), expected, atol=1e-5)
    assert torch.allclose(recogniser.embed(larger, moved), expected, atol=1e-5)
    assert not torch.allclose(recogniser.embed(picture, landmarks + 8), expected, atol=1e-3)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_it_gives_a_unit_float32_vector_in_any_precision(recogniser, face, dtype):
    plain = recogniser.embed(*face)
    recogniser.network.to(dtype)
    embedding = recogniser.embed(*face)
    assert embedding.dtype == torch.float32 and not embedding.requires_grad
    assert float(embedding.norm()) == pytest.approx(1, abs=1e-6) and embedding @ plain > 0.99


def test_an_overflow_is_reported(recogniser, face):
    recogniser.network.output_layer[3].bias.data.fill_(torch.inf)
    with pytest.raises(FacewrightError, match=r"toy\.pth.*not finite.*float32"):
        recogniser.embed(*face)
