"""What the fitted head says of a face, for small networks to learn: frontal maps, landmarks and light."""

from dataclasses import replace

import torch
from torch import Tensor

from ..editing.snapshots import ALBEDO, draw_head
from ..editing.tone import skin_colour
from ..faces.atlas import ATLAS, layout, to_atlas
from ..faces.head import rotation
from ..faces.landmarks import OVAL, SIXTY_EIGHT, ffhq_frame
from ..faces.portrait import Subject
from ..faces.surface import surface
from ..renderers.colour import GAMMA, to_linear
from ..renderers.filters import resize
from ..renderers.frames import Frame, crop
from ..renderers.outlines import polygon
from ..renderers.shading import rolled

FRONT = Frame((0.0, 0.15), 2.3 / 128, 0.0, 128, 128)  # on head space
RELIEF, BEHIND = 0.55, 0.7  # behind the nose: the deepest skin, and all else
STEEPNESS = 3.0  # the depth map's contrast


def depth_map(subject: Subject, size: int) -> Tensor:
    """`[1, S, S]` in -1..1, as Unsup3D draws it: the edited shape at rest, from the front."""
    head = subject.edited
    rest = {name: 0 * getattr(head, name) for name in ("expression", "angles", "position")}
    seen = surface(subject.head, replace(head, scale=1.0, **rest), FRONT)
    depth = (seen.depth - subject.head.mesh.mean[:, 2].min()).clamp(max=RELIEF)
    depth = resize(depth.where(seen.skull > 0.5, BEHIND), (size, size))
    return (STEEPNESS * (depth.mean() - depth)).tanh()


def albedo_map(picture: Tensor, subject: Subject, size: int) -> Tensor:
    """`[3, S, S]` in -1..1: the skin on the mean face, without its light, the same on both sides."""
    frame = ffhq_frame(subject.face.landmarks, ATLAS.width)
    shading = draw_head(subject, frame)[3:6] / ALBEDO ** (1 / GAMMA)
    unlit = crop(picture[:3], frame) / shading.where(shading > 0, 1).clamp(min=0.5)
    skin = to_atlas(unlit, frame.from_picture(subject.face.landmarks[:, :2]), subject.head)
    # The side that is turned to the camera counts for more.
    own = 0.5 - 0.5 * (3 * subject.fitted.angles[0]).tanh() * (8 * ATLAS.lines()[0]).tanh()
    face = polygon(ATLAS, layout(subject.head)[0][OVAL] * 0.97)
    return resize(face * (2 * skin.flip(-1).lerp(skin, own).clamp(0, 1) - 1), (size, size))


def reading(picture: Tensor, subject: Subject, frame: Frame) -> Tensor:
    """The values of `networks.regressor.PARTS` for the edited head, with the frame's side as the unit."""
    head, model = subject.edited, subject.head.landmarks
    plain = model(0 * head.shape, head.expression)
    shaping = model(head.shape, head.expression) + head.residual - plain
    marks = frame.from_picture(head.project(plain)[:, :2]) / frame.width - 0.5
    upright = rotation(head.angles - torch.tensor([0, 0, frame.angle]))
    camera = head.scale / (frame.step * frame.width) * upright[:2].T
    albedo = to_linear(skin_colour(picture[:3], subject))
    parts = marks[SIXTY_EIGHT], shaping[SIXTY_EIGHT], camera, albedo, rolled(head.light, -frame.angle)
    return torch.cat([part.flatten() for part in parts])
