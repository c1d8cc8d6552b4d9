"""How a smile shades the skin, regressed from tracked photographs."""

import torch
from calibrate import smile_and_gap
from optical_flow import optical_flow
from torch import Tensor

from facewright.faces.atlas import ATLAS, SPAN, layout, to_atlas
from facewright.faces.head import Head
from facewright.faces.regions import region
from facewright.renderers.colour import luminance
from facewright.renderers.filters import blur, blur_within, grow, smoothstep
from facewright.renderers.frames import pixel_grid
from facewright.renderers.resample import sample

GRID = pixel_grid(ATLAS.height, ATLAS.width)


def learn_folds(head: Head, pictures: list[Tensor], tracked: Tensor) -> Tensor:
    """`[1, H, W]` on the atlas: the change in log brightness from rest to a broad smile."""
    points = layout(head)[0]
    skin = grow(region(points, ATLAS, "face"), -0.05 * SPAN)
    skin = skin * (1 - grow(region(points, ATLAS, "eyes", "brows", "mouth"), 0.012 * SPAN))
    faces = [luminance(to_atlas(p, t, head)).clamp(min=0) for p, t in zip(pictures, tracked, strict=True)]
    detail = torch.stack(
        [(face + 0.04).log() - blur_within((face + 0.04).log(), skin, 0.1 * SPAN) for face in faces]
    )
    detail, features = detail.clamp(-0.6, 0.6), smile_and_gap(tracked, head)[1][:, :2]
    fit = _regress(features, detail)
    for _ in range(3):  # creases lie a little differently on everyone, and would average to a smudge
        expected = torch.tensordot(features, fit, 1)
        flows = torch.stack([_flow(goal, face) for goal, face in zip(expected, detail, strict=True)])
        aligned = [
            sample(face, GRID + flow) for face, flow in zip(detail, flows - flows.mean(0), strict=True)
        ]
        fit = _regress(features, torch.stack(aligned))
    # Eyes, nose and outline regress to the tracker's errors, not to shading.
    cheeks = grow(region(points, ATLAS, "face"), -0.16 * SPAN) * (
        1 - grow(region(points, ATLAS, "eyes"), 0.07 * SPAN)
    )
    x, y = ATLAS.to_picture(GRID).unbind(-1)
    beside = smoothstep(x.abs() - 0.1 - 0.3 * y.clamp(0, 0.5), 0.02, 0.09) * smoothstep(y, -0.3, -0.2)
    return fit[1] * skin * cheeks * beside * smoothstep(y, 0.95, 0.7)


def _regress(features: Tensor, detail: Tensor) -> Tensor:
    fit = torch.tensordot(torch.linalg.pinv(features), detail, 1)
    return (fit + fit.flip(-1)) / 2


def _flow(goal: Tensor, face: Tensor) -> Tensor:
    flow = optical_flow(0.5 + 0.8 * goal, 0.5 + 0.8 * face, 0)
    return blur(flow, 0.03 * SPAN).permute(1, 2, 0)
