"""Time every feature through Python, ComfyUI and the command line, then each target beside its baseline.

python benchmarks/speed.py PORTRAITS [--only python,targets]

PORTRAITS holds 20 or more JPEGs. Needs the `dev` extra, on Linux or macOS, and an idle machine.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import interfaces
import neural
import targets
from timing import Pictures

PARTS: dict[str, Callable[[Pictures], None]] = {
    "command": interfaces.in_command,  # first, as a child's peak memory starts from its parent's size
    "comfyui": interfaces.in_comfyui,
    "python": interfaces.in_python,
    "targets": targets.of_photos,
    "networks": neural.of_networks,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("portraits", type=Path)
    parser.add_argument("--only", default=",".join(PARTS), help="default: %(default)s")
    given = parser.parse_args()
    pictures, chosen = Pictures(sorted(given.portraits.glob("*.jpg"))), given.only.split(",")
    if len(pictures.paths) < 20 or not set(chosen) <= PARTS.keys():
        parser.error(f"Give a folder of 20 or more portraits, and parts among {', '.join(PARTS)}.")
    for name, part in PARTS.items():
        if name in chosen:
            print(f"\n## {name}")
            part(pictures)


if __name__ == "__main__":
    main()
