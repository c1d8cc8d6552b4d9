"""`facewright face`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ..api import save_face
from . import terminal
from .flags import add_models


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, nargs="+", metavar="PHOTO", help="of one person")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="a .safetensors file")
    add_models(parser)


def run(values: dict[str, Any]) -> None:
    terminal.load(values["models"])
    terminal.show([save_face(values["photos"], values["output"], models=values["models"])])
