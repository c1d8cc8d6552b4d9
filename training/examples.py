"""Prepare: a folder of photos as aligned pictures and snapshots to train on."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.host import Host
from ..editing.aligned import Square, aligned, aligned_snapshots, edited_frame
from ..editing.photo import warp_photo
from ..faces.choosing import Selection
from ..faces.deca import Estimator
from ..faces.estimate import Models, estimate, find_faces
from ..faces.portrait import Portrait
from ..media.pictures import read_picture, to_tensor
from ..networks.diffae import DiffAEConfig
from .cache import NOTES, Cache, Entry, Photos
from .photos import by_content, digest, photos_in
from .variants import crossed, varied


@dataclass(frozen=True)
class Multiplying:
    variants: int
    crosses: int

    @property
    def views(self) -> int:
        return (1 + self.crosses) * (1 + self.variants)


@dataclass(frozen=True, eq=False)
class Workshop:
    """Where training keeps its files, and what it reads faces with."""

    folder: Path
    models: Models
    host: Host
    estimator: Estimator | None = None

    @property
    def head(self) -> str:
        return "flame" if self.estimator else "built-in"

    @torch.inference_mode()
    def read(self, photo: Path) -> Portrait:
        """The largest face."""
        picture = to_tensor(read_picture(photo, "photo"))[:3]
        if self.estimator:
            self.host.place(self.estimator.network)
        return estimate(
            find_faces(picture, Selection(), self.models, f"photo '{photo}'"), self.models, self.estimator
        )


@dataclass(frozen=True)
class Examples:
    """`prepare` fills each file with `[people, views, 9, S, S]` bytes: picture, normals and shading."""

    files: tuple[Path, ...]
    held_out: tuple[Path, ...]
    views: int  # to a file
    size: int
    framing: float
    head: str
    skipped: tuple[str, ...]  # why, for each photo that could not be used

    @property
    def key(self) -> str:
        return digest(*((file.parent.name, file.name) for file in self.files))

    def report(self) -> str:
        used, held, skipped = map(len, (self.files, self.held_out, self.skipped))
        counts = f"{used} photos to train on, {held} held out, {skipped} skipped."
        return "\n".join([counts, *self.skipped])


def read_views(file: Path) -> Tensor:
    return load_file(file)["views"]


def prepare(
    folder: Path,
    config: DiffAEConfig | Square,
    multiplying: Multiplying,
    shop: Workshop,
    shape: Tensor | None = None,
) -> Examples:
    """A `shape` stands in for each face's own in the snapshots. What is cached already is not made again."""
    settings = (config.size, config.framing, astuple(multiplying), shop.estimator and shop.estimator.name)

    def draw(key: str, photos: Photos, pool: Sequence[str]) -> Entry:
        chance = Random(key)
        others = [chance.choice(pool or [key]) for _ in range(multiplying.crosses)]
        rows = _people(
            shop.read(photos[key]), [photos[k] for k in others], multiplying.variants, shop, chance
        )
        views = torch.stack([torch.stack([_view(each, config, shape) for each in row]) for row in rows])
        return {"views": views}, others

    name = digest(NOTES, *settings, shape is None or shape.tolist())
    return cached(folder, Cache(name, config, multiplying.views, draw), shop)


def cached(folder: Path, cache: Cache, shop: Workshop) -> Examples:
    photos, unopened = by_content(photos_in(folder, shop.folder), shop.host)
    kept, held, unusable = cache.fill(photos, shop.folder / "prepared", shop.host)
    skipped = unopened + unusable
    if not kept:
        raise FacewrightError(
            " ".join([f"'{folder}' has no photo with a usable face. Add some.", *skipped[:3]])
        )
    size, framing = cache.square.size, cache.square.framing
    return Examples(kept, held, cache.views, size, framing, shop.head, (*sorted(skipped),))


def several(examples: Examples, folder: Path) -> Examples:
    if len(examples.files) < 2:
        raise FacewrightError(f"'{folder}' has one usable photo, and swaps need pairs. Add many more.")
    return examples


@torch.inference_mode()
def _people(
    portrait: Portrait, others: Sequence[Path], variants: int, shop: Workshop, chance: Random
) -> list[list[Portrait]]:
    people = [portrait]
    for other in others:
        try:
            people.append(crossed(portrait, shop.read(other)))
        except FacewrightError:  # the other photo is reported in its own turn
            people.append(portrait)
    return [[each, *(varied(each, chance) for _ in range(variants))] for each in people]


@torch.inference_mode()
def _view(portrait: Portrait, config: DiffAEConfig | Square, shape: Tensor | None) -> Tensor:
    subject, frame = portrait.main, edited_frame(portrait.main, config)
    if shape is not None:
        subject = replace(subject, edited=replace(subject.edited, shape=shape))
    layers = torch.cat([aligned(warp_photo(portrait).picture, frame), aligned_snapshots(subject, frame)])
    return as_bytes(layers)


def as_bytes(layers: Tensor) -> Tensor:
    """From -1..1."""
    return ((layers + 1) * 127.5).round().clamp(0, 255).byte()
