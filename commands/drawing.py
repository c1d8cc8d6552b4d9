"""What `facewright edit` and `facewright swap` share: some flags, and writing a picture or a video."""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from ..core.streams import Stream
from ..core.timeline import Values
from ..finder import FINDING_PICTURES, Loader
from ..media.footage import RATE, Footage, is_video
from ..media.pictures import check_output, write_picture
from ..media.video import Filming, check_video_output, write_video
from ..model_loaders.library import Library
from ..pipeline import Result, returned
from . import terminal
from .flags import add_models

Results = Callable[
    [str, Values, Loader, Library], Stream[Result]
]  # an engine's `results`, given its pictures


def add_drawing_flags(parser: ArgumentParser, engines: Sequence[str]) -> None:
    formats = "a .png, .jpg or .webp, or a video: .mp4, .mov, .mkv or .webm"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=formats)
    parser.add_argument(
        "--person", type=Path, metavar="REF", help="choose the face of the person in this picture"
    )
    parser.add_argument("--protect", type=Path, metavar="MASK", help="white where nothing may change")
    parser.add_argument("--engine", choices=engines, default=engines[0], help="(default %(default)r)")
    add_models(parser)


def draw(results: Results, inputs: Sequence[Path | Footage | None], values: dict[str, Any]) -> None:
    """The first footage among `inputs` gives a video its timing and sound."""
    output, engine, models = map(values.pop, ("output", "engine", "models"))
    footage = next((each for each in inputs if isinstance(each, Footage)), None)
    filming, fps = bool(footage) or is_video(output), values.pop("fps", None)
    if fps is not None and (footage or not filming):
        raise FacewrightError(
            "--fps does nothing here, as it is for a video made of a picture. Leave it out."
        )
    rate = Filming(RATE if fps is None else fps).rate
    (check_video_output if filming else check_output)(output)
    _check_distinct(output, [*inputs, *map(values.get, FINDING_PICTURES)])
    library = terminal.library(models, "Working on the faces.")
    made = results(engine, values, partial(terminal.load, models), library)
    pictures = returned(made, terminal.Terminal("Drawing."))
    if filming:
        write_video(pictures, output, footage, rate)
    elif len(made) > 1:
        raise FacewrightError(f"That makes {len(made)} pictures. End the output in .mp4, for a video.")
    else:
        (picture,) = pictures
        write_picture(picture, output)
    terminal.show([output])


def _check_distinct(output: Path, inputs: Sequence[Path | Footage | None]) -> None:
    paths = [each.path if isinstance(each, Footage) else each for each in inputs if each]
    if output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise FacewrightError(
            f"The output '{output}' is also an input, which would be lost. Name another file."
        )
