"""Small mappers learn from the photo engine's swaps: first in W+ alone, which is quick, then in pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Generator, Tensor, nn
from torch.utils.data import default_collate

from ..networks.e4e import E4E
from ..networks.mappers import Mappers
from ..renderers.filters import blur
from ..swapping.losses import Judges
from .chance import chance_of, happens, picked
from .jitter import moved, staged, tinted
from .swapping import TAKEN
from .swaps import CELLS, OWNERS, PEOPLE, View
from .tasks import Example, sheet

CASTS = 4  # the first is the people as they are, and in each of the others all of them look different
OWN = [0, *range(CELLS, len(OWNERS))]  # the views of a photo's own person
DOUBT = 0.25  # noise on the embeddings, as a share of their spread, against learning each person by heart


@dataclass(frozen=True)
class Swap:
    """`goal` is `target` with the structure and the texture of those views."""

    target: View
    structure: View
    texture: View
    goal: View
    cast: int


def swap_of(files: Sequence[Path], seed: int, number: int) -> Swap:
    chance = chance_of(seed, number, 7)
    file, cell = picked(files, chance), 0 if happens(0.3, chance) else picked(range(CELLS), chance)
    target, owners = View(file, cell), OWNERS[cell]
    person = picked([each for each in range(PEOPLE) if each not in owners], chance)
    home = View(file, OWNERS.index((person, person))).owners()[0]
    source = View(home, picked(OWN if person else OWN[1:], chance))
    taken = [happens(TAKEN, chance) for _ in owners]
    texture, structure = (source if each else target for each in taken)
    wanted = tuple(person if each else own for each, own in zip(taken, owners, strict=True))
    return Swap(target, structure, texture, View(file, OWNERS.index(wanted)), picked(range(CASTS), chance))


def recast(view: View, cast: int) -> Tensor:
    """`View.face`, where a cast bends each person's structure and tints their texture in one way."""
    face = view.face()
    if not cast:
        return face
    texture, structure, photo = (_chance(file, cast) for file in (*view.owners(), view.file))
    face = staged(face, photo)
    near = blur(face[3:], face.shape[-1] / 32)
    face = face.lerp(moved(face[None], 0, 0.007, structure, mirrors=False)[0], (3 * near).clamp(max=1))
    face = face.lerp(tinted(face, 0.07, texture), near)
    return face.flip(-1) if cast % 2 else face


def _chance(file: Path, cast: int) -> Generator:
    return chance_of(int(file.stem, 16), cast)


def pictured(files: Sequence[Path], seed: int, number: int) -> Example:
    """As `swapping.pair` gives, with the photo engine's answer."""
    swap = swap_of(files, seed, number)
    faces = {
        name: recast(getattr(swap, name), swap.cast) for name in ("target", "structure", "texture", "goal")
    }
    return {
        **{name: 2 * face[:3] - 1 for name, face in faces.items()},
        "mask": faces["goal"][3:],
        "same": torch.tensor(float(swap.goal == swap.target)),
        "mixed": torch.tensor(swap.structure != swap.texture),
    }


class Encodings:
    """Each view's W+ and embeddings in each cast, worked out when first asked for."""

    def __init__(self, e4e: E4E, judges: Judges) -> None:
        self.e4e, self.judges, self.table = e4e, judges, cache(self._encoded)

    @torch.no_grad()
    def _encoded(self, file: Path) -> dict[str, Tensor]:
        casts = []
        for cast in range(CASTS):
            faces = 2 * torch.stack([recast(View(file, index), cast)[:3] for index in range(len(OWNERS))]) - 1
            faces = faces.to(self.e4e.latent_avg.device, memory_format=torch.channels_last)
            casts.append({"w": self.e4e.invert(faces), **self.judges.embed(faces, faces)})
        return {name: values.cpu() for name, values in default_collate(casts).items()}

    def standardise(self, mappers: Any, files: Sequence[Path]) -> None:
        for kind, reader in mappers.readers.items():
            reader.measure(
                torch.cat([self.table(file)[kind].flatten(0, 1) for file in files]).to(reader.mean)
            )

    def example(self, files: Sequence[Path], seed: int, number: int) -> Example:
        swap = swap_of(files, seed, number)

        def read(view: View, name: str) -> Tensor:
            return self.table(view.file)[name][swap.cast, view.index]

        lent = {
            kind: read(swap.texture if kind == "albedo" else swap.structure, kind) for kind in self.judges
        }
        return {"w": read(swap.target, "w"), "goal": read(swap.goal, "w"), **lent}


class Imitating(nn.Module):
    def __init__(self, mappers: Mappers, e4e: E4E) -> None:
        super().__init__()
        self.mappers, self.decoder = mappers, e4e.decoder

    def fused(self, batch: Example) -> Tensor:
        def lent() -> Iterator[Tensor]:
            for each in (batch[kind] for kind in self.mappers.kinds):
                yield each + DOUBT * self.training * each.std(0, correction=0) * torch.randn_like(each)

        return batch["w"] + self.mappers(batch["w"], *lent())

    def forward(self, batch: Example) -> Tensor:
        return 100 * (self.fused(batch).float() - batch["goal"]).square().mean()

    def samples(self, batch: Example) -> Tensor:
        """Rows of targets, swaps and goals."""
        rows = [self.decoder(w) for w in (batch["w"], self.fused(batch), batch["goal"])]
        return sheet(rows)
