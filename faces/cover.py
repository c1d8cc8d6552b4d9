"""What lies in front of a face, and that the parser takes for skin: hands, objects and single locks."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from ..renderers.filters import smoothstep
from ..renderers.frames import crop, reframe
from .landmarks import face_frame
from .parsing import Parts
from .regions import region, whole_face
from .tracker import Face

SIZE, SPANS = 160, 2.7
DOUBT, SURE = 0.3, 0.85
LEAST = 0.01  # square eye spans of a thing that must be sure


def covered(parts: Parts, picture: Tensor, face: Face, network: Callable[[Tensor], Tensor]) -> Parts:
    frame = face_frame(face.landmarks, SPANS, SIZE)
    with torch.no_grad():
        _, hair, thing = network(crop(picture, frame)[None])[0].softmax(0).split(1)
    within = whole_face(face.landmarks, frame, 0.1)
    locks = smoothstep(hair * (1 - parts.mask(frame, "hair")), 0.2, 0.55) * within
    # Beside the face it also takes collars and walls for things, so there only what passes for skin counts.
    telling = torch.maximum(region(face.landmarks, frame, "face"), 0.2 * parts.mask(frame, "skin"))
    things = smoothstep(thing, DOUBT, 0.65) * _solid(thing[0], telling[0])
    parts = parts.relabelled(reframe(locks, frame, parts.frame), "hair")
    return parts.behind(reframe(things, frame, parts.frame, "border"))


def _solid(chance: Tensor, weight: Tensor) -> Tensor:
    """How far each patch counts. One that is faint or small is a shadow or a tattoo, as a rule."""
    patches, count = ndimage.label(chance.numpy() > DOUBT)
    sure = np.bincount(patches.ravel(), (weight * (chance > SURE)).numpy().ravel(), count + 1)
    area = torch.from_numpy(sure[patches] * (SPANS / SIZE) ** 2).float()
    return smoothstep(area, 0.5 * LEAST, 1.5 * LEAST)
