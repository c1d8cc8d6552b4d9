"""A small recogniser learns by ArcFace's loss. Each photo is a person, whom swaps show on other heads."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..networks.arcface import ArcFace
from .chance import chance_of, happens, picked
from .jitter import moved, side_lit, softened, staged, tinted
from .swaps import OWNERS, View
from .tasks import Example, sheet

SCALE, MARGIN = 24, 0.3
SHARES = torch.tensor([0.4, 0.6])  # of a face that has one person's texture and another's structure
WHOLE = [index for index, (texture, structure) in enumerate(OWNERS) if texture == structure]


def person(classes: Mapping[Path, int], files: Sequence[Path], seed: int, number: int) -> Example:
    chance = chance_of(seed, number, 4)
    view = View(picked(files, chance), picked(WHOLE if happens(0.6, chance) else range(len(OWNERS)), chance))
    face = staged(moved(view.face()[None], 0.012, 0.001, chance)[0], chance)
    return {
        "face": 2 * softened(tinted(side_lit(face, 0.2, chance), 0.14, chance), chance)[:3] - 1,
        "owners": torch.tensor([classes[owner] for owner in view.owners()]),
    }


class Recognising(nn.Module):
    def __init__(self, recogniser: ArcFace, people: int) -> None:
        super().__init__()
        self.recogniser = recogniser
        self.centres = nn.Parameter(0.05 * torch.randn(people, recogniser.config.embedding))

    def forward(self, batch: Example) -> Tensor:
        faces = batch["face"].contiguous(memory_format=torch.channels_last)
        cosines = (self.recogniser.embed(faces) @ F.normalize(self.centres).T).float()
        shares = SHARES.to(cosines).expand(len(faces), 2)
        truth = torch.zeros_like(cosines).scatter_add_(1, batch["owners"], shares)
        angles = cosines.clamp(-0.999, 0.999).acos() + MARGIN * truth
        return F.cross_entropy(SCALE * angles.cos(), truth)

    def samples(self, batch: Example) -> Tensor:
        """What it is shown."""
        return sheet([self.recogniser.inner(batch["face"])])
