import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from facewright.renderers.poisson import membrane, poisson_blend

LEVEL = 1 / 255
DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
KINDS = ["blobs", "speckle", "ellipse", "slivers", "walls", "pinned", "half"]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
cases = given(st.sampled_from(KINDS), st.integers(1, 90), st.integers(1, 90), st.integers(0, 2**16))


def direct(source, target, unknown):
    """Solve L x = L source on the unknown pixels, with x = target on the rest."""
    channels, height, width = source.shape
    across, down = (sparse.csr_array(np.diff(np.eye(n), axis=0)) for n in (width, height))
    slopes = sparse.vstack([sparse.kron(sparse.eye(height), across), sparse.kron(down, sparse.eye(width))])
    laplacian, free = (slopes.T @ slopes).tocsr(), unknown.flatten().numpy()
    guide, x = (picture.double().flatten(1).T.numpy().copy() for picture in (source, target))
    if free.any():
        load = laplacian[free] @ guide - laplacian[free][:, ~free] @ x[~free]
        x[free] = spsolve(laplacian[free][:, free].tocsc(), load).reshape(-1, channels)
    return torch.from_numpy(x.T.reshape(source.shape)).float()


def scene(kind, height, width, seed):
    """Two pictures, whose channels are noise, a ramp and a step, and a mask with some pixel outside it."""
    rng = np.random.default_rng(seed)
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    noise = rng.random((4, height, width))
    lines = (rng.random((height, 1)) < 0.05) | (rng.random(width) < 0.05)
    unknown = {
        "blobs": ndimage.gaussian_filter(noise[0], min(height, width) / 15) > 0.5,
        "speckle": noise[0] < rng.random() ** 0.25,
        "ellipse": x**2 + y**2 < 0.8,
        "slivers": lines,
        "walls": ~lines,
        "pinned": noise[0] > 3 / noise[0].size,
        "half": x > rng.uniform(-1, 0),
    }[kind]
    unknown[rng.integers(height), rng.integers(width)] = False
    source, target = np.stack([noise[1], (1 - y) / 2, x < y]), np.stack([noise[2], (1 + x) / 2, x > y])
    return tuple(torch.from_numpy(a).float() for a in (source, target, (unknown * noise[3] ** 0.1)[None]))


@seeded
@cases
def test_membrane_matches_a_direct_solve(kind, height, width, seed):
    _, values, mask = scene(kind, height, width, seed)
    unknown, before = mask > 0, values.clone()
    result = membrane(values, unknown)
    assert (result - direct(0 * values, values, unknown)).abs().max() < LEVEL
    assert torch.equal(result[:, ~unknown[0]], values[:, ~unknown[0]])
    assert torch.equal(values, before) and torch.equal(unknown, mask > 0)


@seeded
@cases
def test_blend_matches_a_direct_solve(kind, height, width, seed):
    source, target, mask = inputs = scene(kind, height, width, seed)
    result = poisson_blend(source, target, mask)
    assert (result - target.lerp(direct(source, target, mask > 0).clamp(0, 1), mask)).abs().max() < LEVEL
    assert torch.equal(result[:, mask[0] == 0], target[:, mask[0] == 0])
    assert all(map(torch.equal, inputs, scene(kind, height, width, seed)))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [(257, 300), (2, 1500)])
def test_deep_hierarchies(size, kind, device):
    source, target, mask = scene(kind, *size, seed=1)
    result = poisson_blend(source.to(device), target.to(device), mask.to(device)).cpu()
    assert (result - target.lerp(direct(source, target, mask > 0).clamp(0, 1), mask)).abs().max() < LEVEL


def test_empty_mask_gives_a_copy_of_the_target():
    source, target, mask = scene("ellipse", 20, 30, 0)
    result = poisson_blend(source, target, 0 * mask)
    assert torch.equal(result, target) and result.data_ptr() != target.data_ptr()


def test_full_mask_gives_the_source_at_the_targets_level():
    source, _, mask = scene("ellipse", 20, 30, 0)
    result = poisson_blend(source / 4, torch.full_like(source, 0.5), torch.ones_like(mask))
    assert torch.allclose(result, (source - source.mean((1, 2), keepdim=True)) / 4 + 0.5, atol=1e-5)


@pytest.mark.parametrize("scale", [0, 1e-4, 1e4])
def test_membrane_works_in_any_units_and_ignores_unknown_values(scale):
    _, values, mask = scene("ellipse", 70, 60, 0)
    result = membrane((scale * values).masked_fill(mask > 0, torch.nan), mask > 0)
    assert (result - scale * direct(0 * values, values, mask > 0)).abs().max() <= scale * LEVEL
