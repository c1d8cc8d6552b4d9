"""Models and portraits for every test. The portraits are in the public domain."""

import os

import pytest
from matplotlib import cbook
from PIL import Image
from skimage import data

from facewright.faces.choosing import Selection
from facewright.faces.estimate import estimate, find_faces
from facewright.media.pictures import read_picture, to_tensor
from facewright.media.samples import SAMPLES
from facewright.model_loaders.assets import load_models
from facewright.model_loaders.tracker import fetch_tracker, tracker_folders

# Many tests hand CPU tensors to networks, which a GPU would take away. CUDA reads this when first used.
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(scope="session")
def tracker_files():
    """Fetched on the first run, as for any user, into FACEWRIGHT_MODELS or the user's cache."""
    return fetch_tracker(tracker_folders())


@pytest.fixture(scope="session")
def models():
    return load_models(tracker_folders())


@pytest.fixture(scope="session")
def astronaut():
    """Eileen Collins, smiling: a 512x512 PIL image. It is shared, so do not draw on it."""
    return Image.fromarray(data.astronaut())


@pytest.fixture(scope="session")
def hopper():
    """Grace Hopper, in glasses and a cap: a 512x600 PIL image. It is shared, so do not draw on it."""
    return read_picture(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))


@pytest.fixture(scope="session")
def pair(astronaut, hopper):
    """The astronaut on the left, and Hopper's larger face on the right."""
    both = Image.new("RGB", (768, 512))
    both.paste(astronaut)
    both.paste(hopper.crop((70, 0, 454, 512)), (384, 0))
    return both


@pytest.fixture(scope="session")
def look(models):
    """Estimates the largest face of a PIL image or a `[C, H, W]` tensor."""

    def portrait(picture):
        picture = to_tensor(picture) if isinstance(picture, Image.Image) else picture
        return estimate(find_faces(picture, Selection(), models), models)

    return portrait


@pytest.fixture(scope="session")
def smiling(look, astronaut):
    return look(astronaut)


@pytest.fixture(scope="session")
def serious(look, hopper):
    return look(hopper)


@pytest.fixture(scope="session")
def woman(look):
    """The sample: a large, frontal, evenly lit face at rest, before a plain wall."""
    return look(read_picture(SAMPLES["woman"]))
