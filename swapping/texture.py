"""Laying one face's skin on another, in the other's pose, expression and light."""

import torch
from torch import Tensor

from ..editing.canvas import Canvas
from ..editing.face_flow import face_flow
from ..faces import landmarks as names
from ..faces.portrait import Subject
from ..faces.regions import plain_skin, region, whole_face
from ..renderers.colour import expose, luminance
from ..renderers.filters import blur, blur_within, grow, mean_within, resize, smoothstep
from ..renderers.frames import Box, Frame, crop, sample, uncrop
from ..renderers.guided import guided
from ..renderers.poisson import membrane
from ..renderers.warp import squeeze
from .tone import colourful, recolour, skin_colour

CELLS_PER_SPAN = 56


def wear_texture(canvas: Canvas, subject: Subject, source: Tensor, donor: Subject, amount: float) -> None:
    recolour(canvas, subject, source, donor, amount)
    landmarks = subject.face.landmarks
    span = names.eye_span(landmarks)
    box = Box.around(landmarks[:, :2], canvas.picture, 0.3 * span)
    target = box.of(canvas.colour)
    fine = Frame.covering(box, 1)
    coarse = Frame.covering(box, max(span / CELLS_PER_SPAN, 1))
    cells = span / coarse.step

    skin, usable = _project(source, donor, landmarks, box).split([3, 1])
    small = lambda layer: crop(layer, Frame((layer.shape[-1] / 2, layer.shape[-2] / 2), coarse.step, 0.0, coarse.width, coarse.height))
    large = lambda layer: uncrop(layer, coarse, box, padding="border")
    usable = small(usable)
    bare = subject.parts.mask(coarse, "skin")
    face = whole_face(landmarks, coarse, 0.22)
    area = smoothstep(blur(face * smoothstep(usable, 0.5, 0.9), 0.05 * cells), 0.55, 0.98) * usable
    plain = face * usable * grow(bare, -0.02 * cells) * (1 - grow(region(landmarks, coarse, "eyes", "brows", "mouth"), 0.035 * cells))
    twins = subject.head.twins()
    points = torch.cat([coarse.from_picture(landmarks[:468, :2]), landmarks[:468, 2:] / coarse.step], 1)
    whole = Box(0, 0, coarse.width, coarse.height)
    mirror = whole.grid() + face_flow(points[twins], points, whole).permute(1, 2, 0)
    gain = _relit(small(skin), small(target), plain, area, mirror, cells)
    skin = expose(skin, large(gain))
    if colourful(skin_colour(canvas.colour, subject)) < 0.5:
        skin = luminance(skin).expand(3, -1, -1)
    kept = smoothstep(blur(region(landmarks, fine, "eyes", "mouth_inside"), 0.01 * span), 0.1, 0.6)
    bare = smoothstep(guided(bare, target, 0.025 * cells), 0.3, 0.8) if False else large(smoothstep(bare, 0.3, 0.9))
    target.lerp_(skin, amount * large(area) * bare * (1 - kept))


def _project(source: Tensor, donor: Subject, landmarks: Tensor, box: Box) -> Tensor:
    """The source's face at `landmarks`, with a fourth channel for where it is bare skin."""
    span = min(names.eye_span(landmarks), names.eye_span(donor.face.landmarks))
    frame = Frame.covering(Box.around(donor.face.landmarks[:, :2], source, 0.4 * donor.fitted.scale), names.eye_span(donor.face.landmarks) / span)
    coarse = frame.resized(128)
    bare = grow(donor.parts.mask(coarse, "skin"), -0.02 * donor.fitted.scale / coarse.step) * whole_face(donor.face.landmarks, coarse, 0.3)
    layers = torch.cat([crop(source, frame, "bicubic"), resize(bare, (frame.height, frame.width))])
    old = frame.from_picture(donor.face.landmarks[:468, :2])
    flow = face_flow(torch.cat([old, landmarks[:468, 2:]], 1), landmarks[:468], box)
    return sample(layers, box.grid() + flow.permute(1, 2, 0), "bicubic", "zeros").clamp_(0, 1)


def _relit(skin: Tensor, target: Tensor, plain: Tensor, area: Tensor, mirror: Tensor, cells: float) -> Tensor:
    """The gain that puts `skin` in the target's light.

    Faces are nearly symmetric and light seldom is, so all that differs between left and right comes from the
    target, as does broad shading. A Poisson membrane then removes the step at the rim.
    """
    ratio = blur_within((target + 0.03).log() - (skin + 0.03).log(), plain, 0.035 * cells)
    even = (ratio + sample(ratio, mirror)) / 2
    light = ratio - even + blur_within(even, plain, 0.22 * cells)
    return (light + membrane(ratio - light, area > 0.6)).exp()
