"""The diffusion engine: a portrait's edits drawn by masked DDIM, and carried back to full resolution."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.host import Host
from ..core.streams import Item
from ..faces.conversion import with_head
from ..faces.deca import Estimator
from ..faces.portrait import Portrait, Subject
from ..model_loaders.diffusion import Weights
from ..renderers.detail import carry_
from ..renderers.frames import Frame
from . import ddim
from .aligned import aligned, aligned_snapshots, edited_frame, own_frame, reached
from .canvas import Canvas
from .masks import fitted_mask
from .photo import Warped, protected, warp_photo
from .redrawing import Drawn, Redrawing
from .sampler import Inverting, Process, Sampling
from .schedules import Schedule
from .semantics import Semantics, encode, semantics_of
from .snapshots import place_heads
from .tone import met, recolour_skin, skin_colour


@dataclass(frozen=True, eq=False)
class Engine:
    weights: Weights
    host: Host
    estimator: Estimator | None = None  # lends its FLAME to a Face-ControlNet that was trained on that head

    def process(self, subject: Subject, frame: Frame, weight: float) -> Process:
        control, snapshots = self.weights.control, None
        if control and weight:
            subject = with_head(subject, control.head, self.estimator)
            place_heads([subject], self.host)
            snapshots = aligned_snapshots(subject, frame)
        return Process.placed(self.weights, snapshots, weight, self.host)

    def check(self, fingerprint: str, name: str) -> None:
        if fingerprint != (backbone := self.weights.backbone).lineage[0]:
            raise FacewrightError(
                f"The {name} input comes from another backbone than {backbone.name}. Use one for all."
            )


@dataclass(frozen=True, eq=False)
class Inversion:
    backbone: str  # its fingerprint
    noise: Tensor  # [3, S, S]


def invert(
    portrait: Portrait, engine: Engine, asked: Inverting, weight: float = 1.0
) -> tuple[Inversion, ...]:
    """DDIM Invert: the noise that decodes to each unedited face, at that weight of Face-ControlNet."""
    backbone, found = engine.weights.backbone, []
    for subject in portrait.subjects:
        frame = own_frame(subject, backbone.network.config)
        process = engine.process(replace(subject, edited=subject.fitted), frame, weight)
        picture, times = aligned(portrait.picture, frame), ddim.timesteps(asked.inversion_steps)
        noise = process.invert(picture, encode(process.network, picture[None])[0], times)
        found.append(Inversion(backbone.lineage[0], noise))
    return tuple(found)


def diffuse(
    portrait: Portrait,
    engine: Engine,
    asked: Sampling,
    schedule: Schedule,
    semantics: Sequence[Semantics] = (),
    inversions: Sequence[Inversion] = (),
    mask: Tensor | None = None,
) -> Warped:
    """Masked DDIM Sampler. `semantics` and `inversions` are one for each face, or one for all."""
    if not portrait.subjects:
        return warp_photo(portrait)
    backbone = engine.weights.backbone
    semantics = semantics or [semantics_of(portrait.picture, each, backbone) for each in portrait.subjects]
    meanings = _one_each(semantics, portrait, "semantics")
    starts = _one_each(inversions or [None], portrait, "inversion")

    def faces(canvas: Canvas) -> Iterator[Redrawing]:
        """Each is read from the canvas once those before it are drawn."""
        for subject, meaning in zip(portrait.subjects, meanings, strict=True):
            engine.check(meaning.backbone.lineage[0], "semantics")
            frame = edited_frame(subject, backbone.network.config)
            process = engine.process(subject, frame, asked.control_weight)
            yield Redrawing(subject, meaning, frame, aligned(canvas.picture, frame), process, asked, schedule)

    if mask is not None:
        if inversions:
            raise FacewrightError("Inpainting starts from noise. Leave out the inversion, or the mask.")
        return _inpaint(portrait, fitted_mask(mask, portrait.picture, "photo"), faces)
    portrait = _recoloured(portrait, meanings, asked.detail)
    canvas = _canvas(warp_photo(portrait))
    moved = not torch.equal(canvas.picture, portrait.picture)
    if moved and (inversions or not asked.guide) and engine.weights.control is None:
        raise FacewrightError("Without the guide or a Face-ControlNet, nothing carries the edit. Use either.")
    for face, start in zip(faces(canvas), starts, strict=True):
        if start:
            engine.check(start.backbone, "inversion")
        with canvas.sparing(face.subject.parts):
            if start or not asked.guide:
                _paste(canvas, face, face.generated(start.noise if start else None, moved), asked.detail)
            elif face.meaning.shift.any() or face.mixed:
                _paste(canvas, face, face.restyled(), asked.detail)
            elif asked.strength and (moved or asked != Sampling()):
                _paste(canvas, face, face.refined(), asked.detail)
    return protected(canvas.picture, canvas.unseen.clamp_(0, 1), portrait)


def _recoloured(portrait: Portrait, meanings: Sequence[Semantics], amount: float) -> Portrait:
    """Another's looks bring their skin's colour, which must reach the neck and ears beyond the square."""
    mixed = [pair for pair in zip(portrait.subjects, meanings, strict=True) if not pair[1].is_of(pair[0])]
    if not (mixed and amount):
        return portrait
    canvas = Canvas(portrait.picture)
    for subject, meaning in mixed:
        own = skin_colour(canvas.colour, subject)
        with canvas.sparing(subject.parts):
            recolour_skin(canvas, subject, own, met(own, meaning.skin, amount))
    return portrait.redrawn(canvas.picture)


def _inpaint(portrait: Portrait, mask: Tensor, faces: Callable[[Canvas], Iterator[Redrawing]]) -> Warped:
    """The mask moves with the edits as one more channel. Nothing of what it covered shows through."""
    base = warp_photo(replace(portrait, picture=torch.cat([portrait.picture, mask])))
    picture, hole = base.picture[:-1], base.picture[-1:]
    canvas = Canvas(picture)
    for face in faces(canvas):
        if reached(hole, face.frame).any():
            _paste(canvas, face, face.inpainted(mask, hole), detail=0)
    painted = hole * canvas.unseen.clamp_(0, 1)
    if hole.any() and not painted.any():
        raise FacewrightError(
            "The inpaint mask lies away from the chosen faces. Paint it over part of a face."
        )
    return protected(
        torch.where(painted > 0, picture.lerp(canvas.picture, hole), picture),
        torch.maximum(base.unseen, painted),
        portrait,
    )


def _canvas(warped: Warped) -> Canvas:
    canvas = Canvas(warped.picture)
    canvas.unseen = warped.unseen
    return canvas


def _paste(canvas: Canvas, face: Redrawing, drawn: Drawn, detail: float) -> None:
    pair = torch.stack([drawn.output, drawn.reference]) / 2 + 0.5
    if (face.guide.amax(0) - face.guide.amin(0)).mean() < 0.01:  # a grey photo stays grey
        pair = pair.mean(1, keepdim=True).expand_as(pair)
    canvas.invent(face.frame, carry_(canvas.colour, face.frame, pair[0], pair[1], drawn.region, detail))


def _one_each(items: Sequence[Item], portrait: Portrait, name: str) -> Sequence[Item]:
    """In a clip, one who is out of view does not pass theirs to the next."""
    places, count = [subject.face.place for subject in portrait.subjects], len(portrait.subjects)
    if len(items) not in (1, count) and not (portrait.terms.problem and max(places) < len(items)):
        raise FacewrightError(
            f"The {name} input has {len(items)} faces and the heads have {count}. Choose as many, or one."
        )
    return items if len(items) == count else [items[place % len(items)] for place in places]
