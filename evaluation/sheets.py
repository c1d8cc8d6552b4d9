"""Contact sheets of edits and swaps: figures do not see smears, seams or false teeth."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import Any

from PIL import Image, ImageDraw, ImageFont, ImageOps

from ..core.errors import FacewrightError, NoFaceError
from ..media.pictures import read_picture, to_pil, to_tensor, write_picture
from . import Maker
from .judge import read
from .measures import INNER, eye_span

EDITS: dict[str, dict[str, Any]] = {
    "yaw +15": {"yaw": 15},
    "yaw -15": {"yaw": -15},
    "pitch +10": {"pitch": 10},
    "pitch -10": {"pitch": -10},
    "smile": {"smile": 0.8},
    "parted mouth": {"mouth_open": 0.3},
    "wink": {"wink": 1.0},
    "side light": {"light_azimuth": 60},
}
SWAPS = ("full", "structure", "texture")
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}
HEAD, FACE = 3.4, 2.1  # the sides of the two crops, in eye spans
CAPTION, PAPER, INK = 22, "#202020", "#f0f0f0"


@dataclass(frozen=True)
class Cell:
    caption: str
    content: Image.Image | str  # a picture, or why there is none


@dataclass(frozen=True)
class Portrait:
    name: str
    picture: Image.Image
    head: tuple[int, int, int, int]
    face: tuple[int, int, int, int]

    @classmethod
    def load(cls, path: Path) -> "Portrait":
        picture = to_pil(to_tensor(read_picture(path, "portrait"))[:3])
        try:
            landmarks = read(picture).landmarks
        except NoFaceError:  # the engine finds faces that dlib does not: show those whole
            return cls(path.name, picture, (0, 0, *picture.size), (0, 0, *picture.size))
        (x, y), span = landmarks[INNER].mean(0), eye_span(landmarks)
        head = _square(x, y - 0.25 * span, HEAD * span, picture)
        return cls(path.name, picture, head, _square(x, y, FACE * span, picture))


Shot = tuple[str, Image.Image, Portrait]  # a caption, a picture, and the portrait whose framing it shares


def pictures_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix.lower() in SUFFIXES)


def contact_sheets(
    folder: Path,
    out: Path,
    edit: Maker,
    swap: Maker,
    people: int | None = None,
    per_page: int = 4,
    cell: int = 256,
    progress: Callable[[int, int], None] | None = None,
) -> list[Path]:
    """Write sheets of the first `people` portraits in `folder`, and return their paths.

    `edits-NN.jpg` and `swaps-NN.jpg` hold `per_page` rows of heads, `cell` pixels wide. `full-size/` has
    one page of unscaled face crops for each row. Each face is swapped onto the next, the last onto the first.
    """
    if min(per_page, cell, 1 if people is None else people) < 1:
        raise FacewrightError("people, per_page and cell must each be 1 or more.")
    paths = pictures_in(Path(folder))[:people]
    if not paths:
        raise FacewrightError(f"There are no pictures in '{folder}'. Name a folder of portraits.")
    report = progress or (lambda done, total: None)
    edits, swaps = (Album(Path(out), kind, per_page, cell) for kind in ("edits", "swaps"))
    faces = []
    for done, path in enumerate(paths, 1):
        if edits.add(path.stem, partial(_edits, path, edit)):
            faces.append(path)
        report(done, 2 * len(paths))
    for done, (source, target) in enumerate(zip(faces, faces[1:] + faces[:1], strict=True), 1):
        swaps.add(f"{source.stem}-onto-{target.stem}", partial(_swaps, source, target, swap))
        report(2 * len(paths) - len(faces) + done, 2 * len(paths))
    return edits.close() + swaps.close()


def _edits(path: Path, edit: Maker) -> Iterator[Shot]:
    portrait = Portrait.load(path)
    yield f"photo: {portrait.name}", portrait.picture, portrait
    for caption, controls in EDITS.items():
        yield caption, edit(portrait.picture, **controls), portrait


def _swaps(source_path: Path, target_path: Path, swap: Maker) -> Iterator[Shot]:
    source, target = Portrait.load(source_path), Portrait.load(target_path)
    yield f"source: {source.name}", source.picture, source
    yield f"target: {target.name}", target.picture, target
    for mode in SWAPS:
        yield mode, swap(source.picture, target.picture, mode=mode), target


class Album:
    """Writes pages as they fill, so that a large folder needs no more memory than a small one."""

    def __init__(self, out: Path, kind: str, per_page: int, cell: int) -> None:
        self.out, self.kind, self.per_page, self.cell = out, kind, per_page, cell
        self.rows: list[list[Cell]] = []
        self.pages: list[Path] = []
        self.crops: list[Path] = []

    def add(self, name: str, make: Callable[[], Iterable[Shot]]) -> bool:
        """Add a row. If it cannot be made, the row says why and the answer is False."""
        shots, problem = [], []
        try:
            for shot in make():
                shots.append(shot)
        except FacewrightError as error:
            problem = [Cell(name, str(error))]
        self.rows.append([Cell(text, self._reduce(p.crop(who.head))) for text, p, who in shots] + problem)
        if not problem:
            crops = [Cell(text, picture.crop(who.face)) for text, picture, who in shots]
            self.crops.append(self.out / "full-size" / f"{self.kind}-{len(self.crops) + 1:02}-{name}.jpg")
            write_picture(page([crops[i : i + 3] for i in range(0, len(crops), 3)]), self.crops[-1])
        if len(self.rows) == self.per_page:
            self._turn_page()
        return not problem

    def close(self) -> list[Path]:
        if self.rows:
            self._turn_page()
        return self.pages + self.crops

    def _reduce(self, picture: Image.Image) -> Image.Image:
        return ImageOps.pad(picture, (self.cell, self.cell), Image.Resampling.LANCZOS, PAPER)

    def _turn_page(self) -> None:
        self.pages.append(self.out / f"{self.kind}-{len(self.pages) + 1:02}.jpg")
        write_picture(page(self.rows), self.pages[-1])
        self.rows = []


def _square(x: float, y: float, side: float, picture: Image.Image) -> tuple[int, int, int, int]:
    """A square about (x, y), moved and cut to fit the picture."""
    width, height = min(round(side), picture.width), min(round(side), picture.height)
    left = min(max(round(x - width / 2), 0), picture.width - width)
    top = min(max(round(y - height / 2), 0), picture.height - height)
    return left, top, left + width, top + height


def page(rows: Sequence[Sequence[Cell]]) -> Image.Image:
    """A captioned grid whose cells fit the largest picture."""
    sizes = [cell.content.size for row in rows for cell in row if isinstance(cell.content, Image.Image)]
    width, height = map(max, zip(*sizes or [(256, 256)], strict=True))
    sheet = Image.new("RGB", (width * max(map(len, rows)), (height + CAPTION) * len(rows)), PAPER)
    for j, row in enumerate(rows):
        for i, cell in enumerate(row):
            sheet.paste(_tile(cell, width, height), (i * width, j * (height + CAPTION)))
    return sheet


def _tile(cell: Cell, width: int, height: int) -> Image.Image:
    tile = Image.new("RGB", (width, height + CAPTION), PAPER)
    draw, font = ImageDraw.Draw(tile), ImageFont.load_default(15)
    draw.text((4, 2), cell.caption, INK, font)
    if isinstance(cell.content, str):
        draw.text((4, CAPTION + 4), fill(cell.content, max(width // 8, 1)), "#ff9080", font)
    else:
        tile.paste(cell.content, (0, CAPTION))
    return tile
