"""DisControlFace's two ablations, at the starter's size.

python benchmarks/ablations.py train FACES WORK      three brief Face-ControlNets for the starter backbone
python benchmarks/ablations.py masking PORTRAITS WORK
python benchmarks/ablations.py schedules PORTRAITS WORK

Every figure is of the network's own pixels, sampled from noise. Needs the `evaluate` extra.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import facewright
from facewright.commands import terminal
from facewright.evaluation import reinference
from facewright.evaluation.tables import markdown
from facewright.training import recipes
from facewright.training.denoising import Drawing
from facewright.training.examples import Workshop, prepare
from facewright.training.presets import PRESETS, Training
from facewright.training.results import Run

PRESET, BRIEF = PRESETS["starter"], Training(steps=120)
PEOPLE = 16
OWN_PIXELS: dict[str, Any] = {"engine": "diffusion", "guide": False, "detail": 0}
DRAWINGS = {
    "unmasked": Drawing(masking=(0, 0)),
    "masked": PRESETS["paper"].control.drawing,
    "masked-siblings": PRESET.control.drawing,
}


def train(faces: Path, work: Path) -> None:
    library = terminal.library(None, "Training.")
    examples = prepare(
        faces, PRESET.config, PRESET.multiplying, Workshop(work, terminal.load(None), library.host)
    )
    for name, drawing in DRAWINGS.items():
        preset, run = (
            replace(PRESET, control=replace(PRESET.control, drawing=drawing)),
            Run(work / f"{name}.safetensors", work),
        )
        recipes.train_control(
            library.backbone("starter"), recipes.Lesson(examples, preset, BRIEF, library.host), run
        )


def compare(portraits: Path, arms: dict[str, dict[str, Any]]) -> None:
    meter, host, rows = reinference.Meter(terminal.load(None)), terminal.Terminal("Measuring."), []
    for name, options in arms.items():
        findings = reinference.measure(
            portraits, meter, partial(facewright.edit, **OWN_PIXELS | options), host, PEOPLE, ["pose"]
        )
        rows.append([name, *(f"{each.edited:.3g} ({each.read})" for each in findings)])
    print(markdown(["", *(each.measure for each in findings)], rows))


def masking(portraits: Path, work: Path) -> None:
    compare(portraits, {name: {"controlnet": str(work / f"{name}.safetensors")} for name in DRAWINGS})


def schedules(portraits: Path, work: Path) -> None:
    compare(portraits, {name: {"schedule": name} for name in ("linear", *"ABCD")})


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (train, masking, schedules)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folders", type=Path, nargs=2)
    arguments = parser.parse_args()
    jobs[arguments.job](*arguments.folders)
