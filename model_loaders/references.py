"""From what a user calls a model to its file, which is fetched if it may be."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath

from ..core.errors import FacewrightError
from ..core.host import Host
from .catalogue import CATALOGUE, Entry
from .hub import LARGEST, SCHEME, HubFile, download


def locate(reference: str, folders: Sequence[Path], host: Host, *, confined: bool) -> Path:
    """A catalogue name, a name within the folders, an `hf:` reference or, unless `confined`, any path."""
    if reference in CATALOGUE:
        return _official(CATALOGUE[reference], folders, host)
    if reference.startswith(SCHEME):
        return _shared(HubFile.parse(reference), folders, host)
    if confined and not inner_parts(reference):
        raise FacewrightError(
            f"{reference!r} is not a name within the models folder. "
            f"Put the file in '{folders[0]}' and give its name there."
        )
    if path := find(reference, folders, confined):
        return path
    raise FacewrightError(
        f"There is no model called {reference!r}. Put it in '{folders[0]}', "
        f"or give an {SCHEME} reference or one of: {', '.join(CATALOGUE)}."
    )


def find(name: str, folders: Sequence[Path], confined: bool) -> Path | None:
    """Within the folders or, unless `confined`, at any path."""
    anywhere = [] if confined or not name else [Path(os.path.expanduser(name))]  # noqa: PTH111
    parts = inner_parts(name)
    return _first([*anywhere, *(folder.joinpath(*parts) for folder in folders if parts)])


def inner_parts(name: str) -> tuple[str, ...]:
    """Empty if the name could leave a folder on any system. Links are the user's own, and are followed."""
    path = PureWindowsPath(name)  # it splits at both slashes; Windows also reads ".. " as ".."
    leaves = path.anchor or any(":" in part or not part.strip(". ") for part in path.parts)
    return () if leaves else path.parts


def _first(paths: Iterable[Path]) -> Path | None:
    """Not a device. `Path`'s own tests would raise for a name that is too long."""
    return next((path for path in paths if os.path.isfile(path) or os.path.isdir(path)), None)  # noqa: PTH112, PTH113


def _official(entry: Entry, folders: Sequence[Path], host: Host) -> Path:
    if path := entry.find(folders):
        return path
    if not (entry.hub and entry.downloads):
        raise FacewrightError(f"{entry.title} is missing. {entry.instructions(folders[0])}")
    source, largest = HubFile.parse(entry.hub), max(entry.size or 0, LARGEST)
    logging.getLogger("facewright").warning("Downloading %s. Its licence: %s.", entry.title, entry.licence)
    try:
        return download(source, folders[0] / entry.file, host, entry.sha256, largest)
    except FacewrightError as error:
        raise FacewrightError(f"{error} {entry.instructions(folders[0])}") from None


def _shared(source: HubFile, folders: Sequence[Path], host: Host) -> Path:
    if not source.file.endswith(".safetensors"):
        raise source.failure("only .safetensors files come from the Hub, as others can hold code. Choose one")
    kept = _first(folder / source.place for folder in folders)
    return kept or download(source, folders[0] / source.place, host)
