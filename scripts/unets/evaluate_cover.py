"""How well the cover network finds drawn things on held-out faces, and how often it sees any on bare ones."""

import argparse
from pathlib import Path

import torch
from chance import Chance
from covers import make_covered
from pictures import DEVICE, held_out, read_faces
from safetensors.torch import load_file

from facewright.faces import cover
from facewright.faces.choosing import Selection
from facewright.faces.estimate import estimate, find_faces
from facewright.faces.regions import region
from facewright.media.pictures import read_picture, to_tensor
from facewright.model_loaders.assets import load_models
from facewright.model_loaders.tracker import tracker_folders
from facewright.renderers.filters import mean_within


@torch.no_grad()
def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    for name in ("pictures", "work"):
        arguments.add_argument(name, type=Path)
    arguments.add_argument("bare", type=Path, nargs="+", help="photos with nothing in front of the face")
    given, models = arguments.parse_args(), load_models(tracker_folders())
    torch.manual_seed(0)
    pictures, landmarks = read_faces(given.pictures, given.work)
    made, kept = load_file(given.work / "cover-data.safetensors", str(DEVICE)), held_out(len(pictures))
    sources = torch.cat([pictures[kept], made["classes"][kept]], 1) / 255
    chance = Chance(len(sources), DEVICE, cover.SIZE)
    scenes = torch.cat(
        [make_covered(sources, landmarks[kept], made["hands"], chance) for _ in range(4)]
    ).cpu()
    seen = torch.cat([models.cover(part[:, :3]).argmax(1) == 2 for part in scenes.split(16)])
    true, counted = scenes[:, 5] > 0.5, scenes[:, 6] > 0.5
    print(
        f"Things, intersection over union: {(seen & true)[counted].sum() / (seen | true)[counted].sum():.2f}"
    )
    wrong = 0
    for path in given.bare:
        subject = estimate(find_faces(to_tensor(read_picture(path)), Selection(), models), models).main
        frame = subject.parts.frame
        if (things := subject.parts.cover(frame)) is not None:
            wrong += float(mean_within(things, region(subject.face.landmarks, frame, "face"))) > 0.01
    print(f"Bare faces of which over 1% is taken for a thing: {wrong} of {len(given.bare)}")


if __name__ == "__main__":
    main()
