"""The diffusion engine: a portrait's edits drawn by masked DDIM, and carried back to full resolution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Generator, Tensor

from ..core.errors import FacewrightError
from ..core.host import Host, Item
from ..faces.conversion import with_head
from ..faces.deca import Estimator
from ..faces.portrait import Portrait, Subject
from ..model_loaders.diffusion import Weights
from ..renderers.detail import carry_, differing
from ..renderers.filters import blur, grow, inside, smoothstep
from ..renderers.frames import Frame
from . import ddim
from .aligned import aligned, aligned_snapshots, edited_frame, on_head, own_frame
from .canvas import Canvas
from .masks import fitted_mask
from .patches import hidden, touched
from .photo import Warped, warp_photo
from .sampler import Inverting, Process, Sampling
from .schedules import Schedule
from .semantics import Semantics, encode, masked_codes, semantics_of


@dataclass(frozen=True, eq=False)
class Engine:
    weights: Weights
    host: Host
    estimator: Estimator | None = None  # lends its FLAME to a Face-ControlNet that was trained on that head

    def process(self, subject: Subject, frame: Frame, weight: float) -> Process:
        control, snapshots = self.weights.control, None
        if control and weight:
            snapshots = aligned_snapshots(with_head(subject, control.head, self.estimator), frame)
        return Process.placed(self.weights, snapshots, weight, self.host)


@dataclass(frozen=True, eq=False)
class Inversion:
    backbone: str  # its fingerprint
    noise: Tensor  # [3, S, S]


@dataclass(frozen=True, eq=False)
class Drawn:
    """Squares in the edited face's frame."""

    output: Tensor
    reference: Tensor  # the picture that the output replaces, as the network would give it
    region: Tensor


def invert(portrait: Portrait, engine: Engine, asked: Inverting) -> tuple[Inversion, ...]:
    """DDIM Invert: for each face as the photo shows it, the noise that decodes to it."""
    backbone, found = engine.weights.backbone, []
    for subject in portrait.subjects:
        frame = own_frame(subject, backbone.network.config)
        process = engine.process(replace(subject, edited=subject.fitted), frame, 1.0)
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
    backbone = engine.weights.backbone
    semantics = semantics or [semantics_of(portrait.picture, each, backbone) for each in portrait.subjects]
    _check_backbone(
        [*(each.backbone.lineage[0] for each in semantics), *(each.backbone for each in inversions)], engine
    )
    mask = None if mask is None else fitted_mask(mask, portrait.picture, "photo")
    canvas, hole = _base(portrait, mask)
    moved, frames = (
        not torch.equal(canvas.picture, portrait.picture),
        [edited_frame(each, backbone.network.config) for each in portrait.subjects],
    )
    if hole is not None and hole.any() and not any(_reached(hole, frame).any() for frame in frames):
        raise FacewrightError(
            "The inpaint mask lies away from the chosen faces. Paint it over part of a face."
        )
    if moved and mask is None and (inversions or not asked.guide) and engine.weights.control is None:
        raise FacewrightError(
            "Without the guide or a Face-ControlNet, nothing carries the edit. Use one or the other."
        )
    meanings, starts = (
        _one_each(semantics, portrait, "semantics"),
        _one_each(inversions or [None], portrait, "inversion"),
    )
    for subject, frame, meaning, inversion in zip(portrait.subjects, frames, meanings, starts, strict=True):
        face = _Face(subject, meaning, frame, aligned(canvas.picture, frame), engine, asked, schedule)
        if mask is not None and hole is not None:
            drawn = face.inpainted(mask, hole)
        elif inversion or not asked.guide:
            drawn = face.generated(inversion, moved)
        else:
            drawn = face.restyled() if meaning.shift.any() or face.mixed else face.refined()
        if drawn:
            detail = asked.detail if hole is None else 0.0  # what lay under a mask must not show through
            output, reference = (_as_picture(each, face.guide) for each in (drawn.output, drawn.reference))
            canvas.invent(frame, carry_(canvas.colour, frame, output, reference, drawn.region, detail))
    return Warped(canvas.picture, canvas.unseen.clamp_(0, 1))


def _one_each(items: Sequence[Item], portrait: Portrait, name: str) -> Sequence[Item]:
    if len(items) not in (1, count := len(portrait.subjects)):
        raise FacewrightError(
            f"The {name} is of {len(items)} faces and the heads are {count}. Choose as many, or one."
        )
    return [items[index % len(items)] for index in range(count)]


def _as_picture(square: Tensor, guide: Tensor) -> Tensor:
    """In 0..1, and grey if the photo is."""
    grey = (guide.amax(0) - guide.amin(0)).mean() < 0.01
    return (square.mean(0).expand(3, -1, -1) if grey else square) / 2 + 0.5


def _check_backbone(fingerprints: Sequence[str], engine: Engine) -> None:
    backbone = engine.weights.backbone
    if any(fingerprint != backbone.lineage[0] for fingerprint in fingerprints):
        raise FacewrightError(
            f"The semantics or the inversion come from another backbone than {backbone.name}. "
            "Connect one backbone to all of them."
        )


