"""A cache of photo-engine swaps: each photo in the skins and shapes of a few others, with their targets."""

from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path
from random import Random

import torch
from safetensors import safe_open
from torch import Tensor

from ..core.errors import FacewrightError
from ..editing.aligned import Square, aligned, edited_frame
from ..editing.photo import warp_photo
from ..faces.portrait import Portrait
from ..faces.regions import whole_face
from ..swapping.identity import Identity, transfer_identity, turned_away
from .cache import NOTES, Cache, Entry, Photos
from .examples import Examples, Workshop, as_bytes, cached, several
from .photos import digest
from .targets import albedo_map, depth_map, reading
from .variants import crossed, varied

PEOPLE, VARIANTS, MAP = 4, 2, 64  # a photo's own person comes first
CELLS = PEOPLE**2
# For each of a file's views, whose texture and whose structure it has. Variants of the photo come last.
OWNERS = [*product(range(PEOPLE), repeat=2), *[(0, 0)] * VARIANTS]


@dataclass(frozen=True)
class View:
    """One face in the cache."""

    file: Path
    index: int

    def face(self) -> Tensor:
        """`[4, S, S]` in 0..1: the picture, and a mask of the face."""
        return self._read("faces", self.index) / 255

    def maps(self) -> dict[str, Tensor]:
        texture, structure = OWNERS[self.index]
        return {
            "depth": self._read("depth", structure).float(),
            "albedo": self._read("albedo", texture).float(),
        }

    def reading(self) -> Tensor:
        return self._read("readings", self.index)

    def owners(self) -> tuple[Path, ...]:
        """The files of those whose texture and structure it has."""
        people = _people(self.file)
        return tuple(people[person] for person in OWNERS[self.index])

    def _read(self, name: str, index: int) -> Tensor:
        with safe_open(self.file, "pt") as opened:
            return opened.get_slice(name)[index : index + 1][0]


def _people(file: Path) -> list[Path]:
    with safe_open(file, "pt") as opened:
        return [file, *map(file.with_stem, opened.metadata()["donors"].split())]


def prepare_swaps(folder: Path, square: Square, shop: Workshop) -> Examples:
    """Each photo borrows from the next few in order, so that it is read only once."""

    @lru_cache(maxsize=2 * PEOPLE)
    def read(photo: Path) -> Portrait:
        portrait = shop.read(photo)
        if problem := turned_away(f"photo '{photo}'", portrait.main):
            raise problem
        return portrait

    def draw(key: str, photos: Photos, pool: Sequence[str]) -> Entry:
        portrait, at = read(photos[key]), bisect(pool, key)
        donors: list[tuple[str, Portrait]] = []
        while len(donors) < PEOPLE - 1:  # it ends, as the pool holds the photo itself
            other, at = pool[at % len(pool)], at + 1
            with suppress(FacewrightError):  # that photo is reported in its own turn
                donors.append((other, read(photos[other])))
        return _swaps(portrait, [each for _, each in donors], square, Random(key)), [key for key, _ in donors]

    name = digest(NOTES, "swaps", square, OWNERS, shop.estimator and shop.estimator.name)
    return several(cached(folder, Cache(name, square, len(OWNERS), draw, apart=True), shop), folder)


@torch.inference_mode()
def _swaps(portrait: Portrait, donors: list[Portrait], square: Square, chance: Random) -> dict[str, Tensor]:
    skins = [portrait, *(crossed(portrait, donor) for donor in donors)]
    rows = [
        [skin, *(transfer_identity(each, skin, Identity("structure")) for each in donors)] for skin in skins
    ]
    views = [*(each for row in rows for each in row), *(varied(portrait, chance) for _ in range(VARIANTS))]
    faces, readings = zip(*(_view(each, square) for each in views), strict=True)
    return {
        "faces": torch.stack(faces),
        "readings": torch.stack(readings),
        "depth": torch.stack([depth_map(each.main, MAP) for each in rows[0]]).half(),
        "albedo": torch.stack([albedo_map(each.picture, each.main, MAP) for each in skins]).half(),
    }


def _view(portrait: Portrait, square: Square) -> tuple[Tensor, Tensor]:
    subject, frame = portrait.main, edited_frame(portrait.main, square)
    mask = 2 * whole_face(subject.edited.landmarks(subject.head), frame) - 1
    face = as_bytes(torch.cat([aligned(warp_photo(portrait).picture, frame), mask]))
    return face, reading(portrait.picture, subject, frame)
