"""The morphable head and the parameters that pose it.

Head space: x to the picture's right, y down, z away from the camera, in eye spans, with the origin
between the ears. The camera is weak-perspective.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..renderers.filters import smoothstep


def _sided(*names: str) -> list[str]:
    return [name + side for name in names for side in ("Left", "Right")]


# ARKit's units. Their left and right are the person's own.
UNITS = tuple(
    sorted(
        [
            *_sided("browDown", "browOuterUp", "cheekSquint", "noseSneer", "jaw", "mouth"),
            *_sided("eyeBlink", "eyeSquint", "eyeWide", "eyeLookDown", "eyeLookIn", "eyeLookOut"),
            *_sided("eyeLookUp", "mouthDimple", "mouthFrown", "mouthLowerDown", "mouthPress", "mouthSmile"),
            *_sided("mouthStretch", "mouthUpperUp"),
            *("browInnerUp", "cheekPuff", "jawForward", "jawOpen", "tongueOut", "mouthClose", "mouthFunnel"),
            *("mouthPucker", "mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
        ]
    )
)
# A shape vector is these named traits, which only edits set, then the principal components that are fitted.
TRAITS = ("face_width", "jaw", "chin", "cheeks", "nose", "eyes", "lips")
COMPONENTS = 80
PARTING = 0.15  # the gap between the lips, in eye spans, with mouthUpperUp and mouthLowerDown at 1


def units(**weights: float) -> Tensor:
    """An expression vector. A name without its side sets both sides."""
    vector = torch.zeros(len(UNITS))
    for name, weight in weights.items():
        for unit in [name] if name in UNITS else _sided(name):
            vector[UNITS.index(unit)] += weight
    return vector


def smile_of(expression: Tensor) -> float:
    """0 at rest, about 1 for a broad smile."""
    return float(expression @ units(mouthSmile=0.5))


@dataclass(frozen=True, eq=False)
class Morphable:
    """Points that move linearly with shape and expression."""

    mean: Tensor  # [N, 3]
    shape: Tensor  # [S, N, 3]
    expression: Tensor  # [E, N, 3]

    def __call__(self, shape: Tensor, expression: Tensor) -> Tensor:
        return (
            self.mean
            + torch.tensordot(shape, self.shape, 1)
            + torch.tensordot(expression, self.expression, 1)
        )


@dataclass(frozen=True, eq=False)
class Head:
    mesh: Morphable
    triangles: Tensor
    landmarks: Morphable  # the tracker's 468 points on the mesh
    folds: Tensor  # [1, H, W] on the atlas: what a broad smile adds to the skin's log brightness

    def above_jaw(self) -> Tensor:
        """For each vertex, 1 on the head and 0 on the neck."""
        _, y, z = self.mesh.mean.T
        return smoothstep(y - 0.55 + 0.85 * z.clamp(max=0), 0.1, -0.1)

    def twins(self) -> Tensor:
        """For each landmark, its mirror image's index."""
        points = self.landmarks.mean + torch.tensordot(units(mouthLowerDown=1), self.landmarks.expression, 1)
        return torch.cdist(points, points * torch.tensor([-1, 1, 1])).argmin(1)


@dataclass(frozen=True, eq=False)
class HeadParams:
    """Everything that is estimated of one face, and can be edited."""

    shape: Tensor  # [len(TRAITS) + COMPONENTS]
    expression: Tensor  # [52], in the order of UNITS
    gaze: Tensor  # [2] radians against the head: rightwards, upwards
    angles: Tensor  # [3] radians: yaw, pitch, roll
    position: Tensor  # [2] the head's origin in the picture
    scale: float  # pixels per eye span
    light: Tensor  # [9, 3], see renderers.shading
    residual: Tensor  # [468, 3] in head space: what the model leaves of the tracked landmarks
    creases: Tensor  # [1, H, W] on the atlas: what the head's folds leave of the cheeks' shading
    own_light: float = 1.0  # the share of `light` that is still the photo's, with its shadows and shine

    def project(self, points: Tensor) -> Tensor:
        """Head-space points as picture pixels, with depth."""
        return self.scale * points @ rotation(self.angles).T + torch.cat([self.position, torch.zeros(1)])

    def vertices(self, head: Head) -> Tensor:
        return self.project(head.mesh(self.shape, self.expression))

    def landmarks(self, head: Head) -> Tensor:
        return self.project(head.landmarks(self.shape, self.expression) + self.residual)


def rotation(angles: Tensor) -> Tensor:
    """Positive yaw turns the nose rightwards, pitch lifts it, and roll tilts the head clockwise."""
    (cy, cp, cr), (sy, sp, sr) = angles.cos().tolist(), angles.sin().tolist()
    yaw = torch.tensor([[cy, 0, -sy], [0, 1, 0], [sy, 0, cy]])
    pitch = torch.tensor([[1, 0, 0], [0, cp, sp], [0, -sp, cp]])
    roll = torch.tensor([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])
    return roll @ yaw @ pitch


def turn_between(old: HeadParams, new: HeadParams) -> Tensor:
    """The rotation, in the camera's axes, from one pose to the other."""
    return rotation(new.angles) @ rotation(old.angles).T


def angles_of(matrix: Tensor) -> Tensor:
    """The inverse of `rotation`, for yaw within a quarter turn."""
    (xx, _, _), (yx, _, _), (zx, zy, zz) = matrix.tolist()
    return torch.tensor([math.atan2(zx, math.hypot(xx, yx)), math.atan2(-zy, zz), math.atan2(yx, xx)])
