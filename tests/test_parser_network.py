"""The parser's shapes, its shipped file, and what it makes of a public-domain portrait."""

import json
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from skimage.data import astronaut

from facewright.networks.parser import CLASSES, Parser, ParserConfig
from facewright.renderers.frames import Frame, crop

WEIGHTS = Path(__file__).parents[1] / "assets" / "parser.safetensors"
FRAME = Frame.square(torch.tensor([224.0, 122.0]), 220, 0.05, 256)
# Points of the whole picture.
PLACES = {
    "forehead": ((225, 82), "skin"),
    "eye": ((203, 101), "skin"),
    "teeth": ((223, 144), "skin"),
    "cheek": ((250, 128), "skin"),
    "crown": ((225, 40), "hair"),
    "collar": ((175, 215), "wear"),
    "wall": ((315, 60), "background"),
}


@pytest.fixture(scope="module")
def parser():
    network = Parser(ParserConfig()).eval().requires_grad_(False)
    network.load_state_dict(load_file(WEIGHTS), strict=True)
    return network


@pytest.fixture(scope="module")
def portrait():
    return crop(torch.from_numpy(astronaut()).permute(2, 0, 1) / 255, FRAME)[None]


@pytest.mark.parametrize("size", [(64, 64), (37, 90), (1, 1)])
def test_any_size_gives_a_logit_per_class_and_pixel(size):
    network = Parser(ParserConfig(widths=(4, 8, 8), depths=(0, 1, 1)))
    assert network(torch.rand(2, 3, *size)).shape == (2, len(CLASSES), *size)


def test_the_shipped_file_is_small_and_describes_itself():
    with safe_open(WEIGHTS, "pt") as file:
        metadata = file.metadata()
    assert metadata == {
        "format": "facewright-parser",
        "version": "1",
        "config": json.dumps({"widths": ParserConfig.widths, "depths": ParserConfig.depths}),
    }
    assert {tensor.dtype for tensor in load_file(WEIGHTS).values()} == {torch.float16}
    assert WEIGHTS.stat().st_size < 3_000_000


@pytest.mark.parametrize("place", PLACES)
def test_the_parts_of_a_portrait_are_named(parser, portrait, place):
    point, name = PLACES[place]
    x, y = FRAME.from_picture(torch.tensor(point).float()).long()
    assert CLASSES[parser(portrait)[0, :, y, x].argmax()] == name


def test_a_bare_face_has_no_glasses(parser, portrait):
    assert (parser(portrait).argmax(1) == CLASSES.index("glasses")).float().mean() < 0.001


@pytest.mark.parametrize("gain", [(0.5, 0.5, 0.5), (1.0, 0.85, 0.7)])
def test_skin_is_found_in_dim_or_warm_light(parser, portrait, gain):
    changed = portrait * torch.tensor(gain)[:, None, None]
    before, after = parser(torch.cat([portrait, changed])).argmax(1) == CLASSES.index("skin")
    assert (before & after).sum() / (before | after).sum() > 0.9
