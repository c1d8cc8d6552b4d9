"""Fitting the head to tracked landmarks, by Gauss-Newton with non-negative expressions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import scipy.optimize
import torch
from torch import Tensor

from ..renderers.shading import even_light
from .flame import turn_about
from .head import COMPONENTS, TRAITS, UNITS, Head, HeadParams, angles_of, rotation, units
from .landmarks import EYE_POINTS, EYES, LIP_POINTS, MESH_POINTS, OVAL
from .tracker import Track

NOISE = 0.06  # in eye spans; well above one landmark's error, since neighbours err together
DEPTH_TRUST = 0.3
EYEBALL_RADIUS = 0.135
RESTING_IRIS = -0.025  # height of the iris against the eye's corners, looking ahead
# How freely each unit is fitted. The rest are invisible to the tracker, or mimic a change of shape.
SPREAD = 2 * units(
    **dict.fromkeys(("jawOpen", "mouthSmile", "eyeBlink", "mouthUpperUp", "mouthLowerDown"), 0.7),
    **dict.fromkeys(("mouthPucker", "mouthFunnel", "mouthStretch", "mouthLeft", "mouthRight"), 0.15),
    **dict.fromkeys(("browDown", "browInnerUp", "browOuterUp", "eyeWide", "eyeSquint"), 0.2),
    **dict.fromkeys(("mouthFrown", "mouthPress", "jawLeft", "jawRight", "cheekSquint", "noseSneer"), 0.08),
)


def similarity(source: Tensor, target: Tensor) -> tuple[float, Tensor, Tensor]:
    """Scale, rotation and shift that best take `source` to `target` (Umeyama, 1991)."""
    a, b = source - source.mean(0), target - target.mean(0)
    u, spread, vt = torch.linalg.svd(b.T @ a)
    signs = torch.ones_like(spread)
    signs[-1] = torch.det(u @ vt).sign()
    turn, scale = u * signs @ vt, float(spread @ signs / a.square().sum())
    return scale, turn, target.mean(0) - scale * turn @ source.mean(0)


def rigid_motions(points: Tensor) -> Tensor:
    """`[7, N, 3]`: how points move under small shifts along each axis, turns about each, and growth."""
    axes = torch.eye(3)[:, None].expand(3, *points.shape)
    return torch.cat([axes, torch.linalg.cross(axes, points[None]), points[None]])


def stepped(scale: float, turn: Tensor, shift: Tensor, step: Tensor) -> tuple[float, Tensor, Tensor]:
    """A similarity after a `step` whose first 7 values weigh `rigid_motions`."""
    return scale * (1 + float(step[6])), turn_about(step[3:6]) @ turn, shift + scale * step[:3]


def normal_equations(jacobian: Tensor) -> Tensor:
    """The matrix of least squares with a unit prior on all but the camera's 7 rows, in float64."""
    prior = torch.ones(len(jacobian))
    prior[:7] = 1e-3
    return (jacobian @ jacobian.T + prior.diag()).double()


@cache
def landmark_trust() -> Tensor:
    """`[468, 3]` weights: lids and lips are tracked best, and depth worst."""
    trust = torch.full((MESH_POINTS,), 0.7)
    trust[OVAL] = 1.0
    trust[LIP_POINTS[:40] + EYE_POINTS[0][:16] + EYE_POINTS[1][:16]] = 2.0
    return torch.stack([trust, trust, torch.full_like(trust, DEPTH_TRUST)], 1) / NOISE


