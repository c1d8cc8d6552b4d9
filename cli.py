"""The `facewright` command. Each command imports what it needs, so that the overview starts without torch."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from . import terminal
from .core.controls import Controls, check_names
from .core.errors import FacewrightError
from .model_loaders.tracker import find_tracker, tracker_folders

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
    """A flag that is not given stays out of the values, so the declaration's default applies."""
    for group in groups:
        section = parser.add_argument_group(group.__name__.lower())
        for name, control in group.declared().items():
            span = "{:g} to {:g}; ".format(*control.span) if control.span else ""
            section.add_argument(
                flag(name),
                type=float if control.span else str,
                choices=control.options or None,
                metavar=None if control.options else "N" if control.span else "TEXT",
                default=argparse.SUPPRESS,
                help=f"{control.help} ({span}default {control.default!r})".replace("%", "%%"),
            )


def _add_models(parser: Parser) -> None:
    where = "where the face tracker is kept (default: FACEWRIGHT_MODELS, or else your cache folder)"
    parser.add_argument("--models", type=Path, metavar="DIR", help=where)


def _add_shared(parser: Parser) -> None:
    from .api import ENGINES

    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="a .png, .jpg or .webp"
    )
    parser.add_argument("--engine", choices=ENGINES, default=ENGINES[0], help="(default %(default)r)")
    _add_models(parser)


def _edit_flags(parser: Parser) -> None:
    from .editing.chain import GROUPS
    from .faces.controls import Selection

    parser.usage = "%(prog)s IN -o OUT [--yaw 15] [--smile 0.6] [--like REF --take expression,light] [...]"
    parser.add_argument("image", type=Path, metavar="IN", help="the picture to edit")
    _add_shared(parser)
    parser.add_argument("--like", type=Path, metavar="REF", help="a face to copy from; see --take")
    _add_controls(parser, Selection, *GROUPS)


def _edit(values: Values) -> None:
    from .editing.chain import GROUPS, Edit
    from .faces.controls import Selection
    from .pipeline import edit_jobs

    image, like, load = values["image"], values["like"], partial(terminal.load, values["models"])
    controls = {name: values[name] for group in GROUPS for name in group.declared() if name in values}
    asked = Edit.checked(controls, has_reference=like is not None)
    (job,) = edit_jobs(image, like, asked, Selection.pick(values), load)
    _write(job.result, values["output"], filter(None, (image, like)))


def _swap_flags(parser: Parser) -> None:
    from .faces.controls import Selection
    from .swapping.identity import Identity

    parser.add_argument("source", type=Path, metavar="SOURCE", help="whose face to use")
    parser.add_argument("target", type=Path, metavar="TARGET", help="the picture that receives it")
    _add_shared(parser)
    _add_controls(parser, Selection, Identity)


def _swap(values: Values) -> None:
    from .faces.controls import Selection
    from .pipeline import swap_jobs
    from .swapping.identity import Identity

    source, target, load = values["source"], values["target"], partial(terminal.load, values["models"])
    (job,) = swap_jobs(source, target, Identity.pick(values), Selection.pick(values), load)
    _write(job.result, values["output"], (source, target))


def _write(make: Callable[[], Any], output: Path, inputs: Iterable[Path]) -> None:
    from .media.pictures import check_output, write_picture

    check_output(output)
    if output.exists() and any(map(output.samefile, inputs)):
        raise FacewrightError(
            f"The output '{output}' is also an input, which would be lost. Name another file."
        )
    write_picture(make(), output)
    _show([output])


def _show(lines: Iterable[object]) -> None:
    """A name that the console cannot spell must not fail work that is already done."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(str(line).encode(encoding, "backslashreplace").decode(encoding))


def _demo_flags(parser: Parser) -> None:
    where = "the folder to write (default ./%(default)s)"
    parser.add_argument("-o", "--output", type=Path, default="facewright-demo", metavar="DIR", help=where)
    _add_models(parser)


def _demo(values: Values) -> None:
    from .demo import write_demo

    terminal.load(values["models"])
    _show(write_demo(values["output"], values["models"], terminal.Terminal("Editing the samples.")))


def _models_flags(parser: Parser) -> None:
    parser.add_argument("--fetch", action="store_true", help="download what is missing or damaged")
    _add_models(parser)


def _models(values: Values) -> None:
    if values["fetch"]:
        terminal.fetch(values["models"])
    folders = tracker_folders(values["models"])
    found = find_tracker(folders)
    lines = [f"The face tracker's folder is {folders[0]}"]
    for name, path in found.items():
        state = "ready" if path else "damaged" if (folders[0] / name).exists() else "missing"
        lines.append(f"  {state:8} {name}")
    if not all(found.values()):
        lines.append("It is fetched on first use, or now if you add --fetch.")
    _show(lines)


def _evaluate_flags(parser: Parser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--london", type=Path, metavar="DIR", help="print the figures on the London Set in DIR")
    what.add_argument(
        "--sheets", type=Path, metavar="DIR", help="draw contact sheets of the portraits in DIR"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="the folder for the sheets")
    parser.add_argument("--people", type=int, metavar="N", help="only the first N")
    parser.add_argument("--only", metavar="GROUPS", help="only these groups of figures, such as yaw,swap")


def _evaluate(values: Values) -> None:
    if bool(values["sheets"]) != bool(values["output"]) or (values["sheets"] and values["only"]):
        raise FacewrightError("Give either --london DIR [--only GROUPS], or --sheets DIR -o OUT.")
    if not (folder := values["london"] or values["sheets"]).is_dir():
        raise FacewrightError(f"'{folder}' is not a folder. Check the path.")
    if values["output"] and values["output"].resolve() == folder.resolve():
        raise FacewrightError(
            f"The sheets would land among the portraits in '{folder}'. Name another folder."
        )
    from .evaluation import london, sheets

    only = values["only"] and values["only"].replace(",", " ").split()
    check_names(only or (), london.GROUPS, "group of figures")
    terminal.load(None)
    progress = terminal.Terminal("Evaluating.").progress
    if values["london"]:
        _show([london.table(london.measure(folder, values["people"], only, progress))])
    else:
        _show(sheets.contact_sheets(folder, values["output"], values["people"], progress=progress))


COMMANDS: dict[str, tuple[str, Callable[[Parser], None], Callable[[Values], None]]] = {
    "edit": ("Change the pose, expression, light or shape of a face.", _edit_flags, _edit),
    "swap": ("Put one person's face on another's picture.", _swap_flags, _swap),
    "demo": ("Edit and swap the sample portraits.", _demo_flags, _demo),
    "models": ("Show where the face tracker is, or fetch it.", _models_flags, _models),
    "evaluate": ("Measure the engine, or draw contact sheets.", _evaluate_flags, _evaluate),
}
