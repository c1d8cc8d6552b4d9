"""Laying one face's skin on another, in the other's pose, expression and light."""

from dataclasses import replace

import torch
from torch import Tensor

from ..editing.canvas import Canvas
from ..editing.delighting import evening
from ..editing.tone import colourful, exposure, met, recolour_irises, recolour_skin, skin_colour, toning
from ..faces.atlas import mirror_places
from ..faces.creases import crease_gain, ironed, undone
from ..faces.lips import into_flesh
from ..faces.portrait import Subject
from ..faces.regions import height_on_face, region, whole_face
from ..renderers.colour import TOE, luminance, on_skin
from ..renderers.filters import blur, blur_within, grow, mean_within, resize, smoothstep
from ..renderers.frames import Box, Frame, crop, uncrop
from ..renderers.guided import guided
from ..renderers.resample import sample
from .donor import Donor
from .matching import Overlay, match_contrast, match_grain, match_light, smoothing
from .projection import awake, project

CELLS_PER_SPAN = 56


def coarse_frame(box: Box, span: float) -> Frame:
    """The grid over `box` on which colours are matched."""
    fine = Frame.covering(box, 1)
    return fine.resized(min(round(fine.width * CELLS_PER_SPAN / span), fine.width))


def wear_texture(canvas: Canvas, subject: Subject, donor: Donor, amount: float) -> None:
    own, theirs = skin_colour(canvas.colour, subject), donor.skin
    dimming = (exposure(canvas.colour, subject, own) / donor.exposure).min()
    goal, in_colour = met(own, dimming * theirs, amount), colourful(own) * colourful(theirs)
    recolour_skin(canvas, subject, own, goal)
    recolour_irises(canvas, subject, donor.iris, amount * in_colour)

    span = subject.fitted.scale
    box = Box.around(subject.face.landmarks[:, :2], canvas.picture, 0.22 * span)
    target, frame = box.of(canvas.colour), coarse_frame(box, span)
    skin, usable = project(donor, subject, box, frame)
    _pluck_brows(canvas, subject, frame, usable, amount)
    if in_colour < 1:  # one photo is black and white, so colour can only be the target's
        tinted = luminance(skin) * (target + 0.01) / (luminance(target) + 0.01)
        skin = torch.lerp(tinted, skin, in_colour)
        theirs = torch.lerp(luminance(theirs) * goal / luminance(goal), theirs, in_colour)

    # Colour is matched on a coarse copy, and the full-size skin then follows it.
    small = resize(skin, usable.shape[1:])
    overlay = _overlay(subject, frame, resize(target, usable.shape[1:]), usable)
    light = _light(evening(canvas.colour, subject).harsh_light(frame), overlay)
    overlay = replace(overlay, target=overlay.target / light)
    creases = _creases(donor.subject, subject, frame, small)
    toned = small * toning(small, theirs, goal) * on_skin(creases, small)
    softened, detail = match_contrast(toned, overlay)
    gain = light * match_light(softened, overlay)
    skin = match_grain(_following(skin, small, softened * gain, detail), target, overlay, span).clamp_(0, 1)

    canvas.shade(frame, smoothing(softened, overlay) ** (amount * _surrounding_skin(subject, frame)))
    # The source's deepest shadows hold too little colour to be brightened.
    area = amount * overlay.area * blur(smoothstep(luminance(gain / light), 2.6, 1.9), 0.03 * overlay.span)
    target.lerp_(skin, resize(area, box.size).mul_(_open_to_change(subject, frame, canvas, box)))


def _following(skin: Tensor, small: Tensor, matched: Tensor, detail: Tensor) -> Tensor:
    """`skin`, changed as its `small` copy was into `matched`, with that share of its finer `detail`."""
    slope, size = detail * (matched + TOE) / (small + TOE), skin.shape[1:]
    return resize(matched - slope * small, size).addcmul_(skin, resize(slope, size))