def fit_head(
    landmarks: Tensor,
    head: Head,
    guide: Tensor | None = None,
    known: Tensor | float = 1.0,
    shape: Tensor | None = None,
) -> HeadParams:
    """Shape, expression, gaze and camera for `[478, 3]` landmarks, evenly lit and without creases.

    A `[468, 3]` `guide` is fitted in their place, where it is `known`. The residual still leads to them.
    A given `shape` is kept.
    """
    model, active, trust = head.landmarks, SPREAD > 0, (known * landmark_trust()).T.contiguous()
    seen = landmarks[:MESH_POINTS] if guide is None else guide
    free, shape = (COMPONENTS, torch.zeros(len(model.shape))) if shape is None else (0, shape)
    shapes = model.shape[len(TRAITS) :][:free]
    basis = torch.cat([shapes, model.expression[active] * SPREAD[active, None, None]])
    planes = basis.permute(2, 0, 1).flatten(1)
    points = mean = model(shape, units())
    scale, turn, shift = similarity(mean, seen)
    for _ in range(3):
        # Each axis is a plane of its own: on interleaved triples this would take twice as long.
        motion = torch.cat(
            [rigid_motions(points @ turn.T).mT, (turn @ planes).view(3, -1, MESH_POINTS).transpose(0, 1)]
        )
        wanted = (seen - shift) / scale - mean @ turn.T
        step = _solve(motion.mul_(trust).flatten(1), (wanted.T * trust).flatten(), free=7 + free)
        weights, (scale, turn, shift) = step[7:], stepped(scale, turn, shift, step)
        points = mean + torch.tensordot(weights, basis, 1)

    shape = torch.cat([shape[: len(shape) - free], weights[:free]])
    expression = torch.zeros(len(UNITS)).masked_scatter(active, weights[free:] * SPREAD[active])
    angles = angles_of(turn)
    local = (landmarks - shift) / scale @ rotation(angles)
    residual = local[:MESH_POINTS] - points
    smooth = torch.zeros_like(head.folds)
    return HeadParams(
        shape, expression, _gaze(local), angles, shift[:2], scale, even_light(), residual, smooth
    )


@lru_cache(maxsize=32)
def usual_head(track: Track, head: Head) -> HeadParams:
    """One shape for a person's whole clip, with their mean pose, expression and residual."""
    shape = mean_head([fit_head(landmarks, head) for landmarks in track.samples]).shape
    return mean_head([fit_head(landmarks, head, shape=shape) for landmarks in track.samples])


def mean_head(heads: Sequence[HeadParams]) -> HeadParams:
    names = ("shape", "expression", "gaze", "residual")
    means: dict[str, Any] = {
        name: torch.stack([getattr(each, name) for each in heads]).mean(0) for name in names
    }
    angles = torch.stack([each.angles for each in heads])
    return replace(heads[0], **means, angles=torch.atan2(angles.sin().sum(0), angles.cos().sum(0)))


def as_shape(motion: Tensor, head: Head) -> Tensor:
    """The part of a `[468, 3]` motion in the plane that a change of build explains, and no expression."""
    model = head.landmarks
    basis = torch.cat([model.shape[len(TRAITS) :], model.expression * SPREAD[:, None, None]])
    jacobian = (basis * landmark_trust())[..., :2].flatten(1)
    wanted = jacobian @ (motion * landmark_trust())[:, :2].flatten()
    weights = torch.linalg.solve(jacobian @ jacobian.T + torch.eye(len(basis)), wanted)[:COMPONENTS]
    return torch.tensordot(weights, basis[:COMPONENTS], 1) * torch.tensor([1, 1, 0])


def _solve(jacobian: Tensor, wanted: Tensor, free: int) -> Tensor:
    """Least squares in which the rows from `free` on stay positive."""
    lower = torch.linalg.cholesky(normal_equations(jacobian))
    goal = torch.linalg.solve_triangular(lower, (jacobian @ wanted).double()[:, None], upper=False)[:, 0]
    # In triangular form the bounded rows stand alone, and the free ones follow by substitution.
    upper = lower.T
    bounded = torch.from_numpy(scipy.optimize.nnls(upper[free:, free:].numpy(), goal[free:].numpy())[0])
    rest = (goal[:free] - upper[:free, free:] @ bounded)[:, None]
    unbounded = torch.linalg.solve_triangular(upper[:free, :free], rest, upper=True)[:, 0]
    return torch.cat([unbounded, bounded]).float()


def _gaze(local: Tensor) -> Tensor:
    offsets = [local[eye.iris[0]] - local[[eye.upper[0], eye.upper[-1]]].mean(0) for eye in EYES]
    x, y, _ = torch.stack(offsets).mean(0)
    return (torch.stack([x, RESTING_IRIS - y]) / EYEBALL_RADIUS).clamp(-0.9, 0.9).asin()
