"""Numbered sheets of strongly edited and untouched portraits, shuffled, for someone else to sort.

python benchmarks/blind.py OUTPUT SEED FOLDER...

The key is printed, and not written beside the sheets.
"""

import argparse
import random
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageDraw

import facewright
from facewright.faces.landmarks import eye_span
from facewright.faces.search import track
from facewright.media.pictures import to_pil, to_tensor
from facewright.model_loaders.tracker import load_tracker, tracker_folders
from facewright.renderers.frames import Frame, crop

SIZE, SPANS, UNTOUCHED = 500, 3.0, 12
EDITS: list[dict[str, Any]] = [
    *({"yaw": angle, "hold_gaze": held} for angle in (25, -25) for held in (0, 1)),
    *({"pitch": angle} for angle in (20, -20)),
    *({"smile": amount} for amount in (1, 1, -0.6)),
    {"mouth_open": 0.7},
    *({"blink": 1}, {"gaze_x": 20}),
    *({"light_azimuth": angle, "light_elevation": 25} for angle in (60, -60, 40)),
    *({"swap": True},) * 3,
]


def head_of(picture: Image.Image) -> Image.Image:
    """A square about the head, within the picture."""
    pixels = to_tensor(picture)
    face = max(track(pixels, load_tracker(tracker_folders())), key=lambda each: each.radius)
    side = min(SPANS * eye_span(face.landmarks), *picture.size)
    centre = face.centre.clamp(torch.tensor(side / 2), torch.tensor(picture.size) - side / 2)
    return to_pil(crop(pixels, Frame.square(centre, side, 0, SIZE), "bicubic").clamp(0, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("seed", type=int)
    parser.add_argument("folders", type=Path, nargs="+")
    given = parser.parse_args()
    chance, paths = (
        random.Random(given.seed),
        sorted(path for each in given.folders for path in each.glob("*.jpg")),
    )
    chance.shuffle(paths)
    edits = chance.sample([*EDITS, *[{}] * UNTOUCHED], len(EDITS) + UNTOUCHED)
    given.output.mkdir(parents=True, exist_ok=True)
    sheet = Image.new("RGB", (3 * SIZE, SIZE))
    for number, edit in enumerate(edits):
        path = paths.pop()  # nobody is seen twice
        tile = head_of(
            facewright.swap(paths.pop(), path) if "swap" in edit else facewright.edit(path, **edit)
        )
        ImageDraw.Draw(tile).text(
            (6, 2), str(number + 1), "yellow", font_size=22, stroke_width=2, stroke_fill="black"
        )
        sheet.paste(tile, (number % 3 * SIZE, 0))
        sheet.save(given.output / f"{number // 3 + 1:02}.png")
        print(number + 1, path.stem, edit or "untouched")


if __name__ == "__main__":
    main()
