"""`facewright swap`."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from ..finder import FINDING
from ..media.footage import opened
from ..media.video import Filming
from ..swap_engines import LATENT, SWAPPING, results
from ..swapping.identity import Identity
from ..swapping.merging import Sourcing
from .drawing import add_drawing_flags, draw
from .flags import add_controls


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        nargs="+",
        metavar="SOURCE",
        help="whose face to use: a picture or a saved face; see --pairing",
    )
    parser.add_argument("target", type=Path, metavar="TARGET", help="the picture or video that receives it")
    add_drawing_flags(parser, SWAPPING)
    add_controls(parser, *FINDING, Filming, Identity, Sourcing, *LATENT)


def run(values: dict[str, Any]) -> None:
    target, sources = opened(values.pop("target"), "target"), values.pop("source")
    if Sourcing.pick(values).pairing == "picture":
        if len(sources) > 1:
            raise FacewrightError(
                "Say what several sources are: --pairing face for several people, or merge for one."
            )
        sources = [opened(sources[0], "source")]
    source = sources[0] if len(sources) == 1 else sources
    draw(partial(results, source, target), [target, *sources], values)
