"""Prepare: a folder of photos as a cache of aligned pictures and snapshots, one file to a photo."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.files import replacing
from ..core.host import Host, reported
from ..editing.aligned import aligned, aligned_snapshots, edited_frame
from ..editing.photo import warp_photo
from ..faces.controls import Selection
from ..faces.deca import Estimator
from ..faces.estimate import Models, estimate, find_faces
from ..faces.portrait import Portrait
from ..media.pictures import read_picture, to_tensor
from ..networks.diffae import DiffAEConfig
from .processes import processes
from .variants import crossed, varied

NOTES = {"format": "facewright-examples", "version": "1"}
HELD_OUT = 25  # of twice as many photos or more, one in so many is held out, chosen by its content
COMPANIONS = {".txt", ".json", ".csv", ".xmp", ".aae", ".db", ".ini"}  # what tools leave beside photos


@dataclass(frozen=True)
class Multiplying:
    variants: int
    crosses: int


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
    """Each file holds bytes of shape `[people, views, 9, S, S]`: picture, normals and shading."""

    files: tuple[Path, ...]
    held_out: tuple[Path, ...]
    views: int  # to a file
    size: int
    framing: float
    head: str
    skipped: tuple[str, ...]  # why, for each photo that could not be used

    def report(self) -> str:
        used, held, skipped = map(len, (self.files, self.held_out, self.skipped))
        counts = f"{used} photos to train on, {held} held out, {skipped} skipped."
        return "\n".join([counts, *self.skipped])


def photos_in(folder: Path) -> list[Path]:
    """With those in its subfolders, but no hidden files."""
    if not folder.is_dir():
        raise FacewrightError(f"'{folder}' is not a folder. Name one that holds photos.")
    shown = (
        path
        for path in folder.rglob("*")
        if not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
    return sorted(path for path in shown if path.is_file() and path.suffix.lower() not in COMPANIONS)


def read_views(file: Path) -> Tensor:
    return load_file(file)["views"]


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def prepare(
    folder: Path, config: DiffAEConfig, multiplying: Multiplying, shop: Workshop, shape: Tensor | None = None
) -> Examples:
    """A `shape` stands in for each face's own in the snapshots. What is cached already is not made again."""
    photos, skipped = _by_content(photos_in(folder))
    held = {key for key in photos if len(photos) >= 2 * HELD_OUT and int(key, 16) % HELD_OUT == 0}
    others = [photo for key, photo in photos.items() if key not in held]
    settings = (
        NOTES,
        config.size,
        config.framing,
        astuple(multiplying),
        shop.estimator and shop.estimator.name,
    )
    cache = shop.folder / "prepared" / digest(*settings, shape is None or shape.tolist())
    files = {key: cache / f"{key}.safetensors" for key in photos}
    for key in reported(_from_own_share(list(photos)), shop.host):
        try:
            if not files[key].exists():
                rows = _people(shop.read(photos[key]), others, multiplying, shop, Random(key))
                views = torch.stack(
                    [torch.stack([_view(each, config, shape) for each in row]) for row in rows]
                )
                with replacing(files[key]) as partial:
                    save_file({"views": views}, partial, NOTES)
        except FacewrightError as error:
            skipped.append(str(error))
            del files[key]
    if not files.keys() - held:
        raise FacewrightError(
            " ".join([f"'{folder}' has no photo with a usable face. Add some.", *skipped[:3]])
        )
    kept, out = (
        tuple(file for key, file in files.items() if (key in held) == side) for side in (False, True)
    )
    count = (1 + multiplying.crosses) * (1 + multiplying.variants)
    return Examples(kept, out, count, config.size, config.framing, shop.head, tuple(sorted(skipped)))


def _by_content(photos: Sequence[Path]) -> tuple[Mapping[str, Path], list[str]]:
    """In an order that no renaming changes. Copies count once."""
    keys, skipped = {}, []
    for photo in photos:
        try:
            with photo.open("rb") as file:
                keys[hashlib.sha256(file.read(2**26)).hexdigest()[:24]] = photo
        except OSError as error:
            skipped.append(f"The photo '{photo}' cannot be opened ({error.strerror}).")
    return dict(sorted(keys.items())), skipped


def _from_own_share(keys: list[str]) -> list[str]:
    """Each process starts elsewhere, and then finds the others' work in the cache."""
    state = processes()
    start = state.process_index * len(keys) // state.num_processes
    return keys[start:] + keys[:start]


@torch.inference_mode()
def _people(
    portrait: Portrait, others: Sequence[Path], multiplying: Multiplying, shop: Workshop, chance: Random
) -> list[list[Portrait]]:
    people = [portrait]
    for _ in range(multiplying.crosses):
        try:
            people.append(crossed(portrait, shop.read(chance.choice(others))))
        except FacewrightError:  # the other photo is reported in its own turn
            people.append(portrait)
    return [[each, *(varied(each, chance) for _ in range(multiplying.variants))] for each in people]


@torch.inference_mode()
def _view(portrait: Portrait, config: DiffAEConfig, shape: Tensor | None) -> Tensor:
    subject, frame = portrait.main, edited_frame(portrait.main, config)
    if shape is not None:
        subject = replace(subject, edited=replace(subject.edited, shape=shape))
    layers = torch.cat([aligned(warp_photo(portrait).picture, frame), aligned_snapshots(subject, frame)])
    return ((layers + 1) * 127.5).round().clamp(0, 255).byte()
