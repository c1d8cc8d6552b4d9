"""The classic swap that ours is compared with: a 2D landmark warp, then `cv2.seamlessClone`."""

import numpy as np
from PIL import Image
from scipy.interpolate import LinearNDInterpolator

from .judge import Reading, require


def classic_swap(source: Reading, target: Reading) -> Image.Image:
    """Warp the source, triangle by triangle, onto the target's landmarks, and clone their hull."""
    cv2 = require("cv2")
    hull = cv2.convexHull(target.landmarks.astype(np.int32))
    mask = cv2.fillConvexPoly(np.zeros(target.pixels.shape[:2], np.uint8), hull, 255)
    left, top, width, height = cv2.boundingRect(mask)
    y, x = np.mgrid[top : top + height, left : left + width]
    lookup = LinearNDInterpolator(target.landmarks, source.landmarks)(x, y).astype(np.float32)
    warped = cv2.remap(source.pixels, np.nan_to_num(lookup), None, cv2.INTER_CUBIC)
    inside = np.isfinite(lookup[..., 0])
    warped[~inside] = target.pixels[y, x][~inside]
    # Without the erosion, the gradients on the mask's rim would cross from one face to the other.
    mask = cv2.erode(255 * inside.astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=0)
    x0, y0, across, down = cv2.boundingRect(mask)
    centre = left + x0 + across // 2, top + y0 + down // 2
    return Image.fromarray(cv2.seamlessClone(warped, target.pixels, mask, centre, cv2.NORMAL_CLONE))
