"""Sort the training faces into the folders that `facewright train attributes` reads, by labels.csv.

    python scripts/starter/sort_labels.py FACES OUT

The labels are model-labelled from contact sheets. An empty one is a face in doubt, which is left out.
"""

import csv
import shutil
import sys
from pathlib import Path

LABELS = Path(__file__).with_name("labels.csv")
SIDES = {"1": "yes", "0": "no"}


def sort_faces(faces: Path, out: Path) -> None:
    with LABELS.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            name = row.pop("file")
            for attribute, label in row.items():
                if label:
                    folder = out / attribute / SIDES[label]
                    folder.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(faces / name, folder / name)


if __name__ == "__main__":
    sort_faces(*map(Path, sys.argv[1:]))
