"""Build assets/head.safetensors.

pip download --no-deps anny==0.6.2
python scripts/head/build.py anny-0.6.2-py3-none-any.whl TRAINING_FACES
"""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from attach import attach
from calibrate import calibrate
from folds import learn_folds
from makehuman import MakeHuman

from facewright.faces.head import Head
from facewright.faces.lips import snap_lips
from facewright.faces.search import track
from facewright.media.pictures import read_picture, to_tensor
from facewright.model_loaders.assets import save_head
from facewright.model_loaders.folders import default_folders
from facewright.model_loaders.tracker import load_tracker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("faces", type=Path)
    arguments = parser.parse_args()
    tracker, human = load_tracker(default_folders()), MakeHuman(arguments.wheel)
    mesh = human.morphable()
    head = Head(mesh, human.triangles, attach(mesh, human, tracker), torch.empty(0))
    pictures, tracked = [], []
    for path in sorted(arguments.faces.iterdir()):
        picture = to_tensor(read_picture(path))
        if len(faces := track(picture, tracker)) == 1:
            pictures.append(picture)
            tracked.append(snap_lips(picture, faces[0].landmarks))
    head = calibrate(head, torch.stack(tracked))
    save_head(replace(head, folds=learn_folds(head, pictures, torch.stack(tracked))))


if __name__ == "__main__":
    main()
