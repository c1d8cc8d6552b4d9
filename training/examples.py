"""Prepare: a folder of photos as a cache of aligned pictures and snapshots, one file to a photo."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..core.controls import Controls, number
from ..core.errors import FacewrightError
from ..core.files import replacing
from ..core.host import Host, reported
from ..editing.aligned import aligned, aligned_snapshots, edited_frame
from ..editing.photo import warp_photo
from ..faces.portrait import Portrait
from ..networks.diffae import DiffAEConfig
from .variants import crossed, varied

VERSION = 1
HELD_OUT = 25  # one photo in so many, chosen by its content
Reader = Callable[[Path], Portrait]


@dataclass(frozen=True)
class Preparing(Controls):
    variants: int = number(5, 0, 32, "New poses, expressions and lights to make of each face.", step=1)
    crosses: int = number(1, 0, 8, "New people to make of each face, with another face's skin.", step=1)


@dataclass(frozen=True)
class Examples:
    """Each file holds bytes of shape `[people, views, 9, S, S]`: picture, normals and shading."""

    files: tuple[Path, ...]
    held_out: tuple[Path, ...]
    views: int  # to a file
    skipped: tuple[str, ...] = ()  # why, for each photo that could not be used


def read_views(file: Path) -> Tensor:
    return load_file(file)["views"]


def views_of(portrait: Portrait, config: DiffAEConfig, shape: Tensor | None = None) -> Tensor:
    """`[9, S, S]` bytes. A `shape` stands in for the face's own in the snapshots."""
    subject = portrait.main
    frame, picture = edited_frame(subject, config), warp_photo(portrait).picture
    layers = torch.cat([aligned(picture, frame), aligned_snapshots(subject, frame)])
    return ((layers + 1) * 127.5).round().clamp(0, 255).byte()


def prepare(
    photos: Sequence[Path], cache: Path, config: DiffAEConfig, asked: Preparing, read: Reader, host: Host
) -> Examples:
    keys = {hashlib.sha256(photo.read_bytes()).hexdigest()[:24]: photo for photo in photos}
    held = {key for key in keys if int(key, 16) % HELD_OUT == 0}
    others = [keys[key] for key in sorted(keys) if key not in held]
    files, skipped = {}, []
    for key in reported(sorted(keys), host):
        file = cache / f"{key}.safetensors"
        try:
            if not file.exists():
                views = _views(read(keys[key]), others, config, asked, read, Random(key))
                with replacing(file) as partial:
                    save_file({"views": views}, partial, {"format": "facewright-examples", "version": "1"})
            files[key] = file
        except FacewrightError as error:
            skipped.append(str(error))
    return Examples(
        tuple(file for key, file in files.items() if key not in held),
        tuple(file for key, file in files.items() if key in held),
        round((1 + asked.crosses) * (1 + asked.variants)),
        tuple(skipped),
    )


@torch.inference_mode()
def _views(
    portrait: Portrait,
    others: Sequence[Path],
    config: DiffAEConfig,
    asked: Preparing,
    read: Reader,
    chance: Random,
) -> Tensor:
    people = [portrait]
    for _ in range(round(asked.crosses)):
        try:
            people.append(crossed(portrait, read(chance.choice(others))))
        except FacewrightError:  # the other photo is reported in its own turn
            people.append(portrait)
    rows = [[each, *(varied(each, chance) for _ in range(round(asked.variants)))] for each in people]
    return torch.stack([torch.stack([views_of(view, config) for view in row]) for row in rows])
