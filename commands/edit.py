"""`facewright edit`."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from ..edit_engines import DIFFUSION, EDITING, PICTURES, results
from ..editing.chain import GROUPS
from ..editing.presets import Presetting
from ..finder import FINDING
from ..media.footage import opened
from ..media.video import Filming
from ..model_loaders.controls import Estimating
from ..pipeline import LIKE
from .drawing import add_drawing_flags, draw
from .flags import add_controls


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s IN -o OUT [--yaw 15] [--smile 0.6] [--like REF --take expression,light] [...]"
    parser.add_argument("image", type=Path, metavar="IN", help="the picture or video to edit")
    add_drawing_flags(parser, EDITING)
    parser.add_argument(
        "--like", type=Path, metavar="REF", help="a face or a driving video to copy from; see --take"
    )
    parser.add_argument(
        "--appearance", type=Path, metavar="REF", help="diffusion: whose looks the face takes"
    )
    parser.add_argument("--inpaint", type=Path, metavar="MASK", help="diffusion: white where to paint anew")
    add_controls(parser, *FINDING, Filming, Estimating, Presetting, *GROUPS, *DIFFUSION)


def run(values: dict[str, Any]) -> None:
    image, like = opened(values.pop("image"), "image"), opened(values.pop("like"), LIKE)
    draw(partial(results, image, like), [image, like, *map(values.get, PICTURES)], values)
