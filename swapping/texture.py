"""Laying one face's skin on another, in the other's pose, expression and light."""

import torch
from torch import Tensor

from ..editing.canvas import Canvas
from ..editing.face_flow import face_flow
from ..faces import landmarks as names
from ..faces.lips import into_flesh
from ..faces.portrait import Subject
from ..faces.regions import region, whole_face
from ..renderers.colour import luminance
from ..renderers.filters import blur, blur_within, grow, mean_within, resize, smoothstep
from ..renderers.frames import Box, Frame, sample
from ..renderers.guided import guided
from ..renderers.poisson import membrane
from .projection import project
from .tone import colourful, met, recolour_irises, recolour_skin, skin_colour

CELLS_PER_SPAN = 56


def wear_texture(canvas: Canvas, subject: Subject, source: Tensor, donor: Subject, amount: float) -> None:
    landmarks, span = subject.face.landmarks, subject.fitted.scale
    own, theirs = skin_colour(canvas.colour, subject), skin_colour(source, donor)
    goal, in_colour = met(own, theirs, amount), colourful(own) * colourful(theirs)
    recolour_skin(canvas, subject, own, goal)
    recolour_irises(canvas, subject, source, donor, amount * in_colour)

    box = Box.around(landmarks[:, :2], canvas.picture, 0.3 * span)
    fine = Frame.covering(box, 1)
    frame = fine.resized(min(round(fine.width * CELLS_PER_SPAN / span), fine.width))
    cells, size, target = span / frame.step, (frame.height, frame.width), box.of(canvas.colour)
    skin, usable = project(source, donor, theirs, goal, subject, box).split([3, 1])
    if in_colour < 1:  # one photo is black and white, so colour can only be the target's
        skin = torch.lerp(luminance(skin) * (target + 0.01) / (luminance(target) + 0.01), skin, in_colour)

    usable, bare = resize(usable, size), subject.parts.mask(frame, "skin")
    area = _area(subject, frame, usable)
    features = grow(region(landmarks, frame, "eyes", "brows", "mouth"), 0.03 * cells)
    plain = whole_face(landmarks, frame) * usable * grow(bare, -0.02 * cells) * (1 - features)
    skin = _contrasted(skin, target, plain, features, cells)
    gain = _relit(resize(skin, size), resize(target, size), goal, plain, area, _mirror(subject, frame), cells)
    skin = _grained(skin * resize(gain, box.size), target, resize(plain, box.size), span)
    kept = smoothstep(blur(region(into_flesh(landmarks, 0.008), fine, "eyes", "mouth_inside"), 0.006 * span), 0.1, 0.7)
    bare = smoothstep(guided(bare, target, 1.0), 0.35, 0.85)
    target.lerp_(skin.clamp_(0, 1), amount * resize(area, box.size) * bare * (1 - kept))


def _area(subject: Subject, frame: Frame, usable: Tensor) -> Tensor:
    """Where the source's skin goes: close to the jaw's edge, and fading slowly up the forehead."""
    landmarks, cells = subject.face.landmarks, subject.fitted.scale / frame.step
    face = whole_face(landmarks, frame, 0.2)
    glasses = 1 - grow(grow(usable, 0.04 * cells), -0.04 * cells)  # not holes as thin as a spectacle frame
    solid = face * (1 - glasses)
    chin, top = landmarks[[names.CHIN, names.FOREHEAD], :2]
    height = (frame.grid() - chin) @ (top - chin) / (top - chin).square().sum()
    edge = torch.lerp(blur(solid, 0.03 * cells), blur(solid, 0.08 * cells), smoothstep(height, 0.72, 0.9))
    return smoothstep(edge, 0.55, 0.98) * usable


