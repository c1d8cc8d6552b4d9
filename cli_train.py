"""The `facewright train` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from . import terminal
from .core.errors import FacewrightError
from .model_loaders.library import Choosing, Estimating
from .training import recipes
from .training.attributes import fit_attributes
from .training.examples import Examples, Workshop, prepare
from .training.presets import PRESETS, Preparing, Training
from .training.processes import processes
from .training.results import Run

GROUPS = (Preparing, Training, Choosing, Estimating)
JOBS = {
    "prepare": "align, estimate and cache the photos, which the others also do when they must",
    "backbone": "a new Diff-AE",
    "control": "a Face-ControlNet for --backbone",
    "attributes": "directions for --backbone, from folders such as PHOTOS/glasses/yes and PHOTOS/glasses/no",
    "personalise": "--backbone and --controlnet for the one person in PHOTOS, written as OUT and OUT-control",
}


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s WHAT PHOTOS -o OUT.safetensors [--preset paper] [--steps N] [...]"
    parser.add_argument("what", choices=JOBS, metavar="WHAT", help="; ".join(map(": ".join, JOBS.items())))
    parser.add_argument("photos", type=Path, metavar="PHOTOS", help="a folder")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="the .safetensors file to write")
    where = "the folder for prepared photos, and each run's state, losses and samples (default ./%(default)s)"
    parser.add_argument("--work", type=Path, default="facewright-training", metavar="DIR", help=where)


def train(values: dict[str, Any]) -> None:
    """Under `accelerate launch` every process runs this, and the first one writes."""
    what, photos, chosen = values["what"], values["photos"], Choosing.pick(values)
    preparing, asked = Preparing.pick(values), Training.pick(values)
    if (what == "prepare") != (values["output"] is None):
        raise FacewrightError("Give -o OUT.safetensors for all that is trained, and leave it out to prepare.")
    run = values["output"] and Run(values["output"], values["work"])
    library = terminal.library(values["models"], "Preparing the photos, then training.")
    shop = Workshop(
        values["work"],
        terminal.load(values["models"]),
        library.host,
        library.estimator(Estimating.pick(values).estimator),
    )
    preset, written = PRESETS[preparing.preset], [run]
    if what == "attributes":
        _show(fit_attributes(photos, library.backbone(chosen.backbone), run, shop)[1])
    elif what == "personalise":
        weights, written = library.weights(chosen), [run, run.companion()]
        examples = _shown(recipes.personal_examples(photos, weights, preparing.multiplying().variants, shop))
        recipes.personalise(weights, examples, preset, asked, run, shop.host)
    elif what == "control":
        backbone = library.backbone(chosen.backbone)
        examples = _shown(prepare(photos, backbone.network.config, preparing.multiplying(), shop))
        recipes.train_control(backbone, examples, preset, asked, run, shop.host)
    else:
        examples = _shown(prepare(photos, preset.config, preparing.multiplying(), shop))
        if run:
            recipes.train_backbone(examples, preset, asked, run, shop.host)
    _show(*(each.output for each in written if each))


def _shown(examples: Examples) -> Examples:
    _show(examples.report())
    return examples


def _show(*lines: object) -> None:
    terminal.show(lines if processes().is_main_process else [])
