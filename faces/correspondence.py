"""Where the tracker's landmarks lie on FLAME."""

from dataclasses import dataclass
from functools import lru_cache

import torch
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree
from torch import Tensor

from ..core.errors import FacewrightError
from .deca import Estimator
from .fit import similarity
from .flame import Pins
from .head import Head
from .landmarks import EYE_POINTS, LIP_POINTS, MESH_POINTS, SIXTY_EIGHT

# Of the 68: those on the lids and lips, and with them the chin and nose. Conventions differ on the rest.
RIMS = list(range(36, 68))
ANCHORS = [8, 27, 30, 33, *RIMS]
STEPS = 5  # along a triangle's edge, in the search for the nearest point


@dataclass(frozen=True, eq=False)
class Correspondence:
    pins: Pins  # the 468 landmarks
    known: Tensor  # [468, 1]: 0 where the nearest point may be on the wrong lip or lid, and otherwise 1
    rest: Tensor  # [V, 3]: FLAME's template in head space


def nearest_pins(points: Tensor, vertices: Tensor, triangles: Tensor) -> Pins:
    """The places on a mesh that are nearest to `[N, 3]` points."""
    grid = [(i, j, STEPS - i - j) for i in range(STEPS + 1) for j in range(STEPS + 1 - i)]
    weights = torch.tensor(grid) / STEPS
    samples = (weights @ vertices[triangles]).flatten(0, 1)
    found = torch.from_numpy(KDTree(samples.numpy()).query(points.numpy())[1])
    return Pins(triangles[found // len(grid)], weights[found % len(grid)])


@lru_cache(maxsize=1)
def correspondence(estimator: Estimator, head: Head) -> Correspondence:
    """FLAME's own landmarks give the lids and lips. The others are bent along, and dropped on its skin."""
    flame, marks, points = estimator.flame, estimator.marks, head.landmarks.mean
    if marks is None:
        raise FacewrightError(
            f"{estimator.name} came without FLAME's landmarks, which carry edits between the two heads. "
            "Put landmark_embedding.npy, from DECA's data folder, beside it and load it again."
        )
    ours = points[SIXTY_EIGHT][ANCHORS]
    scale, turn, shift = similarity(marks(flame.template)[ANCHORS], ours)
    rest = scale * flame.template @ turn.T + shift
    bend = RBFInterpolator(
        ours.numpy(), (marks(rest)[ANCHORS] - ours).numpy(), kernel="linear", smoothing=0.1
    )
    pins = nearest_pins(points + torch.from_numpy(bend(points.numpy())).float(), rest, flame.triangles)
    rims, known = [SIXTY_EIGHT[index] for index in RIMS], torch.ones(MESH_POINTS, 1)
    pins.corners[rims], pins.weights[rims] = marks.corners[RIMS], marks.weights[RIMS]
    known[LIP_POINTS + EYE_POINTS[0][:32] + EYE_POINTS[1][:32]] = 0
    known[rims] = 1
    return Correspondence(pins, known, rest)