def _mirror(subject: Subject, frame: Frame) -> Tensor:
    """For each of the frame's pixels, the matching place on the other side of the face."""
    landmarks = subject.face.landmarks[: names.MESH_POINTS]
    points = torch.cat([frame.from_picture(landmarks[:, :2]), landmarks[:, 2:] / frame.step], 1)
    whole = Box(0, 0, frame.width, frame.height)
    return whole.grid() + face_flow(points[subject.head.twins()], points, whole).permute(1, 2, 0)


def _contrasted(skin: Tensor, target: Tensor, plain: Tensor, features: Tensor, cells: float) -> Tensor:
    """`skin` with its highlights, shadows and blotches of colour no stronger than the target's light makes them."""
    logs = [(resize(picture, plain.shape[1:]) + 0.04).log() for picture in (skin, target)]
    bases = [blur_within(log, plain, 0.15 * cells) for log in logs]
    own, theirs = (_parts(log - base).square() for log, base in zip(logs, bases, strict=True))
    spread = lambda parts: torch.stack([mean_within(part, plain).sum() for part in parts.split([1, 1, 3])]) + 1e-5
    keep = ((spread(theirs) / spread(own)) ** 0.4).clamp(0.35, 1.0)
    keep = keep[:, None, None] ** (1 - 0.5 * features)
    base, keep = resize(torch.cat([bases[0], keep]), skin.shape[1:]).split(3)
    bright, dark, tint = _parts((skin + 0.04).log() - base).split([1, 1, 3])
    return (base + keep[0] * bright + keep[1] * dark + keep[2] * tint).exp() - 0.04


def _parts(detail: Tensor) -> Tensor:
    """Log detail as highlights, shadows and three channels of tint."""
    grey = luminance(detail)
    return torch.cat([grey.clamp(min=0), grey.clamp(max=0), detail - grey])


def _relit(skin: Tensor, target: Tensor, colour: Tensor, plain: Tensor, area: Tensor, mirror: Tensor, cells: float) -> Tensor:
    """The gain that puts `skin` in the target's light.

    Faces are nearly symmetric and light seldom is, so the target gives all that differs between left and
    right, and the broad shading. A Poisson membrane then removes the step at the rim.
    """
    ratio = (target + 0.04).log() - (skin.clamp(min=0) + 0.04).log()
    shaven = plain * _beardless(skin, colour) * _beardless(target, colour)
    near = blur_within(ratio, plain, 0.035 * cells)
    broad = blur_within(ratio, shaven, 0.22 * cells)
    uneven = luminance(near - broad)
    light = broad + (uneven - sample(uneven, mirror)) / 2
    rim = membrane(near - light, blur(area, 0.02 * cells) > 0.7)
    rim = 0.5 * (rim / 0.5).tanh()  # a beard at the rim must not flood the face
    return (light + rim * smoothstep(blur(area, 0.15 * cells), 1.0, 0.7)).exp()


def _beardless(picture: Tensor, colour: Tensor) -> Tensor:
    """Near 0 where a pixel is much greyer than the skin."""
    tint, hue = ((c + 0.02) / (luminance(c) + 0.02) - 1 for c in (colour, picture))
    return 0.05 + 0.95 * smoothstep(((hue * tint).sum(0) + 1e-3) / (tint.square().sum() + 1e-3), 0.45, 0.8)


def _grained(skin: Tensor, target: Tensor, plain: Tensor, span: float) -> Tensor:
    """Skin that is sharper than the target is softened; softer skin takes the target's grain."""
    sigma = max(span / 300, 0.8)
    own, theirs = (grey - blur(grey, sigma) for grey in (luminance(skin), luminance(target)))
    ratio = float((mean_within(theirs.abs(), plain) + 1e-5) / (mean_within(own.abs(), plain) + 1e-5))
    if ratio < 1:
        return skin - own * min(1 - ratio, 0.6)
    limit = 2.5 * float(mean_within(theirs.abs(), plain))  # grain, not the edges of wrinkles
    return skin + theirs.clamp(-limit, limit) * plain * (1 - ratio**-2) ** 0.5
