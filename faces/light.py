"""Estimating the light on a face from its skin."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..renderers.colour import luminance, to_linear
from ..renderers.filters import mean_within
from ..renderers.frames import crop
from ..renderers.rasteriser import vertex_areas
from ..renderers.resample import sample
from ..renderers.shading import even_light, harmonics
from .head import Head, HeadParams
from .landmarks import face_frame
from .parsing import Parts
from .regions import plain_skin

# Pulls each term towards even light. A face shows half a sphere, which leaves the terms in z nearly free.
STIFFNESS = torch.tensor([1e-4, 0.003, 0.01, 0.03, 0.02, 0.02, 0.02, 0.02, 0.2])


def estimate_light(
    picture: Tensor, landmarks: Tensor, parts: Parts, head: Head, params: HeadParams
) -> Tensor:
    """Robust least squares with a uniform albedo. Skin and light colour cannot be told apart, so the
    face's mean colour is taken as its albedo: the light averages 1 over the face in every channel."""
    frame, vertices = face_frame(landmarks, 2.2, 64), params.vertices(head)
    skin = plain_skin(landmarks, frame) * (parts.mask(frame, "skin") + 1e-3)
    layers = sample(torch.cat([crop(picture, frame), skin]), frame.from_picture(vertices[None, :, :2]))
    areas = vertex_areas(vertices, head.triangles) / frame.step**2
    weight = layers[3:] * shown_areas(areas, head)
    colour = to_linear(layers[:3]) + 1e-3
    shading = colour / mean_within(colour, weight).clamp(min=1e-3)
    shading = torch.lerp(luminance(shading), shading, 0.3).flatten(1).T  # red cheeks are not red light
    basis, weight = harmonics(F.normalize(areas, dim=1).T), weight.flatten()
    trust = weight
    for _ in range(3):
        light = solve_light(basis, shading, trust / trust.sum().clamp(min=1))
        trust = weight / (1 + ((basis.T @ light - shading).mean(1) / 0.5) ** 2)
    return light


def shown_areas(areas: Tensor, head: Head) -> Tensor:
    """`[V]`: how much of the face each vertex shows to the camera, from its `vertex_areas`."""
    return (-areas[:, 2]).clamp(min=0) * head.above_jaw() * (head.mesh.mean[:, 2] < 0)


def solve_light(basis: Tensor, shading: Tensor, weight: Tensor) -> Tensor:
    """The light that best gives `[V, 3]` shading on `[9, V]` harmonics, with weights that sum to 1."""
    weighted, prior = basis * weight, STIFFNESS.diag()
    return torch.linalg.solve(weighted @ basis.T + prior, weighted @ shading + prior @ even_light())
