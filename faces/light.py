"""Estimating the light on a face from its skin."""

import torch
from torch import Tensor

from ..renderers.colour import luminance, to_linear
from ..renderers.filters import mean_within
from ..renderers.frames import crop
from ..renderers.shading import even_light, harmonics
from .head import Head, HeadParams
from .landmarks import face_frame
from .parsing import Parts
from .regions import plain_skin
from .surface import surface

# Pulls each term towards even light. A face shows half a sphere, which leaves the terms in z nearly free.
STIFFNESS = torch.tensor([1e-4, 0.003, 0.01, 0.03, 0.02, 0.02, 0.02, 0.02, 0.2])


def estimate_light(
    picture: Tensor, landmarks: Tensor, parts: Parts, head: Head, params: HeadParams
) -> Tensor:
    """Robust least squares with a uniform albedo. Skin and light colour cannot be told apart, so the
    face's mean colour is taken as its albedo: the light averages 1 over the face in every channel."""
    frame = face_frame(landmarks, 2.2, 64)
    seen = surface(head, params, frame)
    weight = plain_skin(landmarks, frame) * seen.mask * (parts.mask(frame, "skin") + 1e-3)
    colour = to_linear(crop(picture, frame)) + 1e-3
    shading = colour / mean_within(colour, weight).clamp(min=1e-3)
    shading = torch.lerp(luminance(shading), shading, 0.3).flatten(1).T  # red cheeks are not red light
    basis, weight, light = harmonics(seen.normals).flatten(1).T, weight.flatten(), even_light()
    trust = weight
    for _ in range(3):
        weighted = basis.T * trust / trust.sum().clamp(min=1)
        light = torch.linalg.solve(
            weighted @ basis + STIFFNESS.diag(), weighted @ shading + STIFFNESS.diag() @ even_light()
        )
        trust = weight / (1 + ((basis @ light - shading).mean(1) / 0.5) ** 2)
    return light
