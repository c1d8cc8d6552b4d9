"""Does personalising the starter raise identity? It is tuned on photo-engine variants of one portrait, and
then draws other variants of that portrait from noise. No second real photo of anyone is involved.

python benchmarks/personal.py PORTRAIT...

Needs the `evaluate` extra.
"""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import facewright
from facewright.cli import main
from facewright.evaluation.reinference import identity_distance
from facewright.evaluation.tables import markdown

SEEN: list[dict[str, Any]] = [
    {},
    {"yaw": 12},
    {"yaw": -12, "smile": 0.6},
    {"pitch": 6, "light_azimuth": 40},
    {"pitch": -6},
]
UNSEEN: list[dict[str, Any]] = [{"yaw": 6, "smile": 0.4}, {"yaw": -7, "light_azimuth": -30}]


def distances(portrait: Path, work: Path) -> list[float]:
    """Before and after."""
    (work / "photos").mkdir()
    for index, controls in enumerate(SEEN):
        facewright.edit(portrait, **controls).save(work / "photos" / f"{index}.png")
    backbone, control = str(work / "person.safetensors"), str(work / "person-control.safetensors")
    main(["train", "personalise", str(work / "photos"), "-o", backbone, "--work", str(work)])
    variants = [facewright.edit(portrait, **controls) for controls in UNSEEN]
    return [
        statistics.mean(
            identity_distance(
                variant,
                facewright.edit(variant, engine="diffusion", guide=False, detail=0, seed=seed, **weights),
            )
            for seed, variant in enumerate(variants)
        )
        for weights in list[dict[str, Any]]([{}, {"backbone": backbone, "controlnet": control}])
    ]


if __name__ == "__main__":
    rows = []
    for portrait in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as work:
            rows.append([portrait.name, *(f"{value:.3f}" for value in distances(portrait, Path(work)))])
    print(markdown(["Portrait", "Identity distance, starter", "Personalised"], rows))
