"""Build assets/samples: portraits of nobody, each averaged in shape and texture from synthetic faces.

python scripts/make_samples.py TRAINING_FACES
"""

import argparse
from pathlib import Path

import torch
from head.optical_flow import optical_flow
from torch import Tensor

from facewright.editing.canvas import Canvas
from facewright.editing.face_flow import face_flow
from facewright.editing.mouth import fill_mouth, keep_mouth
from facewright.faces.choosing import Selection
from facewright.faces.estimate import Models, estimate, find_faces
from facewright.faces.landmarks import LOWER_LIP_INNER, MESH_POINTS, UPPER_LIP_INNER
from facewright.media.pictures import read_picture, to_pil, to_tensor, write_picture
from facewright.model_loaders.assets import load_head, load_models
from facewright.model_loaders.folders import ASSETS, default_folders
from facewright.renderers.colour import luminance, on_skin
from facewright.renderers.filters import blur, blur_within, grow, resize, smoothstep
from facewright.renderers.frames import Box, Frame
from facewright.renderers.resample import sample

SIZE = 640
WHOLE = Box(0, 0, SIZE, SIZE)
FACES = {
    "woman": "faker_0015 faker_0026 faker_0030 faker_0035 faker_0037 faker_0038 "
    "faker_0042 faker_0050 faker_0054 faker_0061 sfhq_0155 sfhq_0167",
    "man": "faker_0074 faker_0079 faker_0085 faker_0097 faker_0106 faker_0110 "
    "faker_0112 faker_0136 faker_0150 faker_0152 faker_0101 t2i_0113",
    "smile": "faker_0083 faker_0091 faker_0098 faker_0135 t2i_0183 t2i_0340 t2i_0343 t2i_0344 t2i_0619",
}
# The wall's colour and the shirt's.
SETS = {
    "woman": ((0.74, 0.77, 0.8), (0.16, 0.2, 0.28)),
    "man": ((0.55, 0.6, 0.64), (0.14, 0.15, 0.17)),
    "smile": ((0.78, 0.75, 0.7), (0.17, 0.24, 0.22)),
}
FRAME = Frame.covering(WHOLE, 1)


def layered(picture: Tensor, models: Models) -> tuple[Tensor, Tensor]:
    """Colour, then the masks of background, skin, hair and clothes; and the landmarks."""
    picture = resize(picture, (SIZE, SIZE), "bicubic").clamp(0, 1)
    subject = estimate(find_faces(picture, Selection(), models), models).main
    masks = [subject.parts.mask(FRAME, name) for name in ("background", "skin", "hair", "wear")]
    return torch.cat([picture, *masks]), subject.face.landmarks[:MESH_POINTS]


def moved(layers: Tensor, flow: Tensor) -> Tensor:
    return sample(layers, WHOLE.grid() + flow.permute(1, 2, 0), "bicubic").clamp(0, 1)


def remaining_flow(goal: Tensor, layers: Tensor) -> Tensor:
    """Closes what the landmarks leave, hair and ears above all."""
    guides = [
        (0.3 + 0.7 * luminance(each)) * each[4] + 0.15 * each[3] + 0.07 * each[6] for each in (goal, layers)
    ]
    return blur(optical_flow(guides[0], guides[1], 1), 7)


def textured_mean(faces: Tensor, masks: Tensor) -> Tensor:
    """The mean within the masks, each band of detail restored to its typical strength (Tiddeman, 2001)."""
    masks = torch.stack([grow(mask, -2) for mask in masks])
    weights = (masks + 1e-3) / (masks + 1e-3).sum(0)
    total = torch.zeros_like(faces[0])
    for sigma in (2.0, 4.0):
        smooth = torch.stack(
            [blur_within(face, mask, sigma) for face, mask in zip(faces, masks, strict=True)]
        )
        band, faces = (faces - smooth) * masks, smooth
        mean = (band * weights).sum(0)
        typical, left = blur(luminance((band.abs() * weights).sum(0)), 6), blur(luminance(mean.abs()), 6)
        total += mean * (typical / (left + 1e-4)).clamp(1, 2.5)
    return total + faces.mean(0)


def composite(pictures: list[Tensor], wall: Tensor, shirt: Tensor, models: Models) -> Tensor:
    people = [layered(picture, models) for picture in pictures]
    shape = torch.stack([landmarks for _, landmarks in people]).mean(0)
    aligned = [
        moved(layers, face_flow(landmarks, shape, WHOLE, load_head(), 0.8)) for layers, landmarks in people
    ]
    faces = torch.stack(aligned)
    for _ in range(5):
        flows = torch.stack([remaining_flow(faces.mean(0), face) for face in aligned])
        faces = torch.stack(
            [moved(face, flow) for face, flow in zip(aligned, flows - flows.mean(0), strict=True)]
        )
    # Each part is averaged with its like only, so that no collar or wall ghosts through the skin.
    skin, hair, cloth = (textured_mean(faces[:, :3], faces[:, part : part + 1]) for part in (4, 5, 6))
    wall = wall * torch.linspace(1.05, 0.92, SIZE)[:, None]
    bare, haired, worn = faces[:, 4:].mean(0).split(1)
    headroom = smoothstep(WHOLE.grid()[..., 1], 26.0, 4.0)  # some of the photos cut the hair off
    behind = blur(1 - bare - haired - worn, 2) + 0.6 * headroom
    strands = 5 * luminance(hair - blur(hair, 3))
    skin = skin * on_skin(1 - 0.45 * blur(haired, 14), skin)
    head = torch.lerp(
        skin, hair, smoothstep(blur(haired, 6) / (blur(haired + bare, 6) + 1e-3) - strands, 0.15, 0.8)
    )
    person = torch.lerp(head, shirt * (0.7 + blur(luminance(cloth), 5)), smoothstep(blur(worn, 2), 0.3, 0.6))
    picture = torch.lerp(person, wall, smoothstep(behind * (1 + strands * haired), 0.25, 0.6))
    grain = 0.006 * torch.randn(1, SIZE, SIZE, generator=torch.Generator().manual_seed(0))
    return with_teeth(picture.clamp(0, 1), models) + grain


def with_teeth(picture: Tensor, models: Models) -> Tensor:
    """Averaged teeth are a white bar, so they are painted as if the lips had just parted."""
    subject, canvas = estimate(find_faces(picture, Selection(), models), models).main, Canvas(picture)
    parted = subject.face.landmarks
    shut = parted.clone()
    shut[LOWER_LIP_INNER] = shut[UPPER_LIP_INNER]
    fill_mouth(canvas, keep_mouth(canvas, parted), shut, parted, subject, subject.fitted)
    return canvas.picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path)
    folder, models = parser.parse_args().faces, load_models(default_folders())
    for name, files in FACES.items():
        pictures = [to_tensor(read_picture(folder / f"{file}.jpg")) for file in files.split()]
        wall, shirt = torch.tensor(SETS[name])[..., None, None]
        result = composite(pictures, wall, shirt, models)
        write_picture(to_pil(result), ASSETS / "samples" / f"{name}.jpg", quality=92)


if __name__ == "__main__":
    main()
