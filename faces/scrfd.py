"""Proposals of faces from InsightFace's SCRFD detector."""

from typing import Any

import torch
from torch import Tensor

from ..renderers.frames import Frame, crop
from .landmarks import slant
from .search import overview
from .tracker import CELLS, Proposal

SIDE = 640


def propose(model: Any, picture: Tensor) -> list[Proposal]:
    view = overview(picture, SIDE)
    pixels = (255 * crop(picture, view, padding="zeros")).round().byte().flip(0).permute(1, 2, 0)
    boxes, points = (torch.from_numpy(each).float() for each in model.detect(pixels.contiguous().numpy()))
    proposals = []
    for box, (left, right, *_) in zip(boxes, points, strict=True):
        corners = view.to_picture(box[:4].view(2, 2))
        side = 1.5 * float(corners.diff(dim=0).max())
        proposals.append((float(box[4]), Frame.square(corners.mean(0), side, slant(left, right), CELLS)))
    return proposals
