"""`facewright evaluate`."""

from argparse import ArgumentParser
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..api import edit, swap
from ..core.controls import check_names, names
from ..core.errors import FacewrightError
from ..edit_engines import DIFFUSION, EDITING
from ..evaluation import london, reinference, sheets, swaps
from ..faces.controls import ASPECTS
from ..model_loaders.controls import NONE, Estimating, Naming
from ..swap_engines import LATENT
from ..swapping.identity import Identity
from ..swapping.likeness import embedders
from . import terminal
from .flags import add_controls, add_models

EDITS, SWAPS = (Estimating, *DIFFUSION), (Identity, *LATENT)
GROUPS = (*EDITS, *SWAPS)


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s (--london DIR | --sheets DIR -o OUT | --paper DIR | --swaps DIR) [--engine diffusion] [...]"
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--london", type=Path, metavar="DIR", help="print the figures on the London Set in DIR")
    what.add_argument("--paper", type=Path, metavar="DIR", help="print DisControlFace's Table 1 on portraits")
    what.add_argument(
        "--swaps", type=Path, metavar="DIR", help="print ControlFace's Tables 1 and 2 on portraits"
    )
    what.add_argument("--sheets", type=Path, metavar="DIR", help="draw contact sheets of portraits")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="the folder for the sheets")
    parser.add_argument("--people", type=int, metavar="N", help="only the first N")
    parser.add_argument("--only", metavar="GROUPS", help="only these groups of figures, such as yaw,swap")
    parser.add_argument(
        "--meter",
        default=NONE,
        metavar="MODEL",
        help="for --paper and --swaps: re-estimate with deca or emoca",
    )
    parser.add_argument(
        "--engine",
        choices=(*EDITING, "latent"),
        default=EDITING[0],
        help="latent is for --london's swaps (default %(default)r)",
    )
    add_models(parser)
    add_controls(parser, *GROUPS)


def run(values: dict[str, Any]) -> None:
    """With --paper, --recogniser measures identity in dlib's place."""
    what = next(name for name in ("london", "paper", "swaps", "sheets") if values[name])
    folder, output, people, models = values[what], values["output"], values["people"], values["models"]
    _check(what, values)
    only, options = values["only"] and values["only"].replace(",", " ").split(), _options(what, values)
    check_names(only or (), ASPECTS if what == "paper" else london.GROUPS, "group of figures")
    loaded, library = terminal.load(models), terminal.library(models, "Evaluating.")
    meter, host = reinference.Meter(loaded, library.estimator(values["meter"])), library.host
    latent = values["engine"] == "latent"
    editor, swapper = partial(edit, **options), partial(swap, **(options if latent else {"models": models}))
    if what == "paper":
        if values.get("recogniser"):
            meter = replace(meter, recogniser=library.recogniser(values["recogniser"]))
        terminal.show([reinference.table(reinference.measure(folder, meter, editor, host, people, only))])
    elif what == "swaps":
        named = Naming.pick(values).settled()
        networks = embedders(library.recogniser(named.recogniser), library.unsup3d(named.unsup3d))
        shared = {name: value for name, value in options.items() if name not in names(*LATENT)}
        engines = {"photo": partial(swap, **shared), "latent": partial(swap, engine="latent", **options)}
        terminal.show([swaps.measure(folder, swaps.Reader(meter, networks, host), engines, people)])
    elif what == "london":
        rows = london.measure(london.London(folder, editor, swapper, latent), people, only, host.progress)
        terminal.show([london.table(rows)])
    else:
        terminal.show(sheets.contact_sheets(folder, output, editor, swapper, people, progress=host.progress))


def _check(what: str, values: dict[str, Any]) -> None:
    folder, output = values[what], values["output"]
    if (what == "sheets") != bool(output) or (what in ("sheets", "swaps") and values["only"]):
        raise FacewrightError(
            "Give either --london or --paper DIR [--only GROUPS], or --swaps DIR, or --sheets DIR -o OUT."
        )
    if values["people"] is not None and values["people"] < 1:
        raise FacewrightError(
            f"--people is {values['people']}. Give 1 or more, or leave it out for everyone."
        )
    if not folder.is_dir():
        raise FacewrightError(f"'{folder}' is not a folder. Check the path.")
    if output and output.resolve() == folder.resolve():
        raise FacewrightError(
            f"The sheets would land among the portraits in '{folder}'. Name another folder."
        )


def _options(what: str, values: dict[str, Any]) -> dict[str, Any]:
    """The keywords for `facewright.edit` or `facewright.swap`. A flag that would be ignored is refused."""
    latent = values["engine"] == "latent"
    if values["engine"] != EDITING[0] and (what == "swaps" or (latent and what != "london")):
        raise FacewrightError(f"--engine {values['engine']} has no part in --{what}. Leave it out.")
    if values["meter"] != NONE and what not in ("paper", "swaps"):
        raise FacewrightError("--meter belongs to --paper and --swaps. Leave it out.")
    used = names(*SWAPS) if what == "swaps" else ["engine", *names(*(LATENT if latent else EDITS))]
    allowed = [*used, "recogniser"] if what == "paper" else used
    if idle := [name for name in names(*GROUPS) if name in values and name not in allowed]:
        raise FacewrightError(f"`{idle[0]}` has no part in --{what} with this engine. Leave it out.")
    return {name: values[name] for name in ("models", *used) if name in values}
