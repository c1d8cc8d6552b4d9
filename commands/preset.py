"""`facewright preset`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ..editing.presets import KEPT, write_preset
from . import terminal
from .flags import add_controls


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="a .json file")
    add_controls(parser, *KEPT)


def run(values: dict[str, Any]) -> None:
    output = values.pop("output")
    terminal.show([write_preset(values, output)])
