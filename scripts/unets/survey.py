"""Step 1: the landmarks and the person matte of every picture in which the tracker finds a face."""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from pictures import SIZE, read, read_faces
from safetensors.torch import save_file
from torch import Tensor

from facewright.faces.search import track
from facewright.model_loaders.tflite import LiteModel
from facewright.model_loaders.tracker import load_tracker


def find_landmarks(folder: Path, models: Path) -> dict[str, Tensor]:
    tracker = load_tracker((models,))
    found = {path.name: track(read([path])[0] / 255, tracker) for path in sorted(folder.glob("*.jpg"))}
    return {
        name: max(faces, key=lambda face: face.radius).landmarks for name, faces in found.items() if faces
    }


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("pictures", type=Path)
    arguments.add_argument("work", type=Path)
    arguments.add_argument("models", type=Path, help="the tracker's folder, with selfie_segmentation.tflite")
    given = arguments.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    if not (given.work / "landmarks.safetensors").exists():
        save_file(find_landmarks(given.pictures, given.models), given.work / "landmarks.safetensors")
    matte = LiteModel((given.models / "selfie_segmentation.tflite").read_bytes())
    pictures, _ = read_faces(given.pictures, given.work)
    mattes = torch.stack([matte(picture / 255)[0].view(SIZE, SIZE) for picture in pictures.cpu()])
    save_file({"mattes": (F.avg_pool2d(mattes, 4) * 255).round().byte()}, given.work / "mattes.safetensors")


if __name__ == "__main__":
    main()
