"""The `facewright evaluate` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from . import terminal
from .core.controls import check_names, names
from .core.errors import FacewrightError
from .engines import DIFFUSION, EDITING
from .evaluation import london, reinference, sheets
from .faces.controls import ASPECTS
from .model_loaders.library import NONE, Estimating

GROUPS = (Estimating, *DIFFUSION)


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s (--london DIR | --sheets DIR -o OUT | --paper DIR) [--engine diffusion] [...]"
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--london", type=Path, metavar="DIR", help="print the figures on the London Set in DIR")
    what.add_argument("--paper", type=Path, metavar="DIR", help="print DisControlFace's Table 1 on portraits")
    what.add_argument("--sheets", type=Path, metavar="DIR", help="draw contact sheets of portraits")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="the folder for the sheets")
    parser.add_argument("--people", type=int, metavar="N", help="only the first N")
    parser.add_argument("--only", metavar="GROUPS", help="only these groups of figures, such as yaw,swap")
    parser.add_argument(
        "--meter", default=NONE, metavar="MODEL", help="for --paper: re-estimate with deca or emoca"
    )
    parser.add_argument("--recogniser", metavar="MODEL", help="for --paper: identity by ArcFace, not by dlib")
    parser.add_argument(
        "--engine", choices=EDITING, default=EDITING[0], help="for edits (default %(default)r)"
    )


def evaluate(values: dict[str, Any]) -> None:
    output, people, models = values["output"], values["people"], values["models"]
    if bool(values["sheets"]) != bool(output) or (values["sheets"] and values["only"]):
        raise FacewrightError("Give either --london or --paper DIR [--only GROUPS], or --sheets DIR -o OUT.")
    if not (folder := values["london"] or values["paper"] or values["sheets"]).is_dir():
        raise FacewrightError(f"'{folder}' is not a folder. Check the path.")
    if output and output.resolve() == folder.resolve():
        raise FacewrightError(
            f"The sheets would land among the portraits in '{folder}'. Name another folder."
        )
    if not values["paper"] and (values["recogniser"] or values["meter"] != NONE):
        raise FacewrightError("--meter and --recogniser belong to --paper. Leave them out.")
    only = values["only"] and values["only"].replace(",", " ").split()
    check_names(only or (), ASPECTS if values["paper"] else london.GROUPS, "group of figures")
    options = {name: values[name] for name in ("engine", "models", *names(*GROUPS)) if name in values}
    loaded, library = terminal.load(models), terminal.library(models, "Evaluating.")
    if values["paper"]:
        meter = reinference.Meter(
            loaded,
            library.estimator(values["meter"]),
            values["recogniser"] and library.recogniser(values["recogniser"]),
        )
        terminal.show(
            [reinference.table(reinference.measure(folder, meter, options, library.host, people, only))]
        )
    elif values["london"]:
        terminal.show([london.table(london.measure(folder, people, only, library.host.progress, options))])
    else:
        terminal.show(
            sheets.contact_sheets(folder, output, people, progress=library.host.progress, options=options)
        )
