"""`facewright demo`: edits and swaps of the sample portraits."""

from functools import partial
from pathlib import Path

from PIL import Image

from .api import edit, swap
from .core.host import Host, reported
from .evaluation.sheets import Cell, page
from .media.pictures import read_picture, write_picture
from .media.samples import SAMPLES
from .model_loaders.tracker import Folder

WOMAN, MAN, SMILE = (SAMPLES[name] for name in ("woman", "man", "smile"))
# File name: (caption, how it is made).
SHOTS = {
    "edit-turn-and-smile": ("yaw 20, smile 0.6", partial(edit, WOMAN, yaw=20, smile=0.6)),
    "edit-light": ("light from 60 degrees", partial(edit, WOMAN, light_azimuth=60)),
    "edit-copied-expression": ("another face's expression", partial(edit, WOMAN, like=SMILE)),
    "swap-full": ("her face on him", partial(swap, WOMAN, MAN)),
    "swap-structure": ("her structure only", partial(swap, WOMAN, MAN, "structure")),
    "swap-texture": ("her texture only", partial(swap, WOMAN, MAN, "texture")),
}
CELL = 448


def write_demo(folder: Path, models: Folder, host: Host) -> list[Path]:
    """Write each result, then all of them beside the originals. Returns the paths."""
    paths, cells = [], []
    for name, (caption, make) in reported(list(SHOTS.items()), host):
        picture = make(models=models)
        paths.append(folder / f"{name}.png")
        write_picture(picture, paths[-1])
        cells.append(_cell(caption, picture))
    woman, man = (_cell("the sample", read_picture(path)) for path in (WOMAN, MAN))
    paths.append(folder / "side-by-side.jpg")
    write_picture(page([[woman, *cells[:3]], [man, *cells[3:]]]), paths[-1])
    return paths


def _cell(caption: str, picture: Image.Image) -> Cell:
    picture.thumbnail((CELL, CELL), Image.Resampling.LANCZOS)
    return Cell(caption, picture)
