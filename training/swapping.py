"""Equation 16 of ControlFace: what its mappers learn from pairs of faces."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.func import functional_call

from ..networks.bisenet import BiSeNet
from ..networks.discriminator import Discriminator
from ..networks.e4e import E4E
from ..networks.mappers import Mappers
from ..networks.precision import unmixed
from ..networks.windows import reframed, resized
from ..swapping import losses
from .autoencoding import emphasis, pixel_gap
from .chance import chance_of, nth_view
from .consistency import Consistency, Regressed
from .examples import read_views
from .tasks import Example, sheet

IMITATION = 4  # the weight of a known answer, which only the starter preset has
TAKEN = 0.7  # how often each of structure and texture is the source's: 0.49, 0.21, 0.21 and 0.09


def pair(files: Sequence[Path], per_file: int, seed: int, number: int) -> Example:
    """A target, and the faces that lend structure and texture: each is another photo's, or the target."""
    file, index = nth_view(len(files), per_file, seed, number)
    other, view, *draws = torch.rand(4, generator=chance_of(seed, number, 2)).tolist()
    places = (file, index), ((file + 1 + int(other * (len(files) - 1))) % len(files), int(view * per_file))
    target, source = (read_views(files[at]).flatten(0, 1)[nth, :3] / 127.5 - 1 for at, nth in places)
    structure, texture = (source if draw < TAKEN else target for draw in draws)
    same = torch.tensor(float(min(draws) >= TAKEN))
    return {"target": target, "structure": structure, "texture": texture, "same": same}


class Swapping(nn.Module):
    """The mappers learn, and so does a discriminator if there is one. All else is frozen."""

    def __init__(
        self,
        mappers: Mappers,
        e4e: E4E,
        judges: losses.Judges,
        consistency: Consistency | Regressed | None,
        parser: BiSeNet | None,
        discriminator: Discriminator | None,
    ) -> None:
        super().__init__()
        self.mappers, self.e4e, self.judges = mappers, e4e, judges
        self.consistency, self.parser, self.discriminator = consistency, parser, discriminator

    def train(self, mode: bool = True) -> "Swapping":
        """What learns is the same in either mode, and what is frozen must keep its statistics."""
        return super().train(False)

    def swap(self, batch: Example) -> tuple[Tensor, dict[str, Tensor]]:
        """The swapped faces, and the embeddings that they should have."""
        target, wanted = batch["target"], self.judges.embed(batch["structure"], batch["texture"])
        with unmixed(target):  # W+ is too fine for half precision
            w = self.e4e.invert(target)
            change = self.mappers(w, *(wanted[kind].float() for kind in self.mappers.kinds))
            return resized(self.e4e.decoder(w + change), target.shape[-1]), wanted

    def terms(self, batch: Example, swapped: Tensor, wanted: dict[str, Tensor]) -> dict[str, Tensor]:
        if "goal" in batch:  # a recogniser sees texture too, so a face of two people is like neither
            theirs = self.judges.embedding("arcface", batch["goal"])
            wanted = wanted | {"arcface": theirs.where(batch["mixed"][:, None], wanted["arcface"])}
        target, terms = batch["target"], self.judges.terms(swapped, wanted)
        terms["reconstruction"] = losses.reconstruction(swapped, target, batch["same"])
        if self.consistency:
            faces = swapped, target, batch["structure"], batch["texture"]
            terms |= self.consistency(*(self._framed(each, self.consistency.framing) for each in faces))
        if self.parser:
            terms["segmentation"] = losses.segmentation(self.parser, *map(self._framed, (swapped, target)))
        if critic := self.discriminator:
            held = {name: weight.detach() for name, weight in critic.named_parameters()}
            logits = functional_call(critic, held, resized(self._framed(swapped), critic.config.size))
            terms["adversarial"] = losses.adversarial(logits, real=True)
        return terms

    def _framed(self, faces: Tensor, framing: float = 1.0) -> Tensor:
        return reframed(faces, self.e4e.config.framing, framing)

    def forward(self, batch: Example) -> Tensor:
        """Its value is the mappers' loss. Its gradient also trains the discriminator, on that one's own."""
        swapped, wanted = self.swap(batch)
        loss = losses.total(self.terms(batch, swapped, wanted))
        if "goal" in batch:
            loss = loss + IMITATION * pixel_gap(swapped, batch["goal"], emphasis(batch["mask"]))
        if critic := self.discriminator:
            for faces, real in ((batch["target"], True), (swapped.detach(), False)):
                logits = critic(resized(self._framed(faces), critic.config.size))
                own = losses.adversarial(logits.float(), real)
                loss = loss + (own - own.detach())
        return loss

    def samples(self, batch: Example) -> Tensor:
        """Rows of the faces that lend structure and texture, the targets, and the swaps."""
        return sheet([batch["structure"], batch["texture"], batch["target"], self.swap(batch)[0]])
