import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from scipy.spatial import Delaunay

from facewright.core.errors import FacewrightError
from facewright.renderers import pytorch3d_backend
from facewright.renderers.rasteriser import rasterise, vertex_normals

DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
on_devices = pytest.mark.parametrize("device", DEVICES)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
seeds, sizes = st.integers(0, 2**16), st.tuples(st.integers(1, 40), st.integers(1, 40))


def draw(vertices, triangles, size, device):
    vertices, triangles = torch.tensor(np.array(vertices)).float(), torch.tensor(np.array(triangles)).long()
    fragments = rasterise(vertices.to(device), triangles.to(device), size)
    points = fragments.interpolate(vertices.to(device), triangles.to(device))
    return fragments.triangle.cpu().numpy(), fragments.barycentric.cpu().numpy(), points.cpu().numpy()


def centres(size):
    return np.mgrid[: size[0], : size[1]][::-1] + 0.5


def nearest_depth(vertices, triangles, size, slack):
    """Brute force in float64: every triangle, grown by `slack`, against every pixel."""
    corners = vertices[triangles]
    systems = np.concatenate([corners[..., :2].transpose(0, 2, 1), np.ones((len(corners), 1, 3))], 1)
    weights = np.einsum("tij,jhw->tihw", np.linalg.inv(systems), [*centres(size), np.ones(size)])
    depth = np.einsum("tihw,ti->thw", weights, corners[..., 2])
    return np.where(weights.min(1) >= -slack, depth, np.inf).min(0)


@on_devices
@seeded
@given(seed=seeds, size=sizes, batch=st.integers(1, 3), count=st.integers(1, 12))
def test_matches_brute_force(device, seed, size, batch, count):
    rng = np.random.default_rng(seed)
    vertices = rng.uniform(-0.5, 1.5, (batch, 10, 3)) * [size[1], size[0], 1]
    triangles = np.stack([rng.choice(10, 3, replace=False) for _ in range(count)])
    for mesh, triangle, weights, points in zip(
        vertices, *draw(vertices, triangles, size, device), strict=True
    ):
        covered = triangle >= 0
        depth = np.where(covered, points[2], np.inf)
        assert (depth >= nearest_depth(mesh, triangles, size, 1e-4) - 1e-3).all()
        assert (depth <= nearest_depth(mesh, triangles, size, -1e-4) + 1e-3).all()
        assert np.allclose(points[:2], centres(size) * covered, atol=0.01)
        assert np.allclose(weights.sum(-1), covered, atol=1e-5) and weights.min() > -1e-3


@on_devices
@seeded
@given(seed=seeds, size=sizes, stretch=st.sampled_from([1, 3, 25]), snap=st.booleans())
def test_a_sheet_has_no_cracks(device, seed, size, stretch, snap):
    """Snapped to pixel centres, the mesh has many centres exactly on its edges; stretched, long slivers."""
    extent = np.array(size[::-1])
    inner = np.random.default_rng(seed).random((40, 2)) * extent
    sheet = np.concatenate(
        [np.floor(inner) + 0.5 if snap else inner, [[0, 0], [1, 0], [0, 1], [1, 1]] * extent]
    )
    triangles = Delaunay(sheet * [1, 1 / stretch]).simplices
    vertices = np.pad((sheet - 0.5) * stretch + 0.5, ((0, 0), (0, 1)))
    size = tuple((n - 1) * stretch + 1 for n in size)
    assert (draw([vertices], triangles, size, device)[0] >= 0).all()


@on_devices
def test_nearest_wins_whatever_the_order_or_winding(device):
    sheets = [[x, y, z] for z in (5, -5) for x, y in [(-9, -9), (30, -9), (-9, 30)]]
    for triangles, front in [([[0, 1, 2], [3, 4, 5]], 1), ([[5, 4, 3], [0, 1, 2]], 0), ([[0, 1, 2]] * 2, 1)]:
        assert (draw([sheets], triangles, (6, 7), device)[0] == front).all()


@on_devices
@pytest.mark.parametrize(
    "corners",
    [
        [(2.5, 2.5)] * 3,
        [(0.5, 0.5), (3.5, 3.5), (6.5, 6.5)],
        [(0.5, 2.5), (7.5, 2.5), (7.5, 2.5)],
        [(1.6, 1.6), (2.4, 1.6), (2.0, 2.4)],
        [(-9, 0), (-1, 0), (-5, 9)],
        [(1e20, 0), (2e20, 0), (1e20, 9)],
        [(0, 0), (9, 0), (np.nan, 9)],
    ],
    ids=["point", "diagonal", "flat", "between centres", "off screen", "far off", "not a number"],
)
def test_triangles_that_cover_nothing(device, corners):
    vertices = [(x, y, 0) for x, y in corners] + [(-9, -9, 1), (40, -9, 1), (-9, 40, 1)]
    triangle, weights, _ = draw([vertices], [[0, 1, 2]], (8, 9), device)
    assert (triangle == -1).all() and not weights.any()
    assert (draw([vertices], [[0, 1, 2], [3, 4, 5]], (8, 9), device)[0] == 1).all()


@on_devices
def test_no_triangles(device):
    triangle, weights, points = draw(np.ones((2, 3, 3)), np.zeros((0, 3)), (4, 5), device)
    assert (triangle.shape, weights.shape, points.shape) == ((2, 4, 5), (2, 4, 5, 3), (2, 3, 4, 5))
    assert (triangle == -1).all() and not weights.any() and not points.any()


def test_normals_of_an_octahedron_point_outwards():
    vertices = torch.cat([torch.eye(3), -torch.eye(3)])
    upper = torch.tensor([[0, 1, 2], [1, 3, 2], [3, 4, 2], [4, 0, 2]])
    triangles = torch.cat([upper, upper.where(upper != 2, 5).flip(1)])
    assert torch.allclose(vertex_normals(vertices[None], triangles), vertices)


@on_devices
def test_matches_pytorch3d(device):
    """`benchmarks/rasteriser.py --record` made the file, with pytorch3d 0.7.4."""
    scene = load_file(Path(__file__).parent / "data" / "pytorch3d.safetensors")
    ours = rasterise(
        scene["vertices"].to(device), scene["triangles"].to(device), tuple(scene["size"].tolist())
    )
    assert 0.5 < ours.mask.mean() < 1
    assert torch.equal(ours.triangle.cpu(), scene["triangle"].long())
    assert torch.allclose(ours.barycentric.cpu(), scene["barycentric"], atol=1e-4)


def test_missing_pytorch3d_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "pytorch3d.structures", None)
    with pytest.raises(FacewrightError, match="built-in rasteriser"):
        pytorch3d_backend.rasterise(torch.zeros(1, 3, 3), torch.tensor([[0, 1, 2]]), (4, 4))
