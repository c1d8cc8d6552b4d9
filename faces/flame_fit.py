"""Fitting FLAME to landmarks, by Gauss-Newton with a unit prior on how far each code moves."""

from dataclasses import replace

import torch
from torch import Tensor

from .deca import FlameHead
from .fit import normal_equations, rigid_motions, stepped
from .flame import Pins

JAW_SPREAD = torch.tensor([0.2, 0.04, 0.04])  # radians; a jaw mostly opens
NUDGE = 0.1  # of that spread, for a finite difference


def fit_flame(
    start: FlameHead, pins: Pins, goal: Tensor, trust: Tensor, free: tuple[str, ...], rigid: bool = False
) -> FlameHead:
    """Move the `free` codes, and the camera if `rigid`, until the pins reach `goal` in the picture.

    `trust` is `[N, 3]`: one over the error expected of each coordinate, in pixels.
    """
    flame, head = start.estimator.flame, start
    linear = {name: pins(getattr(flame, name)) for name in free if name != "jaw"}
    sizes = [len(getattr(start, name)) for name in free]
    weights = torch.zeros(sum(sizes))
    for _ in range(3):
        points = pins(head.mesh())
        bases = [_jaw_motions(head, pins, points) if name == "jaw" else linear[name] for name in free]
        basis = torch.cat(bases) @ head.turn.T
        motion = torch.cat([rigid * rigid_motions(points @ head.turn.T), basis])
        wanted = (goal - head.project(points)) / head.scale + torch.tensordot(weights, basis, 1)
        jacobian = (motion * trust * head.scale).flatten(1)
        pull = jacobian @ (wanted * trust * head.scale).flatten()
        step = torch.linalg.solve(normal_equations(jacobian), pull.double()).float()
        scale, turn, shift = stepped(head.scale, head.turn, head.shift, step)
        weights = step[7:]
        codes = {
            name: getattr(start, name) + change * (JAW_SPREAD if name == "jaw" else 1)
            for name, change in zip(free, weights.split(sizes), strict=True)
        }
        head = replace(head, scale=scale, turn=turn, shift=shift, **codes)
    return head


def _jaw_motions(head: FlameHead, pins: Pins, points: Tensor) -> Tensor:
    """`[3, N, 3]`: how the pinned `points` move as the jaw turns about each axis."""
    nudged = [replace(head, jaw=head.jaw + nudge).mesh() for nudge in NUDGE * JAW_SPREAD.diag()]
    return (pins(torch.stack(nudged)) - points) / NUDGE
