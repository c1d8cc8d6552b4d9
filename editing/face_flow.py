"""The flow between two sets of landmarks: smooth everywhere, but cut along the mouth."""

from functools import cache

import torch
from torch import Tensor

from ..faces import landmarks as names
from ..faces.atlas import unseen_landmarks
from ..faces.head import Head
from ..renderers.filters import smoothstep
from ..renderers.frames import Box, Frame, uncrop
from ..renderers.outlines import curve
from ..renderers.resample import sample
from ..renderers.warp import thin_plate

CELLS_PER_SPAN = 24
TIGHT, LOOSE, FREE = 3e-4, 1e-2, 1e4


@cache
def _knots() -> tuple[Tensor, Tensor, Tensor]:
    """The landmarks that steer, their slack, and +1 on the lower lip, -1 on the upper."""
    slack, lip = torch.full((names.MESH_POINTS,), LOOSE), torch.zeros(names.MESH_POINTS)
    slack[names.LIP_POINTS + names.LIDS] = TIGHT
    slack[names.NOSE + names.BROWS[0] + names.BROWS[1]] = LOOSE / 4
    lip[names.UPPER_LIP_INNER[1:-1] + names.UPPER_LIP_OUTER[1:-1]] = -1
    lip[names.LOWER_LIP_INNER[1:-1] + names.LOWER_LIP_OUTER[1:-1]] = 1
    # Between the features, every other landmark is plenty.
    spare = [
        p for p in range(1, names.MESH_POINTS, 2) if slack[p] == LOOSE and p not in names.OVAL + names.MIDLINE
    ]
    used = torch.tensor(sorted(set(range(names.MESH_POINTS)) - set(names.LIP_POINTS[40:] + spare)))
    return used, slack[used], lip[used]


def face_flow(old: Tensor, new: Tensor, box: Box, head: Head, reach: float | None = None) -> Tensor:
    """The flow over `box` that shows the face at landmarks `old` at landmarks `new`.

    With a `reach`, the flow dies out that many eye spans beyond the face.
    """
    span = names.eye_span(new)
    frame, mouth = Frame.covering(box, span / CELLS_PER_SPAN), names.mouth_frame(new, 1)
    used, slack, lip = _knots()
    slack = slack + unseen_landmarks(new, head)[used] ** 2  # or a far cheek would tug at the nose before it
    knots, values = mouth.from_picture(new[used, :2]), old[used, :2] - new[used, :2]
    points = mouth.from_picture(frame.grid())
    inner = mouth.from_picture((new[names.UPPER_LIP_INNER, :2] + new[names.LOWER_LIP_INNER, :2]) / 2)
    gap = float((new[13] - new[14]).norm()) / span

    # Each lip has a spline of its own, which ignores what lies just across the mouth.
    depth, beyond = _against(inner, knots)
    side = torch.where(lip != 0, lip, depth.sign() * (beyond < -0.03) * (depth.abs() < 0.2 + gap / 2))
    slacks = torch.stack([slack.where(side <= 0, FREE), slack.where(side >= 0, FREE)])
    if reach is not None:
        fence, window = _fence(mouth.from_picture(new[names.OVAL, :2]), reach, points)
        knots, values = torch.cat([knots, fence]), torch.cat([values, torch.zeros_like(fence)])
        slacks = torch.cat([slacks, torch.full((2, len(fence)), TIGHT)], 1)
    upper, lower = thin_plate(knots, values, slacks, points) * (1 if reach is None else window)

    depth, beyond = _against(inner, points)
    near = smoothstep(beyond, 0.15, 0.05) * smoothstep(depth.abs() - gap / 2, 0.2, 0.1)
    coarse = torch.lerp(upper, lower, smoothstep(depth, -0.1, 0.1) * (1 - near))
    flow = uncrop(coarse, frame, box, padding="border")
    cut = Box.around(new[names.LIP_POINTS, :2] - torch.tensor([box.left, box.top]), flow, 0.25 * span)
    grid = cut.grid() + torch.tensor([box.left, box.top])
    depth, beyond = _against(inner, mouth.from_picture(grid))
    width = 0.5 / span + 0.8 * (beyond + 0.01).clamp(min=0)
    jump = sample((lower - upper) * near, frame.from_picture(grid))
    cut.of(flow).add_(jump * smoothstep(depth, -width, width))
    return flow


def _against(line: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """How far points lie below the line between the lips, and how far beyond its ends."""
    x, y = points.unbind(-1)
    return y - curve(line, x), torch.maximum(line[0, 0] - x, x - line[-1, 0])


def _fence(oval: Tensor, reach: float, points: Tensor) -> tuple[Tensor, Tensor]:
    """Knots on an ellipse round the face, and a window over `points` that closes there."""
    low, high = oval.aminmax(dim=0)
    centre, radii = (low + high) / 2, (high - low) / 2 + reach
    turn = torch.arange(24) * (torch.pi / 12)
    fence = centre + radii * torch.stack([turn.cos(), turn.sin()], 1)
    return fence, smoothstep(((points - centre) / radii).norm(dim=-1), 1.0, 0.88)