def _surrounding_skin(subject: Subject, frame: Frame) -> Tensor:
    """The skin of the face and just beyond."""
    span = subject.fitted.scale / frame.step
    near = smoothstep(blur(whole_face(subject.face.landmarks, frame), 0.1 * span), 0.1, 0.5)
    return near * grow(subject.parts.mask(frame, "skin"), -1.5)


def _pluck_brows(canvas: Canvas, subject: Subject, frame: Frame, usable: Tensor, amount: float) -> None:
    """If the source has brows to give. The target's would show beside them, where the new skin fades out."""
    span, skin = subject.fitted.scale / frame.step, subject.parts.mask(frame, "skin")
    brows, eyes = (
        grow(region(subject.face.landmarks, frame, name), 0.04 * span) for name in ("brows", "eyes")
    )
    share = amount**2 * smoothstep(mean_within(usable, brows), 0.55, 0.8)
    bare = blur_within(crop(canvas.colour, frame), skin**4 * (1 - brows) * (1 - eyes), 0.04 * span)
    canvas.paint(frame, bare, share * brows * (1 - eyes) * smoothstep(skin, 0.5, 0.9))


def _light(harsh: Tensor, overlay: Overlay) -> Tensor:
    """The gain that lays the target's shadows on even skin. Its shine fits another face only roughly, and
    what darkens both sides of the jaw may be a beard."""
    light = blur(harsh, 0.025 * overlay.span)
    light = light - 0.3 * overlay.beard * (light + sample(light, overlay.mirror))
    return light.lerp(luminance(light), 0.6).exp()


def _creases(donor: Subject, subject: Subject, frame: Frame, skin: Tensor) -> Tensor:
    """The gain that gives the donor's cheeks most of the subject's smile, and none of their own."""
    own = donor.fitted
    expression = own.expression.lerp(subject.fitted.expression, 0.7)
    creases = own.creases - undone(own.expression, expression) * ironed(donor.head, own.creases)
    new = replace(own, expression=expression, creases=creases)
    return crease_gain(donor.head, own, new, subject.face.landmarks, frame, skin)


def _overlay(subject: Subject, frame: Frame, target: Tensor, usable: Tensor) -> Overlay:
    landmarks, span = subject.face.landmarks, subject.fitted.scale / frame.step
    height = height_on_face(landmarks, frame)
    face = whole_face(landmarks, frame, 0.18)
    # The edge is close to the jaw but fades slowly up the forehead, and ignores holes as thin as spectacles.
    solid, brow = face * grow(grow(usable, 0.04 * span), -0.04 * span), smoothstep(height, 0.72, 0.9)
    edge = torch.lerp(blur(solid, 0.025 * span), blur(solid, 0.1 * span), brow)
    area = smoothstep(edge, 0.3 + 0.25 * brow, 0.8 + 0.18 * brow) * usable
    features = grow(region(landmarks, frame, "eyes", "brows", "mouth"), 0.03 * span)
    plain = face * usable * grow(subject.parts.mask(frame, "skin"), -0.02 * span) * (1 - features)
    beard = smoothstep(height, 0.45, 0.3)
    return Overlay(target, span, area, plain, features, beard, mirror_places(landmarks, subject.head, frame))


def _open_to_change(subject: Subject, frame: Frame, canvas: Canvas, box: Box) -> Tensor:
    """The target's bare skin: it keeps its hair, glasses, eyeballs and the inside of its mouth."""
    fine = frame.finer(4)
    openings = region(into_flesh(awake(subject, 0.035), 0.008), fine, "eyes", "mouth_inside")
    openings = blur(openings, 0.006 * subject.fitted.scale / fine.step)
    bare = guided(subject.parts.mask(frame, "skin"), crop(canvas.colour, fine), 1.0)
    return uncrop(smoothstep(bare, 0.35, 0.85) * smoothstep(openings, 0.7, 0.1), fine, box)
