"""Build assets/samples: portraits of nobody, each averaged in shape and texture from synthetic faces.

python scripts/make_samples.py TRAINING_FACES
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from facewright.editing.face_flow import face_flow
from facewright.faces.controls import Selection
from facewright.faces.estimate import Models, estimate, find_faces
from facewright.faces.landmarks import MESH_POINTS
from facewright.media.pictures import read_picture, to_pil, to_tensor, write_picture
from facewright.model_loaders.assets import ASSETS, load_models
from facewright.model_loaders.folders import default_folders
from facewright.renderers.colour import luminance
from facewright.renderers.filters import blur, resize, smoothstep
from facewright.renderers.frames import Box, Frame, sample

SIZE = 640
WHOLE = Box(0, 0, SIZE, SIZE)
FACES = {
    "woman": "faker_0015 faker_0026 faker_0030 faker_0035 faker_0037 faker_0038 "
    "faker_0042 faker_0050 faker_0054 faker_0061 sfhq_0155 sfhq_0167",
    "man": "faker_0074 faker_0079 faker_0085 faker_0097 faker_0106 faker_0110 "
    "faker_0112 faker_0136 faker_0150 faker_0152 faker_0101 t2i_0113",
    "smile": "faker_0083 faker_0091 faker_0098 faker_0135 t2i_0183 t2i_0340 "
    "t2i_0343 t2i_0344 t2i_0619",
}
WALLS = {"woman": (0.74, 0.77, 0.8), "man": (0.55, 0.6, 0.64), "smile": (0.78, 0.75, 0.7)}


def on_wall(picture: Tensor, wall: Tensor, models: Models) -> tuple[Tensor, Tensor]:
    """The person before a plain wall, and their landmarks."""
    subject = estimate(find_faces(picture, Selection(), models), models).main
    matte = smoothstep(subject.parts.person(Frame.covering(WHOLE, 1)), 0.5, 0.95)
    return torch.lerp(wall, picture, matte), subject.face.landmarks[:MESH_POINTS]


def moved(picture: Tensor, flow: Tensor) -> Tensor:
    return sample(picture, WHOLE.grid() + flow.permute(1, 2, 0), "bicubic")


def optical_flow(goal: Tensor, picture: Tensor) -> Tensor:
    """Closes what the landmarks leave, hair and shoulders above all."""
    grey = [(luminance(p)[0].clamp(0, 1) * 255).byte().numpy() for p in (goal, picture)]
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*grey, None)
    return blur(torch.from_numpy(np.ascontiguousarray(flow)).permute(2, 0, 1), 5)


def with_texture(faces: Tensor) -> Tensor:
    """The mean, with each band of detail restored towards the faces' typical strength (Tiddeman, 2001)."""
    total = torch.zeros_like(faces[0])
    for sigma in (2.0, 4.0):
        smooth = torch.stack([blur(face, sigma) for face in faces])
        band, faces = faces - smooth, smooth
        typical, left = blur(luminance(band.abs().mean(0)), 6), blur(luminance(band.mean(0).abs()), 6)
        total += band.mean(0) * (0.95 * typical / (left + 1e-4)).clamp(1, 3)
    return total + faces.mean(0)


def composite(pictures: list[Tensor], wall: Tensor, models: Models) -> Tensor:
    pictures = [resize(picture, (SIZE, SIZE), "bicubic").clamp(0, 1) for picture in pictures]
    people = [on_wall(picture, wall, models) for picture in pictures]
    shape = torch.stack([landmarks for _, landmarks in people]).mean(0)
    aligned = [moved(picture, face_flow(landmarks, shape, WHOLE, 0.8)) for picture, landmarks in people]
    faces = torch.stack(aligned)
    for _ in range(5):
        flows = torch.stack([optical_flow(faces.mean(0), face) for face in aligned])
        faces = torch.stack([moved(face, flow) for face, flow in zip(aligned, flows - flows.mean(0), strict=True)])
    grain = 0.006 * torch.randn(1, SIZE, SIZE, generator=torch.Generator().manual_seed(0))
    return with_texture(faces) + grain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path)
    folder, models = parser.parse_args().faces, load_models(default_folders())
    for name, files in FACES.items():
        pictures = [to_tensor(read_picture(folder / f"{file}.jpg")) for file in files.split()]
        result = composite(pictures, torch.tensor(WALLS[name])[:, None, None], models)
        write_picture(to_pil(result), ASSETS / "samples" / f"{name}.jpg", quality=92)


if __name__ == "__main__":
    main()
