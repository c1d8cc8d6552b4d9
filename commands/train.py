"""`facewright train`."""

from argparse import ArgumentParser
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.controls import Controls, names, text
from ..core.errors import FacewrightError
from ..model_loaders.controls import NONE, STARTER, Choosing, Estimating, Naming
from ..model_loaders.diffusion import Backbone
from ..model_loaders.library import Library
from ..swapping.likeness import embedders
from ..training.attributes import fit_attributes
from ..training.examples import Examples, Workshop, prepare
from ..training.mappers import Method, Routing, Teachers, mapper_examples, train_mappers
from ..training.parts import Course, train_e4e, train_recogniser, train_regressor, train_unsup3d
from ..training.personal import personal_examples, personalise
from ..training.presets import Preparing, Running, Training, Varying
from ..training.processes import processes
from ..training.recipes import Lesson, train_backbone, train_control
from ..training.results import Run
from . import terminal
from .flags import add_controls, add_models


@dataclass(frozen=True)
class Judging(Controls):
    discriminator: str = text(NONE, "For the adversarial loss, such as stylegan2_discriminator_256.")
    regressor: str = text(
        STARTER, f"For the landmark and colour losses, with no estimator: a file, {STARTER} or {NONE}."
    )


GROUPS = (Preparing, Training, Choosing, Estimating, Naming, Judging, Routing)
PARTS = {"recogniser": train_recogniser, "unsup3d": train_unsup3d, "regressor": train_regressor}
JOBS = {  # what each makes, and the controls that it reads
    "prepare": (
        "align, estimate and cache the photos, which the others also do when they must",
        [*names(Preparing, Estimating), "backbone"],
    ),
    "backbone": ("a new Diff-AE", names(Preparing, Training, Estimating)),
    "control": ("a Face-ControlNet for --backbone", [*names(Preparing, Training, Estimating), "backbone"]),
    "attributes": (
        "directions for --backbone, from folders like PHOTOS/beard/yes and PHOTOS/beard/no",
        ["backbone"],
    ),
    "personalise": (
        "--backbone and --controlnet for the one person in PHOTOS, written as OUT and OUT-control",
        [*names(Varying, Training, Estimating), "backbone", "controlnet"],
    ),
    "recogniser": ("a small ArcFace", names(Running)),
    "e4e": ("a small W+ encoder and generator, judged by --recogniser", [*names(Running), "recogniser"]),
    "unsup3d": ("small depth and albedo autoencoders", names(Running)),
    "regressor": ("a reader of landmarks and light, for the mappers' losses", names(Running)),
    "mappers": (
        "the latent engine's W+ mappers, for --e4e, --recogniser and --unsup3d",
        [*names(Running, Estimating, Judging, Routing, Method), "e4e", "recogniser", "unsup3d", "parser"],
    ),
}


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s WHAT PHOTOS -o OUT.safetensors [--preset paper] [--steps N] [...]"
    jobs = "; ".join(f"{name}: {makes}" for name, (makes, _) in JOBS.items())
    parser.add_argument("what", choices=JOBS, metavar="WHAT", help=jobs)
    parser.add_argument("photos", type=Path, metavar="PHOTOS", help="a folder")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="the .safetensors file to write")
    where = "the folder for prepared photos, and each run's state, losses and samples (default ./%(default)s)"
    parser.add_argument("--work", type=Path, default="facewright-training", metavar="DIR", help=where)
    add_models(parser)
    add_controls(parser, *GROUPS, without=set(names(*GROUPS)).difference(*(own for _, own in JOBS.values())))


def run(values: dict[str, Any]) -> None:
    """Under `accelerate launch` every process runs this, and the first one writes."""
    what, output = values["what"], values["output"]
    if idle := [name for name in names(*GROUPS) if name in values and name not in JOBS[what][1]]:
        raise FacewrightError(f"`{idle[0]}` has no part in `train {what}`. Leave it out.")
    if (what == "prepare") != (output is None):
        raise FacewrightError("Give -o OUT.safetensors for all that is trained, and leave it out to prepare.")
    _train(what, values, output and Run(output, values["work"]))


def _train(what: str, values: dict[str, Any], run: Run) -> None:
    photos, chosen = values["photos"], Choosing.pick(values)
    preparing, asked = Preparing.pick(values), Training.pick(values)
    library = terminal.library(values["models"], "Preparing the photos, then training.")
    estimator = library.estimator(Estimating.pick(values).estimator)
    shop = Workshop(values["work"], terminal.load(values["models"]), library.host, estimator)
    course = Course(photos, asked, run, shop, _show)

    def lesson(backbone: Backbone | None) -> Lesson:
        preset = preparing.chosen(backbone)
        return Lesson(
            _shown(prepare(photos, preset.config, preset.multiplying, shop)), preset, asked, shop.host
        )

    if what == "prepare":
        lesson(library.backbone(chosen.backbone) if "backbone" in values else None)
        return
    if what == "backbone":
        train_backbone(lesson(None), run)
    elif what == "control":
        train_control(backbone := library.backbone(chosen.backbone), lesson(backbone), run)
    elif what == "attributes":
        _show(fit_attributes(photos, library.backbone(chosen.backbone), run, shop)[1])
    elif what == "mappers":
        _mappers(values, library, run, shop)
    elif what == "e4e":
        train_e4e(course, library.recogniser(Naming.pick(values).settled().recogniser))
    elif what in PARTS:
        PARTS[what](course)
    else:
        weights = library.weights(chosen)
        preset = preparing.chosen(weights.backbone)
        examples = _shown(personal_examples(photos, weights, preset.multiplying.variants, shop))
        personalise(weights, Lesson(examples, preset, asked, shop.host), run)
    _show(run.output, *([run.companion().output] if what == "personalise" else []))


def _mappers(values: dict[str, Any], library: Library, run: Run, shop: Workshop) -> None:
    named, helpers = Naming.pick(values).settled(), Judging.pick(values)
    teachers = Teachers(
        e4e := library.e4e(named.e4e),
        embedders(library.recogniser(named.recogniser), library.unsup3d(named.unsup3d)),
        shop.estimator,
        library.bisenet(named.parser),
        library.discriminator(helpers.discriminator),
        library.regressor(helpers.regressor),
        Method.pick(values).imitates(e4e),
    )
    config = teachers.config(Routing.pick(values).routing)
    examples = _shown(mapper_examples(values["photos"], teachers, replace(shop, estimator=None)))
    train_mappers(examples, teachers, config, Running.pick(values), run, shop.host)


def _shown(examples: Examples) -> Examples:
    _show(examples.report())
    return examples


def _show(*lines: object) -> None:
    terminal.show(lines if processes().is_main_process else [])
