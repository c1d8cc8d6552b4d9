"""The edited head as a textured mesh, for other 3D programs."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..renderers.filters import blur, fill, smoothstep
from ..renderers.frames import crop
from ..renderers.rasteriser import rasterise, vertex_normals
from ..renderers.resample import sample
from .landmarks import face_frame
from .portrait import Subject
from .surface import NECK

SIZE = 1024  # of the texture
METRES = 0.09  # to the eye span: a typical adult's
REACH = math.radians(115)  # the texture goes so far round; the back of the head repeats its edge
TOP = -1.4


@dataclass(frozen=True, eq=False)
class Bust:
    """In glTF's terms: metres, y up, facing +z, with (0, 0) at the texture's top left."""

    vertices: Tensor  # [N, 3]: three for each triangle, as the texture has a seam
    places: Tensor  # [N, 2]
    texture: Tensor  # [3, SIZE, SIZE]

    @property
    def triangles(self) -> Tensor:
        return torch.arange(len(self.vertices)).view(-1, 3)


def bust(picture: Tensor, subject: Subject) -> Bust:
    """With its edited shape and expression, seen from the front, in the photo's own light."""
    head, edited = subject.head, subject.edited
    triangles = head.triangles[(head.mesh.mean[head.triangles, 1] < NECK).any(1)]
    x, y, z = head.mesh.mean[triangles].unbind(-1)
    angles = torch.atan2(x, -z)
    angles = torch.where(angles.abs() > REACH, REACH * x.sum(1, keepdim=True).sign(), angles)
    places = torch.stack([0.5 + 0.499 * angles / REACH, ((y - TOP) / (NECK - TOP)).clamp(0, 1)], -1)
    points = head.mesh(edited.shape, edited.expression)[triangles]
    points[..., 1].clamp_(max=NECK)  # cut level
    points *= METRES * torch.tensor([1, -1, -1])
    unrolled = torch.cat([SIZE * places, -SIZE * torch.hypot(x, z)[..., None]], -1)
    return Bust(points.flatten(0, 1), places.flatten(0, 1), _texture(picture, subject, triangles, unrolled))


def _texture(picture: Tensor, subject: Subject, triangles: Tensor, unrolled: Tensor) -> Tensor:
    """What the photo does not show comes from the other side, or else from its neighbours."""
    frame = face_frame(subject.face.landmarks, 4, 2 * SIZE)
    seen = subject.fitted.vertices(subject.head)
    facing = -vertex_normals(seen, subject.head.triangles)[:, 2:]
    values = torch.cat([frame.from_picture(seen[:, :2]), facing], 1)[triangles].flatten(0, 1)
    corners = torch.arange(len(values)).view(-1, 3)
    fragments = rasterise(unrolled.flatten(0, 1)[None], corners, (SIZE, SIZE))
    layers = fragments.interpolate(values[None], corners)[0]
    view = torch.cat(
        [crop(picture[:3], frame, "bicubic"), subject.parts.mask(frame, "skin", "hair", "glasses")]
    )
    colour, person = sample(view, layers[:2].permute(1, 2, 0)).split([3, 1])
    own = fragments.mask[0] * smoothstep(layers[2:], 0.1, 0.35) * smoothstep(person, 0.5, 0.9)
    borrowed = (1 - own) * own.flip(-1)
    both = (own * colour + borrowed * colour.flip(-1)) / (own + borrowed).clamp(min=1e-4)
    whole, edge = fill(both, own + borrowed), smoothstep(torch.linspace(-1, 1, SIZE).abs(), 0.85, 0.99)
    return whole.lerp(blur((whole + whole.flip(-1)) / 2, SIZE / 8), edge).clamp(0, 1)
