"""Patches whose class is fairly sure, from the named clusters, the landmarks and the person matte."""

import numpy as np
import torch
import torch.nn.functional as F
from pictures import SIZE
from PIL import Image, ImageDraw
from torch import Tensor

from facewright.faces.landmarks import OVAL

UNKNOWN = -100
# A model named these from the sheets that clusters.py writes. Other centres need naming afresh.
SKIN = [12, 13, 16, 32, 38, 78, 85, 98, 113, 128, 134, 143, 144, 148, 165, 174]
HAIR = [5, 14, 28, 33, 44, 54, 57, 71, 72, 75, 83, 87, 121, 125, 163, 168, 169, 173, 175]
WEAR = [4, 10, 24, 51, 74, 79, 86, 110, 114, 115, 126, 136, 138, 139]
HAIRLINE, TEMPLES = [41, 45, 135, 141], [21, 131, 170]
FRAMES = 99


def fill(landmarks: Tensor, outlines: list[list[int]]) -> Tensor:
    """`[N, 1, H, W]`: 1 inside any of the outlines."""
    masks = [Image.new("L", (SIZE, SIZE)) for _ in landmarks]
    for mask, points in zip(masks, landmarks[..., :2].cpu(), strict=True):
        for outline in outlines:
            ImageDraw.Draw(mask).polygon(points[outline].flatten().tolist(), 1)
    return torch.from_numpy(np.stack([np.asarray(mask) for mask in masks]))[:, None].to(landmarks)


def usually(values: Tensor, clusters: Tensor) -> Tensor:
    """For each patch, the mean of `values` over its cluster."""
    means = torch.bincount(clusters.flatten(), values.flatten()) / torch.bincount(clusters.flatten())
    return means[clusters]


def find_seeds(clusters: Tensor, landmarks: Tensor, mattes: Tensor) -> Tensor:
    """Background, skin, hair, wear or `UNKNOWN` for each of `[N, grid, grid]` patches."""
    grid = clusters.shape[-1]
    face = F.interpolate(fill(landmarks, [OVAL]), grid, mode="area")[:, 0]
    person = F.interpolate(mattes[:, None] / 255, grid, mode="bilinear")[:, 0]
    named = (SKIN, HAIR, WEAR, TEMPLES, HAIRLINE + TEMPLES)
    skin, hair, wear, temples, mixed = (torch.isin(clusters, clusters.new_tensor(k)) for k in named)
    hair |= temples & (face < 0.1)
    seeds = torch.full_like(clusters, UNKNOWN)
    seeds[((person < 0.5) & (usually(person, clusters) < 0.4)) | (person < 0.2)] = 0
    seeds[(face > 0.9) & (usually(face, clusters) > 0.6) & ~mixed] = 1
    seeds[(hair | wear) & (seeds == 0)] = UNKNOWN  # the matte often misses wisps and hats
    for label, members, least in ((1, skin, 0.85), (2, hair, 0.5), (3, wear, 0.7)):
        seeds[members & (person > least)] = label
    return seeds
