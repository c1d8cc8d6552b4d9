"""`facewright demo`: edits and swaps of the sample portraits. Its help starts without torch."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from ..core.host import reported
from ..media.samples import SAMPLES
from . import terminal
from .flags import add_models

WOMAN, MAN, SMILE = (SAMPLES[name] for name in ("woman", "man", "smile"))
Shots = dict[str, tuple[str, dict[str, Any]]]  # file name: (caption, keywords)
EDITS: Shots = {
    "edit-turn-and-smile": ("yaw 20, smile 0.6", {"yaw": 20, "smile": 0.6}),
    "edit-light": ("light from 60 degrees", {"light_azimuth": 60}),
    "edit-copied-expression": ("another face's expression", {"like": SMILE}),
}
SWAPS: Shots = {
    "swap-full": ("her face on him", {"mode": "full"}),
    "swap-structure": ("her structure only", {"mode": "structure"}),
    "swap-texture": ("her texture only", {"mode": "texture"}),
}
CELL = 448


def add_flags(parser: ArgumentParser) -> None:
    where = "the folder to write (default ./%(default)s)"
    parser.add_argument("-o", "--output", type=Path, default="facewright-demo", metavar="DIR", help=where)
    add_models(parser)


def run(values: dict[str, Any]) -> None:
    """Write each result, then all of them beside the originals."""
    from PIL import Image

    from ..api import edit, swap
    from ..evaluation.sheets import Cell, page
    from ..media.pictures import read_picture, write_picture

    def cell(caption: str, picture: Image.Image) -> Cell:
        picture.thumbnail((CELL, CELL), Image.Resampling.LANCZOS)
        return Cell(caption, picture)

    folder, models = values["output"], values["models"]
    terminal.load(models)
    edits, swaps = ([cell("the sample", read_picture(path))] for path in (WOMAN, MAN))
    paths, host = [], terminal.Terminal("Editing the samples.")
    for name, (caption, keywords) in reported([*EDITS.items(), *SWAPS.items()], host):
        row, make = (edits, partial(edit, WOMAN)) if name in EDITS else (swaps, partial(swap, WOMAN, MAN))
        picture = make(models=models, **keywords)
        paths.append(folder / f"{name}.png")
        write_picture(picture, paths[-1])
        row.append(cell(caption, picture))
    paths.append(folder / "side-by-side.jpg")
    write_picture(page([edits, swaps]), paths[-1])
    terminal.show(paths)
