"""The photos of a folder, known by their content."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.host import Host, reported

COMPANIONS = {".txt", ".json", ".csv", ".xmp", ".aae", ".db", ".ini", ".safetensors"}  # left beside photos


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def photos_in(folder: Path, work: Path) -> list[Path]:
    """With those in its subfolders, but nothing hidden, and none of the pictures that runs draw in `work`."""
    if not folder.is_dir():
        raise FacewrightError(f"'{folder}' is not a folder. Name one that holds photos.")
    root, runs = folder.resolve(), work.resolve() / "runs"
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        folder / name
        for name in names
        if name.suffix.lower() not in COMPANIONS
        and not any(part[0] == "." for part in name.parts)
        and not (root / name).is_relative_to(runs)
    )


def by_content(photos: Sequence[Path], host: Host) -> tuple[Mapping[str, Path], list[str]]:
    """In an order that no renaming changes, with copies once; and why any could not be opened."""
    keys, skipped = {}, []
    for photo in reported(photos, host):
        try:
            with photo.open("rb") as file:
                keys[hashlib.sha256(file.read(2**26)).hexdigest()[:24]] = photo
        except OSError as error:
            skipped.append(f"The photo '{photo}' cannot be opened ({error.strerror}).")
    return dict(sorted(keys.items())), skipped
