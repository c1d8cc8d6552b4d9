"""Each training face in the delighter's frame, with its head's surface and a rough guess at its own light."""

import torch
import torch.nn.functional as F
from torch import Tensor

from facewright.faces.atlas import mirror_places
from facewright.faces.fit import fit_head
from facewright.faces.landmarks import face_frame
from facewright.faces.regions import height_on_face, region, whole_face
from facewright.faces.surface import surface
from facewright.model_loaders.assets import load_head
from facewright.networks.finishers import DELIGHTER_SIZE, DELIGHTER_SPANS, TOE
from facewright.renderers.colour import luminance
from facewright.renderers.filters import blur, blur_within, grow, mean_within, smoothstep
from facewright.renderers.frames import crop
from facewright.renderers.resample import sample

SIZE, SPANS = DELIGHTER_SIZE, DELIGHTER_SPANS
SPAN = SIZE / SPANS
LAYERS = {"picture": 3, "even": 3, "normals": 3, "depth": 1, "skin": 1, "person": 1, "plain": 1}


def _own_light(picture: Tensor, plain: Tensor, upper: Tensor, mirror: Tensor, frontal: Tensor) -> Tensor:
    """In logs: all that differs between left and right, and the broad shading above any beard."""
    low = blur_within((picture + TOE).log(), plain, 0.06 * SPAN)
    uneven = (
        frontal
        * blur_within(low - sample(low, mirror), plain * sample(plain, mirror) + 1e-6, 0.04 * SPAN)
        / 2
    )
    rest = low - uneven - mean_within(low, upper)
    light = uneven + 0.75 * blur_within(rest, upper.lerp(plain, 1 - frontal), 0.1 * SPAN)
    return luminance(light).lerp(light, 0.6)


def evened(picture: Tensor, classes: Tensor, landmarks: Tensor) -> tuple[Tensor, float]:
    """The `LAYERS`, and how harsh the face's light is."""
    frame, head = face_frame(landmarks, SPANS, SIZE), load_head()
    params, layers = fit_head(landmarks, head), torch.cat([picture / 255, 1 - classes[:1], classes[1:2]])
    view, person, skin = crop(layers, frame, "bicubic", "reflection").clamp(0, 1).split([3, 1, 1])
    features = grow(region(landmarks, frame, "eyes", "brows", "mouth"), 0.04 * SPAN)
    plain = whole_face(landmarks, frame, 0.15) * grow(skin, -0.03 * SPAN) * (1 - features) + 1e-6
    upper = plain * smoothstep(height_on_face(landmarks, frame), 0.38, 0.48)
    frontal = smoothstep(params.angles[0].abs().rad2deg(), 32, 20)
    light = _own_light(view, plain, upper, mirror_places(landmarks, head, frame), frontal)
    even = ((view + TOE) * (-light).exp() - TOE).clamp(min=0)
    detail = even - blur_within(even, plain, 0.12 * SPAN)
    shine = blur((detail.amin(0, keepdim=True) - 0.015).clamp(min=0), 0.6) * blur(upper, 1.5)
    even = even - shine * torch.tensor([0.5, 0.65, 0.7])[:, None, None]
    harsh = mean_within(
        light.square().mean(0) + (luminance(detail) / mean_within(even, plain).mean()) ** 2, plain
    )
    seen = surface(head, params, frame)
    solid = seen.mask * (1 - grow(region(landmarks, frame, "eyes", "mouth_inside"), 0.03 * SPAN))
    normals = F.normalize(blur_within(seen.normals, solid, 0.015 * SPAN), dim=0)
    cos, sin = torch.tensor(frame.angle).cos(), torch.tensor(frame.angle).sin()
    normals[:2] = torch.stack([cos * normals[0] + sin * normals[1], cos * normals[1] - sin * normals[0]])
    depth = blur_within(seen.depth, solid, 0.01 * SPAN)
    return torch.cat([view, even, normals, depth, skin, person, plain]).half(), float(harsh) ** 0.5
