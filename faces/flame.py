"""FLAME (Li et al., 2017): a head mesh with shape, expression and five skinned joints.

Its space is in metres, with x to the picture's right, y up and z towards the camera.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

PARENTS = (0, 1, 1, 1)  # of the neck, the jaw and the two eyes; joint 0 is the root
FLIP = torch.tensor([1.0, -1, -1])  # between FLAME's axes and the camera's, either way


@dataclass(frozen=True, eq=False)
class Pins:
    """Points fixed to a mesh."""

    corners: Tensor  # [N, 3] vertex indices
    weights: Tensor  # [N, 3]

    def __call__(self, vertices: Tensor) -> Tensor:
        """`[..., V, C]` values at the points, `[..., N, C]`."""
        return (vertices[..., self.corners, :] * self.weights[..., None]).sum(-2)


@dataclass(frozen=True, eq=False)
class Flame:
    template: Tensor  # [V, 3]
    shape: Tensor  # [100, V, 3]
    expression: Tensor  # [50, V, 3]
    correctives: Tensor  # [36, V, 3]: for each entry of the rotations of all joints but the root
    regressor: Tensor  # [5, V]: the joints from the vertices
    weights: Tensor  # [V, 5]
    triangles: Tensor

    def vertices(self, shape: Tensor, expression: Tensor, pose: Tensor) -> Tensor:
        """Linear blend skinning. `pose` is the root's axis-angle, then the jaw's; the other joints rest."""
        rest = self.template + torch.tensordot(shape, self.shape, 1)
        rest = rest + torch.tensordot(expression, self.expression, 1)
        joints, own = self.regressor @ rest, torch.eye(3).repeat(5, 1, 1)
        own[0], own[2] = turn_about(pose[:3]), turn_about(pose[3:])
        rest = rest + torch.tensordot((own[1:] - torch.eye(3)).flatten(), self.correctives, 1)
        turns, places = [own[0]], [joints[0]]
        for joint, parent in enumerate(PARENTS, 1):
            turns.append(turns[parent] @ own[joint])
            places.append(places[parent] + turns[parent] @ (joints[joint] - joints[parent]))
        carried = (rest - joints[:, None]) @ torch.stack(turns).mT + torch.stack(places)[:, None]
        return (self.weights.T[..., None] * carried).sum(0)

    def unturned(self, shape: Tensor, expression: Tensor, jaw: Tensor) -> Tensor:
        return self.vertices(shape, expression, F.pad(jaw, (3, 0)))


def turn_about(axis_angle: Tensor) -> Tensor:
    """The rotation matrix."""
    return torch.linalg.matrix_exp(torch.linalg.cross(axis_angle[None], torch.eye(3)).T)
