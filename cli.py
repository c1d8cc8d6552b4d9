"""The `facewright` command. Each command imports what it needs, so that the overview starts without torch."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from . import cli_models, terminal
from .core.controls import Controls
from .core.errors import FacewrightError

Values = dict[str, Any]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"facewright: {message}. See `{self.prog} --help`.\n")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    parser = Parser("facewright", description="Edit and swap faces through a 3D head.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    try:
        for name, (summary, add_flags, _) in COMMANDS.items():
            command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
            if name == arguments[0]:
                add_flags(command)
        values = vars(parser.parse_args(arguments))
        COMMANDS[values.pop("command")][2](values)
    except (FacewrightError, OSError) as error:
        return _fail(str(error), 1)
    except MemoryError:
        return _fail("There is not enough memory. Use a smaller picture.", 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    return 0


def _fail(message: str, status: int) -> int:
    print("facewright:", " ".join(message.splitlines()), file=sys.stderr)
    return status


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _add_controls(parser: Parser, *groups: type[Controls]) -> None:
    """A flag that is not given stays out of the values, so the declaration's default applies.

    Groups that have a control of one name share its flag.
    """
    added = set()
    for group in groups:
        section = parser.add_argument_group(group.__name__.lower())
        for name, control in group.declared().items():
            if name in added:
                continue
            added.add(name)
            span = "{:.10g} to {:.10g}; ".format(*control.span) if control.span else ""
            value: Values = {
                "type": _number if control.span else str,
                "choices": control.options or None,
                "metavar": None if control.options else "N" if control.span else "TEXT",
            }
            section.add_argument(
                flag(name),
                **({"action": argparse.BooleanOptionalAction} if control.switch else value),
                default=argparse.SUPPRESS,
                help=f"{control.help} ({span}default {control.default!r})".replace("%", "%%"),
            )


def _number(text: str) -> float | str:
    """Keyframes stay text."""
    try:
        return text if ":" in text else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f'{text!r} is not a number, nor keyframes as in "0:0,24:1"'
        ) from None


def _add_models(parser: Parser) -> None:
    where = "where models are kept (default: FACEWRIGHT_MODELS, or else your cache folder)"
    parser.add_argument("--models", type=Path, metavar="DIR", help=where)


def _add_shared(parser: Parser, engines: Sequence[str]) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="a .png, .jpg or .webp, or a video: .mp4, .mov, .mkv or .webm",
    )
    parser.add_argument(
        "--person", type=Path, metavar="REF", help="choose the face of the person in this picture"
    )
    parser.add_argument("--protect", type=Path, metavar="MASK", help="white where nothing may change")
    parser.add_argument("--engine", choices=engines, default=engines[0], help="(default %(default)r)")
    _add_models(parser)


def _edit_flags(parser: Parser) -> None:
    from .editing.chain import GROUPS
    from .editing.presets import Presetting
    from .engines import DIFFUSION, EDITING
    from .finder import FINDING
    from .media.video import Filming
    from .model_loaders.library import Estimating

    parser.usage = "%(prog)s IN -o OUT [--yaw 15] [--smile 0.6] [--like REF --take expression,light] [...]"
    parser.add_argument("image", type=Path, metavar="IN", help="the picture or video to edit")
    _add_shared(parser, EDITING)
    parser.add_argument(
        "--like", type=Path, metavar="REF", help="a face or a driving video to copy from; see --take"
    )
    parser.add_argument(
        "--appearance", type=Path, metavar="REF", help="diffusion: whose looks the face takes"
    )
    parser.add_argument("--inpaint", type=Path, metavar="MASK", help="diffusion: white where to paint anew")
    _add_controls(parser, *FINDING, Filming, Estimating, Presetting, *GROUPS, *DIFFUSION)


def _edit(values: Values) -> None:
    from .cli_output import write
    from .engines import PICTURES, results
    from .media.footage import opened
    from .pipeline import LIKE

    image, like = opened(values.pop("image"), "image"), opened(values.pop("like"), LIKE)
    output, engine, models = map(values.pop, ("output", "engine", "models"))
    run = partial(results, image, like, engine, values, *_equipment(models))
    write(run, output, [image, like, *map(values.get, (*PICTURES, "person", "protect"))], values)


def _equipment(models: Path | None) -> tuple[Any, Any]:
    return partial(terminal.load, models), terminal.library(models, "Working on the faces.")


def _swap_flags(parser: Parser) -> None:
    from .finder import FINDING
    from .media.video import Filming
    from .swap_engines import LATENT, SWAPPING
    from .swapping.identity import Identity
    from .swapping.merging import Sourcing

    parser.add_argument(
        "source",
        type=Path,
        nargs="+",
        metavar="SOURCE",
        help="whose face to use: a picture or a saved face; see --pairing",
    )
    parser.add_argument("target", type=Path, metavar="TARGET", help="the picture or video that receives it")
    _add_shared(parser, SWAPPING)
    _add_controls(parser, *FINDING, Filming, Identity, Sourcing, *LATENT)


def _swap(values: Values) -> None:
    from .cli_output import write
    from .media.footage import opened
    from .swap_engines import results

    target, sources = opened(values.pop("target"), "target"), values.pop("source")
    if len(sources) == 1:
        sources = [
            opened(sources[0], "source") if values.get("pairing", "picture") == "picture" else sources[0]
        ]
    elif values.get("pairing", "picture") == "picture":
        raise FacewrightError(
            "Say what several sources are: --pairing face for several people, or merge for one."
        )
    output, engine, models = map(values.pop, ("output", "engine", "models"))
    run = partial(
        results, sources if sources[1:] else sources[0], target, engine, values, *_equipment(models)
    )
    write(run, output, [target, *sources, values["person"], values["protect"]], values)


def _face_flags(parser: Parser) -> None:
    parser.add_argument("photos", type=Path, nargs="+", metavar="PHOTO", help="of one person")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="a .safetensors file")
    _add_models(parser)


def _face(values: Values) -> None:
    from .api import save_face

    terminal.load(values["models"])
    terminal.show([save_face(values["photos"], values["output"], models=values["models"])])


def _preset_flags(parser: Parser) -> None:
    from .editing.presets import KEPT

    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="a .json file")
    _add_controls(parser, *KEPT)


def _preset(values: Values) -> None:
    from .editing.presets import write_preset

    output = values.pop("output")
    terminal.show([write_preset(values, output)])


def _demo_flags(parser: Parser) -> None:
    where = "the folder to write (default ./%(default)s)"
    parser.add_argument("-o", "--output", type=Path, default="facewright-demo", metavar="DIR", help=where)
    _add_models(parser)


def _demo(values: Values) -> None:
    from .demo import write_demo

    terminal.load(values["models"])
    terminal.show(write_demo(values["output"], values["models"], terminal.Terminal("Editing the samples.")))


def _models_flags(parser: Parser) -> None:
    cli_models.add_listing_flags(parser)
    _add_models(parser)


def _train_flags(parser: Parser) -> None:
    from . import cli_train

    cli_train.add_flags(parser)
    _add_models(parser)
    _add_controls(parser, *cli_train.GROUPS)


def _train(values: Values) -> None:
    from .cli_train import train

    train(values)


def _evaluate_flags(parser: Parser) -> None:
    from . import cli_evaluate

    cli_evaluate.add_flags(parser)
    _add_models(parser)
    _add_controls(parser, *cli_evaluate.GROUPS)


def _evaluate(values: Values) -> None:
    from .cli_evaluate import evaluate

    evaluate(values)


COMMANDS: dict[str, tuple[str, Callable[[Parser], None], Callable[[Values], None]]] = {
    "edit": ("Change the pose, expression, light or shape of a face.", _edit_flags, _edit),
    "swap": ("Put one person's face on another's picture.", _swap_flags, _swap),
    "face": ("Merge photos of a person into a source for `swap`.", _face_flags, _face),
    "preset": ("Save controls as a preset, for `edit --preset`.", _preset_flags, _preset),
    "demo": ("Edit and swap the sample portraits.", _demo_flags, _demo),
    "models": (
        "List the models with their sizes and licences, or fetch some.",
        _models_flags,
        cli_models.list_models,
    ),
    "publish": (
        "Upload trained weights to the Hugging Face Hub.",
        cli_models.add_publishing_flags,
        cli_models.publish,
    ),
    "train": ("Train weights for the diffusion and latent engines.", _train_flags, _train),
    "evaluate": ("Measure an engine, or draw contact sheets.", _evaluate_flags, _evaluate),
}
