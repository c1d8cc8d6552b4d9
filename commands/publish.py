"""`facewright publish`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ..model_loaders.publishing import publish
from . import terminal


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="weights that training wrote")
    parser.add_argument("--repo", required=True, metavar="OWNER/NAME", help="it is made if it does not exist")
    parser.add_argument("--public", action="store_true", help="let everyone download them (default: private)")
    parser.add_argument(
        "--licence", "--license", metavar="ID", help="the Hub's name for it, such as cc-by-4.0"
    )


def run(values: dict[str, Any]) -> None:
    done = publish(values["files"], values["repo"], values["public"], values["licence"])
    access = "private: others need access to it, or make it public on its page" if done.private else "public"
    card = "" if done.carded else " Its model card was left as it was."
    terminal.show([f"The repository is {access}.{card} In a loader's `hub` box, write:", *done.references])
