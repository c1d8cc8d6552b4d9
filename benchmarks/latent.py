"""Time the latent engine with the starter weights, beside the photo engine.

python benchmarks/latent.py PORTRAITS

Each timed call gets a pair that no earlier call of its kind has seen. Needs the `dev` extra.
"""

import sys
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from diffusion import sized, through_files
from photo import report, timed

import facewright

SWAPS: dict[str, dict[str, Any]] = {
    "photo engine": {},
    "mappers": {"engine": "latent"},
    "Fit Fusion": {"engine": "latent", "mappers": "none"},
}


def main(portraits: Path) -> None:
    for name, pictures in sized(portraits):
        for work, controls in SWAPS.items():
            calls = [partial(facewright.swap, *pair, **controls) for pair in pairwise(pictures)]
            report(f"Python, {name}: {work}", timed(calls))
    through_files(pictures, "Latent swap", lambda n: ["swap", f"{n}.jpg", f"{n + 1}.jpg", "--engine=latent"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
