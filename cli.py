"""The `facewright` command. It imports only the subcommand that is asked for, as most need torch."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from .core.errors import FacewrightError

COMMANDS = {  # each is a module of commands/
    "edit": "Change the pose, expression, light or shape of a face.",
    "swap": "Put one person's face on another's picture.",
    "face": "Merge photos of a person into a source for `swap`.",
    "preset": "Save controls as a preset, for `edit --preset`.",
    "demo": "Edit and swap the sample portraits.",
    "models": "List the models with their sizes and licences, or fetch some.",
    "publish": "Upload trained weights to the Hugging Face Hub.",
    "train": "Train weights for the diffusion and latent engines.",
    "evaluate": "Measure an engine, or draw contact sheets.",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"facewright: {message}. See `{self.prog} --help`.\n")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        values = vars(_parser(arguments[0]).parse_args(arguments))
        values.pop("run")(values)
    except (FacewrightError, OSError) as error:
        return _fail(str(error), 1)
    except MemoryError:
        return _fail("There is not enough memory. Use a smaller picture.", 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    return 0


def _parser(asked: str) -> Parser:
    """It lists every subcommand, and has the flags of one."""
    parser = Parser("facewright", description="Edit and swap faces through a 3D head.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == asked:
            module = import_module(f".commands.{name}", __package__)
            module.add_flags(command)
            command.set_defaults(run=module.run)
    return parser


def _fail(message: str, status: int) -> int:
    print("facewright:", " ".join(message.splitlines()), file=sys.stderr)
    return status
