"""Small frames made of the sample portraits."""

from functools import cache

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter

from facewright.media.samples import SAMPLES

WALL = (150, 160, 170)


@cache
def portrait(name, side=192):
    return Image.open(SAMPLES[name]).resize((side, side), Image.Resampling.LANCZOS)


@cache
def head(name, side):
    """Cut out along an oval."""
    oval = Image.new("L", (side, side))
    ImageDraw.Draw(oval).ellipse((0.16 * side, 0.05 * side, 0.84 * side, 0.99 * side), fill=255)
    return Image.merge("RGBA", (*portrait(name, side).split(), oval.filter(ImageFilter.GaussianBlur(1))))


def stage(*people, size=(384, 192)):
    """Each is a sample's name, its left edge and its side. Later ones stand in front."""
    picture = Image.new("RGB", size, WALL)
    ImageDraw.Draw(picture).rectangle((0, 0.8 * size[1], *size), fill=(60, 50, 40))
    for name, left, side in people:
        picture.paste(head(name, side), (round(left), (size[1] - side) // 2), head(name, side))
    return picture


def batch_of(pictures):
    return torch.from_numpy(np.stack(pictures)) / 255


def change(result, given):
    """`[H, W]`, in levels."""
    difference = np.abs(np.asarray(result, float) - np.asarray(given, float))
    return difference.max(-1) if difference.ndim == 3 else difference


def changed_at(result, given):
    """The x about which a picture changed."""
    weight = change(result, given).sum(0)
    return weight @ np.arange(len(weight)) / weight.sum()
