"""The diffusion engine: a portrait's edits drawn by masked DDIM, and carried back to full resolution."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.streams import Item
from ..faces.conversion import with_head
from ..faces.deca import Estimator
from ..faces.portrait import Portrait, Subject
from ..renderers.detail import carry_
from ..renderers.frames import Frame
from . import ddim
from .aligned import aligned, aligned_snapshots, edited_frame, own_frame, reached
from .canvas import Canvas
from .masks import fitted_mask
from .photo import Warped, protected, warp_photo
from .pooling import Job, Pool
from .redrawing import Drawn, Redrawing, Way
from .sampler import Inverting, Order, Sampling
from .schedules import Schedule
from .semantics import Semantics, semantics_of
from .snapshots import place_heads
from .tone import met, recolour_skin, skin_colour


@dataclass(frozen=True, eq=False)
class Engine(Pool):
    estimator: Estimator | None = None  # lends its FLAME to a Face-ControlNet that was trained on that head

    def snapshots(self, subject: Subject, frame: Frame, weight: float) -> Tensor | None:
        if not (self.weights.control and weight):
            return None
        subject = with_head(subject, self.weights.control.head, self.estimator)
        place_heads([subject], self.host)
        return aligned_snapshots(subject, frame)

    def check(self, fingerprint: str, name: str) -> None:
        if fingerprint != (backbone := self.weights.backbone).lineage[0]:
            raise FacewrightError(
                f"The {name} input comes from another backbone than {backbone.name}. Use one for all."
            )


@dataclass(frozen=True, eq=False)
class Inversion:
    backbone: str  # its fingerprint
    noise: Tensor  # [3, S, S]


def inverting(
    portrait: Portrait, engine: Engine, asked: Inverting, weight: float = 1.0
) -> Job[tuple[Inversion, ...]]:
    """DDIM Invert: the noise that decodes to each unedited face, at that weight of Face-ControlNet."""
    backbone, times = engine.weights.backbone, tuple(ddim.timesteps(asked.inversion_steps))

    def order(subject: Subject) -> Order:
        frame = own_frame(subject, backbone.network.config)
        picture = aligned(portrait.picture, frame)
        snapshots = engine.snapshots(replace(subject, edited=subject.fitted), frame, weight)
        return Order(picture, times, picture[None, None], None, snapshots, weight, inverted=True)

    return Job(
        list(map(order, portrait.subjects)),
        lambda found: tuple(Inversion(backbone.lineage[0], noise) for (noise,) in found),
    )


def diffusing(
    portrait: Portrait,
    engine: Engine,
    asked: Sampling,
    schedule: Schedule,
    semantics: Sequence[Semantics] = (),
    inversions: Sequence[Inversion] = (),
    mask: Tensor | None = None,
) -> Job[Warped]:
    """Masked DDIM Sampler. `semantics` and `inversions` are one for each face, or one for all."""
    if not portrait.subjects:
        return _job(portrait, [], lambda _: warp_photo(portrait))
    backbone = engine.weights.backbone
    semantics = semantics or [semantics_of(portrait.picture, each, backbone) for each in portrait.subjects]
    meanings = _one_each(semantics, portrait, "semantics")
    starts = _one_each(inversions or [None], portrait, "inversion")

    def faces(picture: Tensor) -> Iterator[Redrawing]:
        for subject, meaning in zip(portrait.subjects, meanings, strict=True):
            engine.check(meaning.backbone.lineage[0], "semantics")
            frame = edited_frame(subject, backbone.network.config)
            snapshots = engine.snapshots(subject, frame, asked.control_weight)
            yield Redrawing(subject, meaning, frame, aligned(picture, frame), snapshots, asked, schedule)

    if mask is not None:
        if inversions:
            raise FacewrightError("Inpainting starts from noise. Leave out the inversion, or the mask.")
        return _inpainting(portrait, fitted_mask(mask, portrait.picture, "photo"), faces)
    portrait = _recoloured(portrait, meanings, asked.detail)
    canvas = _canvas(warp_photo(portrait))
    moved = not torch.equal(canvas.picture, portrait.picture)
    if moved and (inversions or not asked.guide) and engine.weights.control is None:
        raise FacewrightError("Without the guide or a Face-ControlNet, nothing carries the edit. Use either.")
    for start in inversions:
        engine.check(start.backbone, "inversion")

    def finish(drawn: Iterable[tuple[Redrawing, Drawn]]) -> Warped:
        for face, squares in drawn:
            with canvas.sparing(face.subject.parts):
                _paste(canvas, face, squares, asked.detail)
        return protected(canvas.picture, canvas.unseen.clamp_(0, 1), portrait)

    ways = (
        (face, _way(face, start, moved)) for face, start in zip(faces(canvas.picture), starts, strict=True)
    )
    return _job(portrait, [(face, way) for face, way in ways if way], finish)


def _way(face: Redrawing, start: Inversion | None, moved: bool) -> Way | None:
    if start or not face.asked.guide:
        return face.generated(start.noise if start else None, moved)
    if face.meaning.shift.any() or face.mixed:
        return face.restyled()
    return face.refined() if face.asked.strength and (moved or face.asked != Sampling()) else None


def _job(
    portrait: Portrait,
    ways: Sequence[tuple[Redrawing, Way]],
    finish: Callable[[Iterable[tuple[Redrawing, Drawn]]], Warped],
) -> Job[Warped]:
    def finished(drawings: Sequence[Tensor]) -> Warped:
        return finish((face, made(own)) for (face, (_, made)), own in zip(ways, drawings, strict=True))

    return Job([order for _, (order, _) in ways], finished, portrait.picture[0].numel())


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


def _inpainting(
    portrait: Portrait, mask: Tensor, faces: Callable[[Tensor], Iterator[Redrawing]]
) -> Job[Warped]:
    """The mask moves with the edits as one more channel. Nothing of what it covered shows through."""
    base = warp_photo(replace(portrait, picture=torch.cat([portrait.picture, mask])))
    picture, hole = base.picture[:-1], base.picture[-1:]

    def finish(drawn: Iterable[tuple[Redrawing, Drawn]]) -> Warped:
        canvas = Canvas(picture)
        for face, squares in drawn:
            _paste(canvas, face, squares, detail=0)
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

    touched = (face for face in faces(picture) if reached(hole, face.frame).any())
    return _job(portrait, [(face, face.inpainted(mask, hole)) for face in touched], finish)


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