def _base(portrait: Portrait, mask: Tensor | None) -> tuple[Canvas, Tensor | None]:
    """The photo engine's edit, and the mask as that moves it."""
    channels = len(portrait.picture)
    warped = warp_photo(
        portrait if mask is None else replace(portrait, picture=torch.cat([portrait.picture, mask]))
    )
    canvas = Canvas(warped.picture[:channels])
    canvas.unseen = warped.unseen
    return canvas, None if mask is None else warped.picture[channels:]


class _Face:
    """The four ways to draw one face, which differ in where the sample starts and what is pasted."""

    def __init__(
        self,
        subject: Subject,
        meaning: Semantics,
        frame: Frame,
        guide: Tensor,
        engine: Engine,
        asked: Sampling,
        schedule: Schedule,
    ) -> None:
        self.subject, self.meaning, self.frame, self.guide = subject, meaning, frame, guide
        self.asked, self.schedule, self.mixed = asked, schedule, meaning.face is not subject.face
        self.process, self.times = (
            engine.process(subject, frame, asked.control_weight),
            ddim.timesteps(asked.steps),
        )
        self.generator = Generator().manual_seed(
            asked.seed
        )  # on the CPU, so a seed means the same everywhere
        self.noise = torch.randn(guide.shape, generator=self.generator)

    def refined(self) -> Drawn | None:
        """From the guide under some noise (SDEdit, Meng et al., 2022)."""
        if not self.asked.strength:
            return None
        times = [t for t in self.times if t <= self.asked.strength * ddim.T]
        start = ddim.noised(self.guide, self.noise, torch.tensor(times[-1:]))
        (output,) = self.process.decode(start, self._codes(self.meaning, len(times))[:, None], times)
        return Drawn(output, self.guide, self._head())

    def restyled(self) -> Drawn:
        """From the guide's inversion, with and without the change of code."""
        own, new = encode(
            self.process.network,
            torch.stack([self.guide, self.meaning.picture if self.mixed else self.guide]),
        )
        codes = torch.stack([new + self.meaning.shift.to(new), own]).expand(len(self.times), -1, -1)
        return self._compared(self.process.invert(self.guide, own, self.times), codes)

    def generated(self, inversion: Inversion | None, moved: bool) -> Drawn:
        """From noise or an inversion, as the paper has it."""
        start, plain = (
            inversion.noise if inversion else self.noise,
            self._codes(self.meaning, len(self.times)),
        )
        codes = torch.stack([plain + self.meaning.shift.to(plain), plain], 1)
        if self.meaning.shift.any() and not (moved or self.mixed):
            return self._compared(start, codes)
        return Drawn(self.process.decode(start, codes[:, :1], self.times)[0], self.guide, self._head())

    def inpainted(self, mask: Tensor, hole: Tensor) -> Drawn | None:
        """From noise within the mask, which the encoder never sees. `hole` is the mask after the edits."""
        hole, meaning = _reached(hole, self.frame), self.meaning
        if not hole.any():
            return None
        if not self.mixed:
            covered = touched(_reached(mask, own_frame(self.subject, self.process.network.config)))
            meaning = replace(meaning, picture=hidden(meaning.picture, covered))
        codes = self._codes(meaning, len(self.times))
        codes = codes + meaning.shift.to(codes)
        (output,) = self.process.decode(self.noise, codes[:, None], self.times, (self.guide, 1 - hole))
        return Drawn(output, self.guide, smoothstep(blur(hole, 0.8), 0.05, 0.6) * inside(self.frame, 0.02))

    def _codes(self, meaning: Semantics, steps: int) -> Tensor:
        """For the last `steps` steps."""
        ratios = self.schedule.ratios(len(self.times))[-steps:]
        return masked_codes(self.process.network, meaning, ratios, self.schedule.face_only, self.generator)

    def _compared(self, start: Tensor, codes: Tensor) -> Drawn:
        output, plain = self.process.decode(start, codes, self.times)
        near = grow(self._head(), self.frame.width / 32) * inside(self.frame, 0.06)
        return Drawn(output, plain, differing(output / 2, plain / 2) * near)

    def _head(self) -> Tensor:
        """The edited head with its hair. The photo's matte follows the frame, which follows the face."""
        size = self.frame.width
        mesh = on_head(aligned_snapshots(self.subject, self.frame))
        parsed = self.subject.parts.mask(
            own_frame(self.subject, self.process.network.config), "skin", "hair", "glasses"
        )
        return blur(torch.maximum(mesh, parsed * grow(mesh, size / 10)), size / 64) * inside(self.frame, 0.06)


def _reached(mask: Tensor, frame: Frame) -> Tensor:
    """1 on each of the frame's pixels that a full-size mask touches."""
    return (aligned(mask, frame) > -0.98).float()
