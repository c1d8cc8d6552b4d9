"""Step 5: how well the parser agrees with the model labels of the held-out pictures."""

import argparse
from pathlib import Path

import torch
from pictures import DEVICE, SIZE, held_out, read_faces, read_labels
from safetensors.torch import load_file
from torch import Tensor

from facewright.faces.landmarks import face_frame
from facewright.networks.parser import CLASSES, Parser, ParserConfig
from facewright.renderers.frames import crop


@torch.inference_mode()
def confusion(parser: Parser, picture: Tensor, labels: Tensor, landmarks: Tensor) -> Tensor:
    """Pixel counts, labels by row, in the engine's frame. Padding and unlabelled frames are left out."""
    frame = face_frame(landmarks, 3.6, SIZE)
    found = parser(crop(picture / 255, frame)[None])[0].argmax(0)
    labels = crop(labels / 255, frame, padding="zeros")
    counted = (labels[:5].sum(0) > 0.9) & ((labels[5] < 0.5) | (labels[4] > 0.5))
    return torch.bincount((labels[:5].argmax(0) * 5 + found)[counted], minlength=25).view(5, 5)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("pictures", type=Path)
    arguments.add_argument("work", type=Path)
    arguments.add_argument("weights", type=Path)
    given = arguments.parse_args()
    parser = Parser(ParserConfig()).to(DEVICE).eval()
    parser.load_state_dict(load_file(given.weights))
    pictures, landmarks = read_faces(given.pictures, given.work)
    kept = held_out(len(pictures))
    cases = zip(pictures[kept], read_labels(given.work)[kept], landmarks[kept], strict=True)
    counts = torch.stack([confusion(parser, *case) for case in cases]).sum(0)
    print(f"{int(kept.sum())} pictures, {counts.trace() / counts.sum():.1%} of pixels agree")
    overlaps = counts.diag() / (counts.sum(0) + counts.sum(1) - counts.diag())
    for name, overlap in zip(CLASSES, overlaps, strict=True):
        print(f"{name}: IoU {overlap:.3f}")


if __name__ == "__main__":
    main()
