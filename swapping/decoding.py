"""Decode: fused faces, drawn by the generator and carried into the photo at its own resolution."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.controls import Controls, number
from ..core.errors import FacewrightError
from ..core.host import Host
from ..editing.canvas import Canvas
from ..editing.masks import Masking, blend, face_mask
from ..editing.photo import Warped, protected, warp_photo
from ..editing.tone import MIDFACE, colourful, recolour_skin, skin_colour
from ..faces.fit import as_shape
from ..faces.head import rotation
from ..faces.landmarks import MESH_POINTS, ffhq_frame
from ..faces.lips import lip_gap, sealed
from ..faces.portrait import Portrait, Subject
from ..faces.regions import region, whole_face
from ..faces.tracker import Tracker, follow, framing
from ..faces.transfer import reopening, stray_smile, symmetric
from ..networks.e4e import E4E
from ..networks.models import Model
from ..networks.windows import ALIGNED, resized
from ..renderers.colour import luminance
from ..renderers.detail import carry_, in_tone
from ..renderers.filters import blur, grow, inside, mean_within, resize, smoothstep
from ..renderers.frames import Frame, uncrop
from ..renderers.outlines import polygon
from .fusion import Latent, Wish, inverted
from .identity import Identity, transfer_identity

COARSE, SHARE = 128, 0.25  # a smaller generator knows less than the photos, and has only this much say
FAINTEST = 0.02  # the mesh's least belief that a drawing is a face
SEAM = 0.06  # the largest step in colour that is taken for a difference of tone
Builds = dict[Hashable, Tensor]  # the change of shape that each person in a clip has been given


@dataclass(frozen=True)
class Decoding(Controls):
    detail: float = number(
        1, 0, 1, "How much of the photos' detail is kept. 0 gives the generator's own pixels."
    )
    erode: float = number(0.02, -0.1, 0.3, "Shrink the face mask, in eye spans.", step=0.005, advanced=True)
    feather: float = number(
        0.08, 0, 0.3, "The width of its soft edge, in eye spans.", step=0.005, advanced=True
    )


def drawing(e4e: Model[E4E], w: Tensor, host: Host) -> Tensor:
    """`[faces, 3, S, S]` in 0..1, at the generator's size."""
    host.place(e4e.network)
    return (e4e.answers(e4e.network.decoder, w, at_once=host.at_once(e4e.network)) / 2 + 0.5).clamp(0, 1)


def decode(
    latent: Latent, asked: Decoding, tracker: Tracker, host: Host, builds: Builds | None = None
) -> tuple[Warped, list[Tensor]]:
    """The photo with its faces replaced, and the generator's own picture of each.

    Give the frames of a clip the same `builds`, so that each person keeps one shape.
    """
    e4e, portrait = latent.e4e, latent.portrait
    if not portrait.subjects:
        return warp_photo(portrait), []
    outputs = list(drawing(e4e, latent.fused, host))
    if latent.wish:
        builds = {} if builds is None else builds
        portrait = _following(latent, outputs, latent.wish, asked, tracker, builds, host)
    base = warp_photo(portrait)
    canvas = Canvas(base.picture)
    plain = (
        drawing(e4e, inverted(base.picture, portrait.subjects, e4e, host), host) if asked.detail else outputs
    )
    for subject, output, again in zip(portrait.subjects, outputs, plain, strict=True):
        _carry(canvas, subject, output, again, base.picture, latent, asked.detail)
    mask = face_mask(portrait, Masking("face", asked.erode, asked.feather))
    unseen = torch.maximum(base.unseen, mask * canvas.unseen.clamp_(0, 1))
    return protected(_blended(canvas.picture, base.picture, mask), unseen, portrait), outputs


def _blended(swapped: Tensor, base: Tensor, mask: Tensor) -> Tensor:
    """The Poisson blend mends only a seam of tone. A beard that ends at the edge would bleach the face."""
    beyond = F.softshrink(base - swapped, SEAM)
    return blend(swapped, base - beyond, mask).addcmul_(beyond, 1 - mask).clamp_(0, 1)


def _frame(subject: Subject, e4e: Model[E4E], size: int) -> Frame:
    return ffhq_frame(subject.face.landmarks, size, e4e.network.config.framing)


def _carry(
    canvas: Canvas,
    subject: Subject,
    output: Tensor,
    again: Tensor,
    base: Tensor,
    latent: Latent,
    detail: float,
) -> None:
    """`again` is the base, inverted and drawn. With detail, the two are compared at the encoder's size:
    finer than that, W+ only guesses."""
    e4e, in_colour = latent.e4e, colourful(skin_colour(base[:3], subject))  # a grey photo stays grey
    small = reference = output = luminance(output).lerp(output, in_colour)
    if detail:
        again = luminance(again).lerp(again, in_colour)
        small, reference = resized(
            torch.stack([output, again]), min(e4e.network.config.size, output.shape[-1])
        )
    frame = _frame(subject, e4e, small.shape[-1])
    landmarks, span = subject.edited.landmarks(subject.head), subject.fitted.scale / frame.step
    face = whole_face(landmarks, frame)
    area = grow(face, 0.15 * span) * inside(frame, 0.03)
    if detail and frame.width < COARSE and latent.wish:
        openings = blur(grow(region(landmarks, frame, "eyes", "mouth_inside"), 0.05 * span), 0.03 * span)
        small = small.lerp(_modest(small, reference, face, openings, latent.wish), detail)
    replaced = carry_(canvas.colour, frame, small, reference, area, detail)
    canvas.invent(frame, replaced)
    # Where the photo's detail was dropped, the generator's own takes its place.
    if small.shape != output.shape:
        size, box = output.shape[1:], frame.box(base)
        grain = (output - resize(small, size, "bicubic")) * resize(replaced, size)
        box.of(canvas.colour).add_(uncrop(grain, frame.resized(size[0]), box)).clamp_(0, 1)


