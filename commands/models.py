"""`facewright models`. Listing starts without torch."""

from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from ..core.controls import check_names
from ..model_loaders.catalogue import CATALOGUE, catalogue_lines
from ..model_loaders.folders import ASSETS
from ..model_loaders.tracker import WHEEL_BYTES, find_tracker, tracker_folders
from . import terminal
from .flags import add_models


def add_flags(parser: ArgumentParser) -> None:
    about = "download those official models or hf: references; with no name, the face tracker"
    parser.add_argument("--fetch", nargs="*", metavar="NAME", help=about)
    add_models(parser)


def run(values: dict[str, Any]) -> None:
    folders = tracker_folders(values["models"])
    if values["fetch"]:
        _fetch(values["fetch"], folders)
    elif values["fetch"] is not None:
        terminal.fetch(values["models"])
    own = [path for folder in folders for path in sorted(folder.rglob("*.safetensors"))]
    terminal.show(
        [
            *_tracker_lines(folders),
            "In the pack, under Apache-2.0:",
            *_sized(sorted(ASSETS.rglob("*.safetensors")), lambda path: path.stem),
            *["Trained or shared, under their makers' terms:"] * bool(own),
            *_sized(own, str),
            "Official models, which nothing needs unless you choose them:",
            *catalogue_lines(folders),
        ]
    )


def _sized(paths: Iterable[Path], name: Callable[[Path], str]) -> list[str]:
    return [
        f"  present  {name(path)}, {path.stat().st_size / 1e6:,.1f} MB" for path in paths if path.is_file()
    ]


def _tracker_lines(folders: Sequence[Path]) -> list[str]:
    found = find_tracker(folders)
    lines = [
        f"The face tracker (Google's, Apache-2.0, a {WHEEL_BYTES / 1e6:.0f} MB download) in {folders[0]}"
    ]
    for name, path in found.items():
        state = "ready" if path else "damaged" if (folders[0] / name).exists() else "missing"
        lines.append(f"  {state:8} {name}")
    if not all(found.values()):
        lines.append("It is fetched on first use, or now if you add --fetch.")
    return lines


def _fetch(names: Sequence[str], folders: Sequence[Path]) -> None:
    from ..model_loaders.hub import SCHEME
    from ..model_loaders.references import locate

    check_names([name for name in names if not name.startswith(SCHEME)], CATALOGUE, "official model")
    for name in names:
        locate(name, folders, terminal.Terminal(f"Fetching {name}."), confined=True)
