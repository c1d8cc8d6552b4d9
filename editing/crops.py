"""Crop Face and Paste Face, so that any other model can work on a face at its own size."""

from dataclasses import dataclass

from torch import Tensor

from ..core.controls import Controls, count, number
from ..core.errors import FacewrightError
from ..faces.landmarks import face_frame
from ..faces.portrait import Detection
from ..renderers.filters import inside, resize
from ..renderers.frames import Frame, view_of
from .canvas import Canvas
from .masks import fitted_mask


@dataclass(frozen=True)
class Cropping(Controls):
    size: int = count(512, 64, 2048, "The crop's width and height in pixels.", step=8)
    extent: float = number(
        2.8, 1.5, 6, "How much it shows, in eye spans. 2.8 is close to FFHQ's framing.", step=0.05
    )


@dataclass(frozen=True)
class Pasting(Controls):
    feather: float = number(0.1, 0, 0.5, "The share of the crop's width over which its edge fades.")


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the crops of one picture came from."""

    picture: Tensor
    frames: tuple[Frame, ...]
    protect: Tensor | None = None


def crop_faces(detection: Detection, asked: Cropping) -> tuple[list[Tensor], Placement]:
    """An upright RGB crop of each face."""
    frames = tuple(face_frame(face.landmarks, asked.extent, asked.size) for face in detection.faces)
    crops = [view_of(detection.picture[:3], frame, "bicubic", "reflection") for frame in frames]
    picture = detection.picture[:-1] if detection.terms.masked else detection.picture
    return crops, Placement(picture, frames, detection.terms.protect)


def paste_faces(
    crops: list[Tensor], placement: Placement, asked: Pasting, masks: list[Tensor] | None = None
) -> Tensor:
    """Put square crops of any size back, each through its own `[1, h, w]` mask if there are any."""
    if len(crops) != len(placement.frames):
        raise FacewrightError(
            f"{len(placement.frames)} faces were cropped but {len(crops)} came back. Keep them all."
        )
    canvas = Canvas(placement.picture)
    for index, (face, frame) in enumerate(zip(crops, placement.frames, strict=True)):
        height, width = face.shape[-2:]
        if height != width:
            raise FacewrightError(f"The face is {width}x{height}, but its crop was square. Keep its shape.")
        frame = frame.resized(min(width, max(round(frame.step * frame.width), 1)))
        face = resize(face[:3], (frame.height, frame.width), "bicubic")
        alpha = inside(frame, asked.feather)
        canvas.paint(frame, face, alpha if masks is None else alpha * fitted_mask(masks[index], face, "face"))
    if placement.protect is not None:
        canvas.picture.lerp_(placement.picture, placement.protect)
    return canvas.picture
