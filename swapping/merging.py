"""Which source goes with which target, and one source from several photos of a person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..core.controls import Controls, choice
from ..core.errors import FacewrightError
from ..core.streams import Batch, mapped
from ..editing.canvas import Canvas
from ..editing.delighting import evening
from ..editing.tone import colourful
from ..faces.fit import mean_head
from ..faces.lips import lip_gap
from ..faces.portrait import Portrait, Subject
from ..faces.regions import plain_skin, whole_face
from ..renderers.colour import TOE, luminance, to_log
from ..renderers.filters import blur, blur_within, resize, smoothstep
from ..renderers.frames import Box, reframe
from .donor import Donor
from .identity import turned_away
from .projection import bare_face, project
from .texture import coarse_frame

MAX_PHOTOS = 200


@dataclass(frozen=True)
class Sourcing(Controls):
    pairing: str = choice(
        ("picture", "face", "merge"),
        "With several sources. picture: each goes with one target picture. face: each goes to a chosen "
        "face, in order; a single picture gives all its faces. merge: they are photos of one person.",
    )


def donors(photos: Batch[Portrait], asked: Sourcing) -> Batch[tuple[Portrait, ...]]:
    """For each target picture, or for all: those who lend their faces to it."""
    if asked.pairing == "picture":
        return mapped(lambda photo: (photo,), photos)
    if len(photos) > MAX_PHOTOS:
        raise FacewrightError(f"The source has {len(photos)} pictures. Give at most {MAX_PHOTOS}.")
    every = list(photos)
    for photo in every:
        if photo.terms.problem:  # leaving one out would give the others to the wrong faces
            raise photo.terms.problem
    if asked.pairing == "merge":
        return [(merged(every),)]
    if len(every) == 1:
        every = [replace(every[0], subjects=(subject,)) for subject in every[0].subjects]
    return [tuple(every)]


def merged(photos: Sequence[Portrait]) -> Portrait:
    """The plainest photo's fine detail, in the mean of all their shapes and shading.

    What hair or a hand hides in that photo is taken from the others.
    """
    for photo in photos:
        if problem := turned_away("source", photo.main):
            raise problem
    best, *others = sorted(photos, key=lambda photo: _flaws(photo.main))
    subject, picture = best.main, best.picture[:3]
    if others:
        picture, subject = _mixed(picture, subject, others)
    mean = mean_head([photo.main.edited for photo in (best, *others)])
    return Portrait(picture, (replace(subject, edited=mean),))


def _flaws(subject: Subject) -> float:
    """Turned, covered, open-mouthed or small."""
    small = max(1 - subject.fitted.scale / 200, 0)
    return (
        float(subject.fitted.angles[:2].norm()) - subject.bare() + 2 * lip_gap(subject.face.landmarks) + small
    )


def _mixed(picture: Tensor, subject: Subject, others: Sequence[Portrait]) -> tuple[Tensor, Subject]:
    landmarks, canvas = subject.face.landmarks, Canvas(picture)
    box = Box.around(landmarks[:, :2], picture, 0.4 * subject.fitted.scale)
    frame = coarse_frame(box, subject.fitted.scale)
    span, size, own = subject.fitted.scale / frame.step, (frame.height, frame.width), box.of(canvas.colour)
    bare, plain = bare_face(subject, frame), plain_skin(landmarks, frame)
    # As the others are. In the mean, a harsh shadow would pass for gentle shading, and stay.
    canvas.shade(frame, (-evening(picture, subject).harsh_light(frame) * blur(bare, 0.03 * span)).exp())
    log = to_log(resize(own, size))
    shading, filling, known = torch.zeros_like(log), torch.zeros_like(own), torch.full_like(bare, 1e-4)
    for other in map(Donor.of, others):
        skin, usable = project(other, subject, box, frame)
        ratio = blur_within(to_log(resize(skin, size)) - log, usable * bare * plain + 1e-6, 0.06 * span)
        shading += luminance(ratio).lerp(ratio, colourful(other.skin))
        filling += ((skin + TOE) * resize((-ratio).exp(), box.size) - TOE) * resize(usable, box.size)
        known += usable
    hidden = smoothstep(blur(1 - bare, 0.03 * span), 0.1, 0.5) * whole_face(landmarks, frame, 0.18)
    filled = hidden * smoothstep(known, 0.3, 0.9)
    own.lerp_(filling / resize(known, box.size), resize(filled, box.size))
    own.add_(TOE).mul_(resize((shading / (1 + len(others))).exp(), box.size)).sub_(TOE).clamp_(0, 1)
    parts = subject.parts.bared(reframe(filled, frame, subject.parts.frame))
    return canvas.picture, replace(subject, parts=parts)
