"""Masks from outlines and curves."""

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import Tensor

from .frames import Frame


def polygon(frame: Frame, *outlines: Tensor) -> Tensor:
    """`[1, H, W]` coverage of the frame by outlines given in picture pixels."""
    fine = 4 if frame.width * frame.height < 512**2 else 2
    sheet = Image.new("L", (frame.width * fine, frame.height * fine))
    for outline in outlines:
        ImageDraw.Draw(sheet).polygon((frame.from_picture(outline[:, :2]) * fine).flatten().tolist(), 255)
    return torch.from_numpy(np.array(sheet.reduce(fine)))[None] / 255


def curve(points: Tensor, x: Tensor) -> Tensor:
    """Heights at `x` of a smooth curve through `[N, 2]` points, left to right; level past the ends."""
    dense = F.interpolate(
        points.T[None, :, None], (1, 4 * len(points) - 3), mode="bicubic", align_corners=True
    )
    xs, ys = dense[0, :, 0].numpy()
    return torch.from_numpy(np.interp(x.numpy(), np.maximum.accumulate(xs), ys)).float()


def between(top: Tensor, bottom: Tensor, y: Tensor, feather: float) -> Tensor:
    """Coverage of the band from `top` to `bottom`, with edges `feather` wide. Nothing where they meet."""
    below_top, below_bottom = (((y - edge) / feather + 0.5).clamp(0, 1) for edge in (top, bottom))
    return (below_top - below_bottom).clamp(min=0)[None]
