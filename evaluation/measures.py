"""The measures, on `[68, 2]` landmarks in the iBUG order and `[H, W, 3]` 8-bit pictures."""

import numpy as np
from scipy import ndimage

ALL, INNER, BROWS_TO_NOSE, MOUTH = slice(0, 68), slice(17, 68), slice(17, 36), slice(48, 68)
CHEEKS = [2, 31, 41], [14, 35, 46]  # jaw, nostril and lower lid: the picture's left, then its right

# The 51 inner points of InsightFace's mean face (`meanshape_68`; Jia Guo, Jiankang Deng and others), in
# thousandths: x rightwards, y downwards, z towards the camera.
MEAN_FACE = np.array([
    (-475, -438, 236), (-417, -472, 316), (-348, -484, 366), (-261, -476, 399), (-167, -458, 417),
    (123, -459, 425), (206, -480, 416), (287, -490, 392), (362, -477, 353), (426, -450, 295),
    (-8, -323, 462), (-8, -256, 510), (-8, -199, 553), (-7, -143, 599), (-145, 33, 420),
    (-84, 31, 473), (-5, 40, 515), (63, 46, 479), (134, 22, 419), (-387, -313, 260),
    (-317, -350, 329), (-234, -355, 333), (-155, -315, 314), (-231, -284, 326), (-318, -285, 310),
    (139, -310, 318), (219, -353, 338), (302, -350, 333), (377, -314, 263), (297, -287, 322),
    (215, -291, 331), (-201, 237, 380), (-137, 186, 465), (-76, 151, 504), (-3, 169, 516),
    (64, 151, 505), (126, 179, 469), (218, 239, 376), (133, 284, 440), (68, 297, 477),
    (0, 300, 487), (-69, 297, 481), (-143, 274, 438), (-178, 231, 396), (-74, 215, 465),
    (-3, 214, 483), (60, 211, 472), (167, 231, 397), (60, 224, 466), (-1, 226, 475),
    (-75, 231, 467),
])  # fmt: skip


def eye_span(landmarks: np.ndarray) -> float:
    """The distance between the outer eye corners."""
    return float(np.linalg.norm(landmarks[45] - landmarks[36]))


def yaw(landmarks: np.ndarray) -> float:
    """Degrees, of the least-squares affine camera from the mean face; positive towards the right."""
    camera = np.linalg.lstsq(MEAN_FACE - MEAN_FACE.mean(0), landmarks[INNER], rcond=None)[0]
    view = np.cross(*camera.T)
    return float(np.degrees(np.arctan2(-view[0], view[2])))


def mouth_opening(landmarks: np.ndarray) -> float:
    """The gap between the inner lips, in eye spans."""
    return float(np.linalg.norm(landmarks[61:64] - landmarks[67:64:-1], axis=1).mean()) / eye_span(landmarks)


def landmark_distance(landmarks: np.ndarray, goal: np.ndarray, part: slice = ALL) -> float:
    """The mean distance over `part`, in the goal's eye spans, after a similarity alignment of all points."""
    z, w = ((points - points.mean(0)) @ np.array([1, 1j]) for points in (landmarks, goal))
    aligned = z * np.vdot(z, w) / np.vdot(z, z)
    return float(np.abs(aligned - w)[part].mean()) / eye_span(goal)


def share_of_the_way(start_distance: float, result_distance: float) -> float:
    """0 for a result as far from the goal as the start was, 1 at the goal."""
    return 1 - result_distance / max(start_distance, 1e-9)


def lab(pixels: np.ndarray) -> np.ndarray:
    """8-bit sRGB as CIE L*a*b* under D65."""
    rgb = pixels / 255
    light = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    xyz = light @ to_xyz.T / to_xyz.sum(1)
    x, y, z = np.moveaxis(np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * 841 / 108 + 4 / 29), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], -1)


def cheeks(pixels: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """`[2, 3]`: the mean Lab of a patch on the picture's left cheek, and on its right."""
    reach = 0.08 * eye_span(landmarks) * np.array([[-1], [1]])
    return np.stack([lab(_patch(pixels, landmarks[c].mean(0) + reach)).mean((0, 1)) for c in CHEEKS])


def skin_colour(pixels: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return cheeks(pixels, landmarks).mean(0)


def fine_detail(pixels: np.ndarray, landmarks: np.ndarray) -> float:
    """The mean absolute Laplacian from brows to nose."""
    grey = _patch(pixels, landmarks[BROWS_TO_NOSE]) @ np.array([0.299, 0.587, 0.114])
    return float(np.abs(ndimage.laplace(grey)[1:-1, 1:-1]).mean())


def changed(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """`[H, W]`: where any bit differs."""
    return (before != after).any(-1)


def wall(pixels: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """`[H, W]`: a plain studio background, found without the engine's matte.

    It is the smooth area that reaches the top edge, above the mouth and 0.1 eye spans clear of the person.
    """
    smooth = ndimage.gaussian_gradient_magnitude(pixels.min(-1).astype(np.float32), 2) < 1
    smooth[int(landmarks[MOUTH, 1].min()) :] = False
    regions, _ = ndimage.label(smooth)
    background = smooth & np.isin(regions, regions[0])
    return ndimage.distance_transform_edt(background) > 0.1 * eye_span(landmarks)


def _patch(pixels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The pixels within the points' bounds."""
    inside = points.round().clip(0, np.array(pixels.shape[1::-1]) - 1).astype(int)
    (left, top), (right, bottom) = inside.min(0), inside.max(0) + 1
    return pixels[top:bottom, left:right]
