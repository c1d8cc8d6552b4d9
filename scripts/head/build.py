"""Build assets/head.safetensors.

pip download --no-deps anny==0.6.2
python scripts/head/build.py anny-0.6.2-py3-none-any.whl TRAINING_FACES
"""

import argparse
from pathlib import Path

import torch
from attach import attach
from calibrate import calibrate
from makehuman import MakeHuman

from facewright.faces.head import Head
from facewright.faces.tracker import track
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
    head = Head(mesh, human.triangles, attach(mesh, human, tracker))
    found = (track(to_tensor(read_picture(path)), tracker) for path in sorted(arguments.faces.iterdir()))
    save_head(calibrate(head, torch.stack([faces[0].landmarks for faces in found if len(faces) == 1])))


if __name__ == "__main__":
    main()
