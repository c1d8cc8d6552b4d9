"""The networks that ControlFace builds on against the authors' code, through their loaders."""

import pytest
import torch
from cases import case

from facewright.core.host import Host
from facewright.model_loaders.catalogue import CATALOGUE
from facewright.model_loaders.library import Library
from facewright.networks.arcface import inner_face

pytestmark = pytest.mark.reference


@pytest.fixture
def official(tmp_path):
    """Saves a file where the catalogue puts it, and deletes it afterwards, as these are large."""
    paths = []

    def save(name, content, zipped=False):
        paths.append(path := tmp_path / CATALOGUE[name].file)
        path.parent.mkdir(exist_ok=True)
        torch.save(content, path, _use_new_zipfile_serialization=zipped)
        return path

    yield save
    for path in paths:
        path.unlink()


def faces(recorded, size, count=2):
    coarse = recorded.tensor("image.coarse", [count, 3, 8, 8], std=0.4)
    coarse = coarse.repeat_interleave(size // 8, 2).repeat_interleave(size // 8, 3)
    return coarse + recorded.tensor("image.fine", [count, 3, size, size], std=0.17)


def watch(network, **layers):
    """Fills with the first output of each named layer."""
    seen = {}
    for name, layer in layers.items():

        def keep(module, inputs, output, name=name):
            seen.setdefault(name, output)

        network.get_submodule(layer).register_forward_hook(keep)
    return seen


def check(outputs, expected):
    """Mappings must have the same keys, so no output goes unchecked."""
    torch.testing.assert_close(outputs, expected, atol=1e-4, rtol=1e-4)


def test_arcface_irse50_matches_the_authors(official, tmp_path):
    recorded = case("arcface_irse50")
    official("arcface_irse50", recorded.state_dict())
    network = Library((tmp_path,), Host(), confined=True).recogniser("arcface_irse50").network
    seen = watch(network, body="body.23", unnormalised="output_layer")
    crops = inner_face(faces(recorded, 256), 112)
    outputs = {"crop": crops[..., ::3, ::3], "embedding": network(crops)}
    check(outputs | seen | {"body": seen["body"][:, ::4]}, recorded.expected)
