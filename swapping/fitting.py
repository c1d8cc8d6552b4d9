"""Fit Fusion: the change of W+ for one pair, found by descent on ControlFace's identity losses."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.controls import Controls, count, number
from ..core.errors import FacewrightError
from ..core.host import Host
from ..networks.e4e import E4E
from ..networks.mappers import splits_of
from ..networks.models import frozen_copy, learning
from ..networks.unsup3d import TIGHT
from ..networks.windows import ALIGNED, reframed, resized
from .fusion import Latent, Wish, changed
from .likeness import Embedders
from .losses import Judges, total

STRIDE = 1.5  # standard deviations along one of a small e4e's ways, to a unit of `fit_rate`
JITTER = 4  # aligned pixels. What fools a recogniser at one place only does not survive it.


@dataclass(frozen=True)
class Fitting(Controls):
    fit_steps: int = count(60, 1, 2000, "Steps of descent for each face.")
    fit_rate: float = number(0.02, 0.001, 0.5, "How far W+ moves in a step.", step=0.001, advanced=True)
    hold: float = number(
        1, 0, 20, "How firmly W+ and the face's surroundings stay put. Raise it if the pose drifts."
    )


class Fit(nn.Module):
    precisions = (torch.float32,)  # small gradients vanish in float16
    working_memory = 5 * 2**30  # bytes: an estimate for a backward pass at 1024 px

    def __init__(self, e4e: E4E, networks: Embedders) -> None:
        super().__init__()
        self.generator, self.judges = frozen_copy(e4e.decoder), Judges(networks, e4e.config.framing)

    def draw(self, w: Tensor) -> Tensor:
        face = self.generator(w[None])
        return resized(face, min(face.shape[-1], ALIGNED))

    def change(
        self, w: Tensor, wanted: Mapping[str, Tensor], space: Tensor, asked: Fitting, host: Host
    ) -> Tensor:
        host.place(self)
        device = next(self.parameters()).device
        w, space = w.to(device, copy=True), space.to(device, copy=True)
        goals = {kind: vector[None].to(device, copy=True) for kind, vector in wanted.items()}
        steps, plain = w.new_zeros(len(space), requires_grad=True), self.draw(w)
        optimiser, around = torch.optim.Adam([steps]), _surroundings(plain, self.judges.framing)
        jitter = JITTER * plain.shape[-1] // ALIGNED
        for done in range(asked.fit_steps):
            host.progress(done, asked.fit_steps)
            optimiser.param_groups[0]["lr"] = asked.fit_rate * min(4 * (1 - done / asked.fit_steps), 1)
            change = torch.tensordot(steps, space, 1)
            face = self.draw(w + change)
            shifted = face.roll(torch.randint(-jitter, jitter + 1, [2]).tolist(), (2, 3))
            drift = change.square().mean() + F.l1_loss(around * face, around * plain)
            optimiser.zero_grad()
            (total(self.judges.terms(shifted, goals)) + asked.hold * drift).backward()
            optimiser.step()
            host.preview(face.detach()[0].nan_to_num() / 2 + 0.5)
        if not steps.isfinite().all():
            raise FacewrightError("The fit gave values that are not finite. Check the networks' files.")
        host.progress(asked.fit_steps, asked.fit_steps)
        return torch.tensordot(steps, space, 1).detach().cpu()


def _surroundings(face: Tensor, framing: float) -> Tensor:
    (top, left, side), mask = TIGHT, face.new_ones(1, 1, ALIGNED, ALIGNED)
    mask[..., top : top + side, left : left + side] = 0
    return resized(reframed(mask, 1.0, framing), face.shape[-1])


def _space(e4e: E4E, wish: Wish) -> Tensor:
    """`[N, rows, latent]`: the changes that may be mixed. A free W+ finds patterns that only the judges see.

    Without `ways`, all rows of a level move alike. Structure has two levels, and texture the fine one.
    """
    asked = torch.tensor([wish.asked.of_structure, wish.asked.of_texture]) > 0
    rows, latent = e4e.latent_avg.shape
    if e4e.ways is not None:
        return STRIDE * e4e.ways.cpu().float()[asked].flatten(0, 1)
    level = torch.bucketize(torch.arange(rows), torch.tensor(splits_of(rows)), right=True)
    levels = F.one_hot(level, 3).T[asked[[0, 0, 1]]].float()
    return (levels[:, None, :, None] * torch.eye(latent)[:, None]).flatten(0, 1)


class Fitter:
    """It copies the networks once, for a whole batch."""

    def __init__(self, networks: Embedders, asked: Fitting, host: Host) -> None:
        self.networks, self.asked, self.host = networks, asked, host
        self._fit = cache(partial(Fit, networks=networks))

    def __call__(self, latent: Latent, wish: Wish) -> Latent:
        space = _space(latent.e4e.network, wish)

        def fitted(w: Tensor, wanted: Mapping[str, Tensor]) -> Tensor:
            with learning(0):
                fit = self._fit(latent.e4e.network)
            with learning(0):  # anew, as only the first face's copying draws numbers
                return fit.change(w, wanted, space, self.asked, self.host)

        def change(faces: Tensor, wanted: Mapping[str, Tensor], _: object) -> Tensor:
            """One at a time, as a backward pass at 1024 px fills most GPUs."""
            if not len(space):
                return torch.zeros_like(faces)
            return torch.stack(
                [fitted(w, {kind: wanted[kind][n] for kind in wanted}) for n, w in enumerate(faces)]
            )

        return changed(latent, wish, self.networks, change, self.host)
