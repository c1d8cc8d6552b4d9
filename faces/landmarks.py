"""The tracker's 478 landmarks by name. Left and right are the picture's, for an upright face."""

import math
from dataclasses import dataclass

from torch import Tensor

from ..renderers.frames import Frame

MESH_POINTS = 468

# Curves run from the picture's left to its right and share their corners.
UPPER_LIP_INNER = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]
LOWER_LIP_INNER = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]
UPPER_LIP_OUTER = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291]
LOWER_LIP_OUTER = [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291]

# Clockwise from the top of the forehead.
OVAL = [
    *(10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377),
    *(152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109),
]
NOSE = [168, 417, 465, 343, 437, 420, 279, 358, 327, 326, 2, 97, 98, 129, 49, 198, 217, 114, 245, 193]
BROWS = ([70, 63, 105, 66, 107, 55, 65, 52, 53, 46], [300, 293, 334, 296, 336, 285, 295, 282, 283, 276])
MIDLINE = [10, 9, 168, 197, 5, 1, 164, 0, 17, 199, 152]  # from the top down
FOREHEAD, CHIN = MIDLINE[0], MIDLINE[-1]
LEFT_CORNER, RIGHT_CORNER = 33, 263  # the eyes' outer ones, as the picture has them


@dataclass(frozen=True)
class Eye:
    """Lid curves from the picture's left to its right, and the iris: its centre, then four rim points."""

    upper: list[int]
    lower: list[int]
    iris: list[int]
    side: str  # the person's own, as ARKit names it
    outwards: int  # the direction of the outer corner along x


EYES = (
    Eye(
        [33, 246, 161, 160, 159, 158, 157, 173, 133],
        [33, 7, 163, 144, 145, 153, 154, 155, 133],
        [468, 469, 470, 471, 472],
        "Right",
        -1,
    ),
    Eye(
        [362, 398, 384, 385, 386, 387, 388, 466, 263],
        [362, 382, 381, 380, 374, 373, 390, 249, 263],
        [473, 474, 475, 476, 477],
        "Left",
        1,
    ),
)
LIDS = [point for eye in EYES for point in eye.upper + eye.lower]

# What each of the attention mesh's heads returns, in its order: the lips, then each eye with its brow.
LIP_POINTS = [
    *(61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291, 185, 40, 39, 37, 0, 267, 269, 270, 409),
    *(78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308, 191, 80, 81, 82, 13, 312, 311, 310, 415),
    *(76, 77, 90, 180, 85, 16, 315, 404, 320, 307, 306, 184, 74, 73, 72, 11, 302, 303, 304, 408),
    *(62, 96, 89, 179, 86, 15, 316, 403, 319, 325, 292, 183, 42, 41, 38, 12, 268, 271, 272, 407),
]
EYE_POINTS = (
    [
        *(33, 7, 163, 144, 145, 153, 154, 155, 133, 246, 161, 160, 159, 158, 157, 173),
        *(130, 25, 110, 24, 23, 22, 26, 112, 243, 247, 30, 29, 27, 28, 56, 190),
        *(226, 31, 228, 229, 230, 231, 232, 233, 244, 113, 225, 224, 223, 222, 221, 189),
        *(35, 124, 46, 53, 52, 65, 143, 111, 117, 118, 119, 120, 121, 128, 245),
        *(156, 70, 63, 105, 66, 107, 55, 193),
    ],
    [
        *(263, 249, 390, 373, 374, 380, 381, 382, 362, 466, 388, 387, 386, 385, 384, 398),
        *(359, 255, 339, 254, 253, 252, 256, 341, 463, 467, 260, 259, 257, 258, 286, 414),
        *(446, 261, 448, 449, 450, 451, 452, 453, 464, 342, 445, 444, 443, 442, 441, 413),
        *(265, 353, 276, 283, 282, 295, 372, 340, 346, 347, 348, 349, 350, 357, 465),
        *(383, 300, 293, 334, 296, 336, 285, 417),
    ],
)

# The nearest to each of the usual 68 landmarks: jaw, brows, nose, eyes, outer lips and inner lips.
SIXTY_EIGHT = [
    *(127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356),
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300),
    *(168, 197, 5, 4, 98, 97, 2, 326, 327),
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181),
    *(78, 82, 13, 312, 308, 317, 14, 87),
]


def ring(upper: list[int], lower: list[int]) -> list[int]:
    """Two curves with shared corners as one closed outline."""
    return upper + lower[-2:0:-1]


def across(landmarks: Tensor) -> Tensor:
    """From one eye's outer corner to the other's, of `[..., N, 2 or 3]` landmarks."""
    return landmarks[..., RIGHT_CORNER, :] - landmarks[..., LEFT_CORNER, :]


def eye_span(landmarks: Tensor) -> float:
    """Between the outer eye corners, depth included so that a turn does not shorten it."""
    return float(across(landmarks).norm())


def slant(left: Tensor, right: Tensor) -> float:
    """The clockwise angle of the line between two points, in radians."""
    return math.atan2(float(right[1] - left[1]), float(right[0] - left[0]))


def roll_of(landmarks: Tensor) -> float:
    """The slant of the outer eye corners."""
    return slant(landmarks[LEFT_CORNER], landmarks[RIGHT_CORNER])


def face_frame(landmarks: Tensor, spans: float, size: int) -> Frame:
    """An upright square about the middle of the face, `spans` eye spans wide."""
    outline = landmarks[OVAL, :2]
    centre = (outline.amin(0) + outline.amax(0)) / 2
    return Frame.square(centre, spans * eye_span(landmarks), roll_of(landmarks), size)


def ffhq_frame(landmarks: Tensor, size: int, share: float = 1.0) -> Frame:
    """The square of FFHQ's alignment, or a `share` of it that stands on the middle of its bottom edge."""
    left, right = (landmarks[ring(eye.upper, eye.lower), :2].mean(0) for eye in EYES)
    eyes, apart = (left + right) / 2, right - left
    down = landmarks[[61, 291], :2].mean(0) - eyes
    angle = math.atan2(float(apart[1] - down[0]), float(apart[0] + down[1]))
    side = float(max(4 * apart.norm(), 3.6 * down.norm()))
    lowered = (1 - share) / 2 * side * down.new_tensor([-math.sin(angle), math.cos(angle)])
    return Frame.square(eyes + 0.1 * down + lowered, share * side, angle, size)


def mouth_frame(landmarks: Tensor, span: float) -> Frame:
    """An upright window on the mouth, with `span` pixels to the eye span."""
    x, y = landmarks[[78, 308, 13, 14], :2].mean(0).tolist()
    return Frame((x, y), eye_span(landmarks) / span, roll_of(landmarks), round(1.2 * span), round(0.9 * span))
