"""Render Snapshots: DisControlFace's pictures of the edited head (section 4.2), aligned to the photo."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..core.controls import Controls, choice
from ..core.host import Host
from ..faces.conversion import edited_flame
from ..faces.flame_surface import flame_surface
from ..faces.head import rotation
from ..faces.portrait import Portrait, Subject
from ..faces.surface import Rasteriser, surface
from ..renderers import pytorch3d_backend, rasteriser
from ..renderers.colour import to_srgb
from ..renderers.frames import Box, Frame, uncrop
from ..renderers.shading import shade

ALBEDO = 0.35
MAX_SIDE = 1024  # larger heads are drawn at this size and enlarged; the mesh has no finer detail
BACK_ENDS = {"built-in": rasteriser.rasterise, "pytorch3d": pytorch3d_backend.rasterise}


@dataclass(frozen=True)
class Rendering(Controls):
    rasteriser: str = choice(tuple(BACK_ENDS), "Both draw the same picture. pytorch3d must be installed.")


@dataclass(frozen=True, eq=False)
class Snapshots:
    """Each has the photo's size, and is 0 off the heads."""

    normals: Tensor  # [3, H, W]: (n + 1) / 2, with x right, y up and z towards the camera
    shading: Tensor  # [3, H, W]: a grey head in the edited light
    depth: Tensor  # [3, H, W]: grey, with nearer brighter
    mask: Tensor  # [1, H, W]


def place_heads(subjects: Iterable[Subject], host: Host) -> None:
    """Drawing FLAME runs its estimator's detail decoder."""
    for network in {subject.flame.estimator.network for subject in subjects if subject.flame}:
        host.place(network)


def draw_head(subject: Subject, frame: Frame, back_end: Rasteriser = rasteriser.rasterise) -> Tensor:
    """`[8, H, W]`: the edited head's normals (in the frame's axes), shading, depth and mask."""
    if subject.flame is None:
        seen = surface(subject.head, subject.edited, frame, back_end)
    else:
        flame = edited_flame(subject, subject.flame)
        seen = flame_surface(flame, subject.head, subject.edited.scale, frame, back_end)
    upright = torch.tensordot(rotation(torch.tensor([0, 0, -frame.angle])), seen.normals, 1)
    normals = (upright * torch.tensor([1, -1, -1])[:, None, None] + 1) / 2
    shading = to_srgb(ALBEDO * shade(seen.normals, subject.edited.light))
    return torch.cat([normals, shading, 0.45 - 0.4 * seen.depth, seen.mask]).clamp(0, 1) * seen.mask


def _vertices(subject: Subject) -> Tensor:
    if subject.flame is None:
        return subject.edited.vertices(subject.head)
    return edited_flame(subject, subject.flame).vertices()


def render_snapshots(portrait: Portrait, asked: Rendering) -> Snapshots:
    sheet = torch.zeros(8, *portrait.picture.shape[-2:])
    for subject in sorted(portrait.subjects, key=lambda subject: subject.edited.scale):  # far to near
        box = Box.around(_vertices(subject)[:, :2], sheet, 1)
        frame = Frame.covering(box, max(max(box.size) / MAX_SIDE, 1))
        layers = draw_head(subject, frame, BACK_ENDS[asked.rasteriser])
        if frame.step > 1:
            layers = uncrop(layers, frame, box, padding="border")
        box.of(sheet).mul_(1 - layers[-1:]).add_(layers)
    normals, shading, depth, mask = sheet.split([3, 3, 1, 1])
    return Snapshots(normals, shading, depth.expand(3, -1, -1), mask)
