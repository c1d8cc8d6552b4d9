"""One person's landmarks through a clip: gaps bridged, and jitter removed without lag."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise

import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from ..faces.landmarks import across, eye_span
from ..faces.tracker import Face, Track
from ..renderers.filters import smoothstep
from .runs import runs

LONGEST_GAP = 6  # frames
SCALES = (1.0, 2.0, 4.0)  # frames
JITTER = 0.006  # eye spans: what the tracker makes of sensor noise
NEIGHBOURHOOD = 0.06  # eye spans: landmarks so close move together, or not at all
SAMPLES = 16


def bridged(faces: Mapping[int, Face], passable: Callable[[int, Face], bool]) -> dict[int, Face]:
    """With short gaps filled by interpolation, if all of their frames are `passable` for that face."""
    whole = dict(faces)
    for start, end in pairwise(sorted(faces)):
        if end - start <= LONGEST_GAP + 1:
            a, b = faces[start].landmarks, faces[end].landmarks
            gap = {i: Face(a.lerp(b, (i - start) / (end - start)), 0.0) for i in range(start + 1, end)}
            if all(passable(*each) for each in gap.items()):
                whole |= gap
    return dict(sorted(whole.items()))


def smoothed(landmarks: Tensor) -> Tensor:
    """`[T, N, 3]`. At each scale of time, a part of the face keeps its motion if that is more than jitter.

    The filters are symmetric, so nothing is late, and a blink or a syllable passes whole.
    """
    span = eye_span(landmarks[0])
    together = torch.exp(-((torch.cdist(landmarks[0], landmarks[0]) / (NEIGHBOURHOOD * span)) ** 2))
    spans = across(landmarks).norm(dim=1)[:, None]
    kept, slow = torch.zeros_like(landmarks), landmarks
    for sigma in SCALES:
        slower = torch.from_numpy(gaussian_filter1d(slow.numpy(), sigma, axis=0, mode="reflect"))
        motion, slow = slow - slower, slower
        size = (motion[..., :2].square().sum(-1) @ (together / together.sum(0))).sqrt() / spans
        kept += motion * smoothstep(size * sigma**0.5, 0.5 * JITTER, 1.5 * JITTER)[..., None]
    return slow + kept


def steadied(faces: Mapping[int, Face]) -> dict[int, Face]:
    """Each unbroken run is smoothed, and all the faces share one Track. `faces` are in order."""
    if len(faces) == 1:
        return dict(faces)
    steady: dict[int, Tensor] = {}
    for run in runs(faces):
        steady |= zip(run, smoothed(torch.stack([faces[index].landmarks for index in run])), strict=True)
    first, *_ = every = list(steady.values())
    moves = any((each - first)[:, :2].abs().max() > 2 * JITTER * eye_span(first) for each in every)
    track = Track(_samples(every), moves)
    return {index: replace(faces[index], landmarks=steady[index], track=track) for index in faces}


def _samples(landmarks: list[Tensor]) -> tuple[Tensor, ...]:
    """Spread over the half of the frames in which the face is most frontal."""
    turned = [float(across(points)[2].abs()) / eye_span(points) for points in landmarks]
    middle = sorted(turned)[len(turned) // 2]
    frontal = [points for points, turn in zip(landmarks, turned, strict=True) if turn <= middle]
    return tuple(frontal[:: -(-len(frontal) // SAMPLES)])