def _modest(output: Tensor, reference: Tensor, face: Tensor, openings: Tensor, wish: Wish) -> Tensor:
    """Eyes, teeth and tone stay the base's. The generator has more say where no photo lends the texture."""
    alone = wish.asked.of_texture and not wish.texture.photo
    change = in_tone(output, reference, face) - reference
    return reference + (2 * SHARE if alone else SHARE) * (1 - openings) * change


def _following(
    latent: Latent,
    outputs: list[Tensor],
    wish: Wish,
    asked: Decoding,
    tracker: Tracker,
    builds: Builds,
    host: Host,
) -> Portrait:
    """The target with the fused faces' skin and outlines."""
    portrait, structure, texture = latent.portrait, wish.asked.of_structure, wish.asked.of_texture
    lender = wish.texture.photo if texture and asked.detail else None
    pairs = []  # each face as inverted and as fused, which costs a second drawing
    if structure or (texture and not lender):
        pairs = list(zip(drawing(latent.e4e, latent.own, host), outputs, strict=True))
    if lender:
        portrait = transfer_identity(lender, portrait, Identity("texture", texture=texture))
    elif texture:  # neck and ears follow, or the blend would pull the old colour back
        canvas = Canvas(portrait.picture)
        for subject, pair in zip(portrait.subjects, pairs, strict=True):
            with canvas.sparing(subject.parts):
                _recolour(canvas, subject, latent.e4e, *pair)
        portrait = portrait.redrawn(canvas.picture)
    if not structure:
        return portrait
    motions = {}
    for subject, pair in zip(portrait.subjects, pairs, strict=True):
        key = subject.face.track, wish.structure.whose, wish.asked
        motions[subject] = builds[key] if key in builds else _motion(subject, latent.e4e, *pair, tracker)
        if subject.face.track:
            builds[key] = motions[subject]
    return portrait.edit(lambda each: replace(each.fitted, residual=each.fitted.residual + motions[each]))


def _recolour(canvas: Canvas, subject: Subject, e4e: Model[E4E], plain: Tensor, output: Tensor) -> None:
    cheeks = polygon(_frame(subject, e4e, output.shape[-1]), subject.face.landmarks[MIDFACE])
    before, after = (mean_within(picture, cheeks) + 0.01 for picture in (plain, output))
    own = skin_colour(canvas.colour, subject)
    recolour_skin(canvas, subject, own, own * after / before)


def _motion(subject: Subject, e4e: Model[E4E], plain: Tensor, output: Tensor, tracker: Tracker) -> Tensor:
    """Of the landmarks, between the two drawings, which cancels what the inversion got wrong."""
    frame, head = _frame(subject, e4e, ALIGNED), subject.fitted
    view = framing(frame.from_picture(subject.face.landmarks[:MESH_POINTS, :2]))
    before, after = (frame.to_picture(_landmarks(picture, view, tracker)) for picture in (plain, output))
    motion = (after - before) / head.scale @ rotation(head.angles)[:2]
    if output.shape[-1] < COARSE:  # a blur is tracked crookedly
        motion = _plausible(symmetric(subject, motion), subject)
        motion = motion - stray_smile(subject, motion) - reopening(subject, motion)
        motion *= 1 - 0.7 * smoothstep(subject.usual.angles[0].abs().rad2deg(), 18, 40)
    return sealed(motion)


def _plausible(motion: Tensor, subject: Subject) -> Tensor:
    """What is no change of build goes if any of it is wild, or if the drawing may have shut an open mouth."""
    built = as_shape(motion, subject.head)
    rest, gap = motion - built, torch.tensor(lip_gap(subject.face.landmarks))
    trust = smoothstep(rest.norm(dim=1).max(), 0.11, 0.06) * smoothstep(gap, 0.2, 0.12)
    return built * ((0.015 + 0.02 * trust) / built.norm(dim=1).mean()).clamp(max=1) + trust * rest


def _landmarks(picture: Tensor, view: Frame, tracker: Tracker) -> Tensor:
    """The face's place is known, and a detector would miss a blurred one."""
    if (face := follow(resized(picture[None], ALIGNED)[0], view, tracker, [FAINTEST] * 2)) is None:
        raise FacewrightError(
            "The generator drew nothing like a face. Lower `structure`, or check the weights."
        )
    return face.landmarks[:MESH_POINTS, :2]
