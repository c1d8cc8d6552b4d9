"""The four ways to draw one aligned face. They differ in where the sample starts, and in what is pasted."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Generator, Tensor

from ..faces.portrait import Subject
from ..faces.regions import whole_face
from ..renderers.detail import differing, in_tone, settled
from ..renderers.filters import blur, grow, inside
from ..renderers.frames import Frame
from . import ddim
from .aligned import head_mask, own_frame, reached
from .patches import hidden, touched
from .sampler import Order, Sampling
from .schedules import Schedule
from .semantics import Semantics, masked_copies


@dataclass(frozen=True, eq=False)
class Drawn:
    """Squares in the edited face's frame, for `renderers.detail.carry_`."""

    output: Tensor
    reference: Tensor
    region: Tensor


Way = tuple[Order, Callable[[Tensor], Drawn]]  # a walk, and what is made of its drawings


@dataclass(frozen=True, eq=False)
class Redrawing:
    subject: Subject
    meaning: Semantics
    frame: Frame
    guide: Tensor  # the photo engine's edit, aligned
    snapshots: Tensor | None
    asked: Sampling
    schedule: Schedule

    @property
    def mixed(self) -> bool:
        """The semantics are of another face."""
        return not self.meaning.is_of(self.subject)

    def refined(self) -> Way:
        """From the guide under some noise (SDEdit, Meng et al., 2022), in that share of the steps."""
        top = round(self.asked.strength * self._times[-1])
        steps = max(math.ceil(self.asked.strength * self.asked.steps), 2)
        times = tuple(sorted({top * step // (steps - 1) for step in range(steps)}))
        start = ddim.noised(self.guide, self._noise(), torch.tensor([top]))[0]
        order = replace(self._order(start, self._masked(self.meaning, len(times))), times=times)
        return order, lambda drawings: self._over_guide(drawings[0], shading=self.asked.strength)

    def restyled(self) -> Way:
        """From the guide's inversion, with and without the change of code."""
        seen = torch.stack([self.meaning.picture if self.mixed else self.guide, self.guide])
        order = replace(self._order(self.guide, seen[None], compared=True), inverted=True)
        return order, lambda drawings: self._within_face(self._compared(drawings))

    def generated(self, inversion: Tensor | None, moved: bool) -> Way:
        """From noise or an inversion, as the paper has it."""
        start = self._noise() if inversion is None else inversion
        seen = self._masked(self.meaning, len(self._times))
        if self.meaning.shift.any() and not (moved or self.mixed):
            return self._order(start, seen, compared=True), self._compared
        return self._order(start, seen), lambda drawn: self._within_face(
            self._over_guide(drawn[0], shading=1)
        )

    def inpainted(self, mask: Tensor, hole: Tensor) -> Way:
        """From noise within the photo's mask, which the encoder never sees. `hole` is that mask as edited."""
        meaning, held = self.meaning, torch.cat([self.guide, 1 - reached(hole, self.frame)])
        if not self.mixed:
            meaning = replace(
                meaning, picture=hidden(meaning.picture, touched(reached(mask, self._own_frame)))
            )
        seen = self._masked(meaning, len(self._times))
        order = replace(self._order(self._noise(), seen), held=held)
        return order, lambda drawings: Drawn(drawings[0], self.guide, inside(self.frame, 0.02))

    def _order(self, start: Tensor, seen: Tensor, compared: bool = False) -> Order:
        """One that is `compared` is also drawn without its shift."""
        shifts = torch.stack([self.meaning.shift, 0 * self.meaning.shift][: 1 + compared])
        return Order(start, self._times, seen, shifts, self.snapshots, self.asked.control_weight)

    @cached_property
    def _generator(self) -> Generator:
        """On the CPU, so that a seed means the same everywhere."""
        return Generator().manual_seed(self.asked.seed)

    @property
    def _times(self) -> tuple[int, ...]:
        return tuple(ddim.timesteps(self.asked.steps))

    @property
    def _own_frame(self) -> Frame:
        return own_frame(self.subject, self.meaning.backbone.network.config)

    def _noise(self) -> Tensor:
        return torch.randn(self.guide.shape, generator=self._generator)

    def _masked(self, meaning: Semantics, steps: int) -> Tensor:
        ratios = self.schedule.ratios(steps)
        return masked_copies(meaning, ratios, self.schedule.face_only, self._generator)[:, None]

    def _over_guide(self, output: Tensor, shading: float) -> Drawn:
        head, detail = self._head(), self.asked.detail
        calm = 2 * settled(in_tone(output, self.guide, head) / 2, self.guide / 2, shading)
        return Drawn(
            output.lerp(calm, detail), self.guide, head.lerp(grow(head, -self.frame.width / 32), detail)
        )

    def _within_face(self, drawn: Drawn) -> Drawn:
        """Another's code also holds their hair, wall and light, which would end at the square's edge."""
        if not self.mixed:
            return drawn
        face = whole_face(self.subject.edited.landmarks(self.subject.head), self.frame, forehead=0.1)
        face = grow(
            face * self.subject.parts.mask(self._own_frame, "skin", "glasses"), -self.frame.width / 32
        )
        output, detail = in_tone(drawn.output, drawn.reference, face), self.asked.detail
        return Drawn(drawn.output.lerp(output, detail), drawn.reference, drawn.region.lerp(face, detail))

    def _compared(self, drawings: Tensor) -> Drawn:
        """Beside the head only a bold change counts, such as new hair. A faint one would be a halo."""
        output, plain = drawings
        head, reach = self._surely_head(), self.frame.width / 32
        faint, bold = (differing(output / 2, plain / 2, least) for least in (0.01, 0.12))
        region = torch.maximum(faint * grow(head, -reach), bold * grow(head, reach))
        return Drawn(output, plain, region * inside(self.frame, 0.06))

    def _head(self) -> Tensor:
        """The edited head with its hair. The photo's matte follows the frame, which follows the face."""
        size, mesh = self.frame.width, head_mask(self.subject, self.frame)
        parsed = self.subject.parts.mask(self._own_frame, "skin", "hair", "glasses")
        return blur(torch.maximum(mesh, parsed * grow(mesh, size / 10)), size / 64) * inside(self.frame, 0.06)

    def _surely_head(self) -> Tensor:
        """Ears, hair and neck lag behind a turned face, so only where they lie both before and after it."""
        frames = self.frame, self._own_frame
        parsed = torch.minimum(*(self.subject.parts.mask(each, "skin", "hair", "glasses") for each in frames))
        face = whole_face(self.subject.edited.landmarks(self.subject.head), self.frame)
        return torch.minimum(self._head(), blur(torch.maximum(face, parsed), self.frame.width / 64))
