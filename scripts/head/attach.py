"""Pinning the tracker's landmarks to the mesh, by tracking renders of it."""

import torch
import torch.nn.functional as F
from makehuman import MakeHuman
from torch import Tensor

from facewright.faces import landmarks as names
from facewright.faces.head import Morphable, units
from facewright.faces.search import track
from facewright.faces.tracker import Tracker
from facewright.renderers.frames import pixel_grid
from facewright.renderers.rasteriser import rasterise, vertex_normals
from facewright.renderers.shading import lamp, shade

SIZE, SCALE = 1024, 300
PARTED = units(jawOpen=0.3)
LIDS = [point for eye in names.EYES for point in names.ring(eye.upper, eye.lower)]
INNER_LIPS = names.ring(names.UPPER_LIP_INNER, names.LOWER_LIP_INNER)


def attach(mesh: Morphable, human: MakeHuman, tracker: Tracker) -> Morphable:
    """The landmarks as a model of their own. Lips are pinned with the mouth open, to tell them apart."""
    pins = _pins(mesh, units(), human, tracker)
    pins[names.LIP_POINTS] = _pins(mesh, PARTED, human, tracker)[names.LIP_POINTS]
    return Morphable(pins @ mesh.mean, pins @ mesh.shape, pins @ mesh.expression)


def _pins(mesh: Morphable, expression: Tensor, human: MakeHuman, tracker: Tracker) -> Tensor:
    """`[468, V]` barycentric weights of the visible skin nearest to each landmark."""
    vertices = mesh(torch.zeros(len(mesh.shape)), expression) * SCALE + torch.tensor([SIZE / 2, SIZE / 2, 0])
    fragments = rasterise(vertices[None], human.triangles, (SIZE, SIZE))
    attributes = torch.cat([vertex_normals(vertices, human.triangles), vertices[:, 2:]], 1)
    normals, depth = fragments.interpolate(attributes[None], human.triangles)[0].split(3)
    grid, depth = pixel_grid(SIZE, SIZE), depth[0]
    cavity = ((grid[..., 0] - SIZE / 2).abs() < 0.3 * SCALE) & (depth > -0.8 * SCALE)
    cavity &= (grid[..., 1] > SIZE / 2 + 0.35 * SCALE) & (grid[..., 1] < SIZE / 2 + 0.8 * SCALE)
    skin = (fragments.triangle[0] >= 0) & (human.part[fragments.triangle[0]] == 0) & ~cavity
    picture = shade(normals, lamp(torch.tensor([0, -0.3, -0.95]))) * fragments.mask[0]
    picture = picture * torch.where(skin, torch.tensor([0.9, 0.7, 0.6])[:, None, None], 0.3)
    seen = max(track(picture, tracker), key=lambda face: face.radius).landmarks[: names.MESH_POINTS]

    rim = skin & (F.max_pool2d((~skin).float()[None], 3, 1, 1)[0] > 0)
    face = skin & (depth < -0.03 * SCALE)  # neither ears nor neck
    pins = torch.zeros(len(seen), len(vertices))
    for index, point in enumerate(seen):
        allowed = rim if index in LIDS + (INNER_LIPS if expression.any() else []) else face
        if index in names.OVAL and point[1] > SIZE / 2 + 0.5 * SCALE:
            allowed = face & (depth < -0.25 * SCALE - 0.7 * (point[1] - SIZE / 2 - 0.5 * SCALE))
        nearest = (grid[allowed] - point[:2]).norm(dim=1).argmin()
        corners = human.triangles[fragments.triangle[0][allowed][nearest]]
        pins[index, corners] = fragments.barycentric[0][allowed][nearest]
    return pins
