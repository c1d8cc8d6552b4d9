"""Prepare: a folder of photos as a cache of aligned pictures and snapshots, one file to a photo."""

import shutil
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from pathlib import Path
from random import Random

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.files import replacing
from ..core.host import Host, reported
from ..editing.aligned import Square, aligned, aligned_snapshots, edited_frame
from ..editing.photo import warp_photo
from ..faces.choosing import Selection
from ..faces.deca import Estimator
from ..faces.estimate import Models, estimate, find_faces
from ..faces.portrait import Portrait
from ..media.pictures import read_picture, to_tensor
from ..networks.diffae import DiffAEConfig
from .photos import by_content, digest, photos_in
from .processes import processes
from .variants import crossed, varied

NOTES = {"format": "facewright-examples", "version": "1"}
HELD_OUT = 25  # of twice as many photos or more, one in so many is held out, chosen by its content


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


@dataclass(frozen=True)
class Cache:
    """`draw` takes a photo's key, all the photos and the keys of those that may lend to it. It gives the
    file's tensors, and the keys of those that did."""

    name: str
    square: DiffAEConfig | Square
    views: int
    draw: Callable[[str, Mapping[str, Path], Sequence[str]], tuple[dict[str, Tensor], list[str]]]
    apart: bool = False  # held-out photos borrow from each other, not from those that are trained on


def read_views(file: Path) -> Tensor:
    return load_file(file)["views"]


@lru_cache(maxsize=2)
def _order(count: int, seed: int, epoch: int) -> Tensor:
    return torch.randperm(count, generator=torch.Generator().manual_seed(hash((seed, epoch))))


def nth_view(files: int, per_file: int, seed: int, number: int) -> tuple[int, int]:
    """The file, and the view in it, of a run's example of that number. Each epoch shows every view once."""
    epoch, place = divmod(number, files * per_file)
    return divmod(int(_order(files * per_file, seed, epoch)[place]), per_file)


def prepare(
    folder: Path,
    config: DiffAEConfig | Square,
    multiplying: Multiplying,
    shop: Workshop,
    shape: Tensor | None = None,
) -> Examples:
    """A `shape` stands in for each face's own in the snapshots. What is cached already is not made again."""
    settings = (config.size, config.framing, astuple(multiplying), shop.estimator and shop.estimator.name)

    def draw(
        key: str, photos: Mapping[str, Path], pool: Sequence[str]
    ) -> tuple[dict[str, Tensor], list[str]]:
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
    photos, skipped = by_content(photos_in(folder, shop.folder), shop.host)
    held = {key for key in photos if len(photos) >= 2 * HELD_OUT and int(key, 16) % HELD_OUT == 0}
    sides = [dict.fromkeys(key for key in photos if (key in held) == side) for side in (False, True)]
    donors = {key: sides[cache.apart and key in held] for key in photos}
    few = f"-{len(photos)}" * (cache.apart and len(photos) < 8 * HELD_OUT)  # they may lend to themselves
    home, pools = shop.folder / "prepared" / (cache.name + few), list(map(list, sides))
    files = {key: home / f"{key}.safetensors" for key in photos}
    wanted = [key for key in photos if not _cached(files[key], donors[key])]
    _check_room(home, len(wanted) * cache.views * 9 * cache.square.size**2)
    for key in reported(_from_own_share(wanted), shop.host):
        if _cached(files[key], donors[key]):
            continue
        try:
            tensors, others = cache.draw(key, photos, pools[cache.apart and key in held])
        except FacewrightError as error:
            skipped.append(str(error))
            del files[key]
            continue
        with replacing(files[key]) as partial:
            save_file(tensors, partial, {**NOTES, "donors": " ".join(others)})
    kept, out = (tuple(files[key] for key in side if key in files) for side in sides)
    if not kept:
        raise FacewrightError(
            " ".join([f"'{folder}' has no photo with a usable face. Add some.", *skipped[:3]])
        )
    size, framing = cache.square.size, cache.square.framing
    return Examples(kept, out, cache.views, size, framing, shop.head, (*sorted(skipped),))


def several(examples: Examples, folder: Path) -> Examples:
    if len(examples.files) < 2:
        raise FacewrightError(f"'{folder}' has one usable photo, and swaps need pairs. Add many more.")
    return examples


def _cached(file: Path, donors: Container[str]) -> bool:
    """Whole, and with no skin from a photo that has since been taken out."""
    try:
        with safe_open(file, "pt") as opened:
            return all(key in donors for key in (opened.metadata() or {}).get("donors", "").split())
    except (OSError, SafetensorError):
        return False


def _check_room(cache: Path, needed: int) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    if needed > (free := shutil.disk_usage(cache).free) / 2:
        raise FacewrightError(
            f"The prepared photos would take {needed / 1e9:.1f} GB, over half of the {free / 1e9:.1f} GB "
            f"free in '{cache.parent}'. Make room, or ask for fewer variants and crosses."
        )


def _from_own_share(keys: list[str]) -> list[str]:
    """Each process starts elsewhere, and then finds the others' work in the cache."""
    state = processes()
    start = state.process_index * len(keys) // state.num_processes
    return keys[start:] + keys[:start]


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
