"""The cache of prepared photos, one file to a photo. Several processes may fill it together."""

import shutil
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.files import replacing
from ..core.host import Host, reported
from ..editing.aligned import Square
from ..networks.diffae import DiffAEConfig
from .processes import processes

NOTES = {"format": "facewright-examples", "version": "1"}
HELD_OUT = 25  # of twice as many photos or more, one in so many is held out, chosen by its content
Photos = Mapping[str, Path]  # by the key of their content
Files = tuple[Path, ...]
Entry = tuple[dict[str, Tensor], list[str]]  # a file's tensors, and the keys of the photos that lent to it


@dataclass(frozen=True)
class Cache:
    """`draw` takes a photo's key, all the photos and the keys of those that may lend to it."""

    name: str
    square: DiffAEConfig | Square
    views: int
    draw: Callable[[str, Photos, Sequence[str]], Entry]
    apart: bool = False  # held-out photos borrow from each other, not from those that are trained on

    def fill(self, photos: Photos, root: Path, host: Host) -> tuple[Files, Files, list[str]]:
        """The files to train on, those that are held out, and why any photo could not be used."""
        held = {key for key in photos if len(photos) >= 2 * HELD_OUT and int(key, 16) % HELD_OUT == 0}
        sides = [dict.fromkeys(key for key in photos if (key in held) == side) for side in (False, True)]
        donors = {key: sides[self.apart and key in held] for key in photos}
        few = self.apart and len(photos) < 8 * HELD_OUT  # they may lend to themselves
        home = root / (f"{self.name}-{len(photos)}" if few else self.name)
        files, skipped = {key: home / f"{key}.safetensors" for key in photos}, []
        wanted = [key for key in photos if not _cached(files[key], donors[key])]
        _check_room(home, len(wanted) * self.views * 9 * self.square.size**2)
        for key in reported(_from_own_share(wanted), host):
            if _cached(files[key], donors[key]):
                continue
            try:
                tensors, lenders = self.draw(key, photos, list(donors[key]))
            except FacewrightError as error:
                skipped.append(str(error))
                del files[key]
                continue
            with replacing(files[key]) as partial:
                save_file(tensors, partial, {**NOTES, "donors": " ".join(lenders)})
        kept, out = (tuple(files[key] for key in side if key in files) for side in sides)
        return kept, out, skipped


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
