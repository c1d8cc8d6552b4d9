"""Flags from the control declarations, and those that several subcommands have."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.controls import Control, Controls


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_controls(parser: ArgumentParser, *groups: type[Controls], without: Iterable[str] = ()) -> None:
    """A flag that is not given stays out of the values, so the declaration's default applies.

    Groups that have a control of one name share its flag.
    """
    added = set(without)
    for group in groups:
        section = parser.add_argument_group(group.__name__.lower())
        for name, control in group.declared().items():
            if name not in added:
                added.add(name)
                section.add_argument(flag(name), default=SUPPRESS, help=_help(control), **_reading(control))


def add_models(parser: ArgumentParser) -> None:
    where = "where models are kept (default: FACEWRIGHT_MODELS, or else your cache folder)"
    parser.add_argument("--models", type=Path, metavar="DIR", help=where)


def _help(control: Control) -> str:
    span = "{:.10g} to {:.10g}; ".format(*control.span) if control.span else ""
    return f"{control.help} ({span}default {control.default!r})".replace("%", "%%")


def _reading(control: Control) -> dict[str, Any]:
    if control.span:
        return {"type": _number, "metavar": "N"}
    if control.switch:
        return {"action": BooleanOptionalAction}
    return {"choices": control.options} if control.options else {"metavar": "TEXT"}


def _number(text: str) -> float | str:
    """Keyframes stay text."""
    try:
        return text if ":" in text else float(text)
    except ValueError:
        raise ArgumentTypeError(f'{text!r} is not a number, nor keyframes as in "0:0,24:1"') from None
