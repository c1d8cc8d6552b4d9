"""Small pictures of what a stage holds, for the face of its node."""

from collections.abc import Iterable
from dataclasses import replace

import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from ..faces.landmarks import OVAL
from ..faces.portrait import Detection, Portrait
from ..media.pictures import to_pil
from ..renderers.filters import resize
from ..renderers.frames import Box, Frame, crop
from .snapshots import draw_head

SIDE, CLOSE, CHOSEN, OTHER = 512, 256, "#30e060", "#e0e0e0"
HEAD = 1.9  # eye spans from a head's middle


def _view(box: Box, side: int) -> Frame:
    """The frontend enlarges no preview, so small ones are enlarged here."""
    longest = max(box.size)
    return Frame.covering(box, longest / min(max(longest, CLOSE), side))


def _whole(picture: Tensor) -> Frame:
    return _view(Box(0, 0, picture.shape[2], picture.shape[1]), SIDE)


def overview(picture: Tensor) -> Tensor:
    frame = _whole(picture)
    skip = max(int(frame.step / 2), 1)  # two pixels to each cell are enough to average
    return resize(picture[:3, ::skip, ::skip].float(), (frame.height, frame.width))


def _close(portraits: Iterable[Portrait]) -> tuple[Portrait, Frame]:
    """The first that has faces, and a view of their heads."""
    portrait = next(each for each in portraits if each.subjects)
    heads = [subject.fitted for subject in portrait.subjects]
    corners = [head.position + side * HEAD * head.scale for head in heads for side in (-1, 1)]
    return portrait, _view(Box.around(torch.stack(corners), portrait.picture), CLOSE)


def close_up(portraits: Iterable[Portrait]) -> Tensor:
    portrait, frame = _close(portraits)
    return crop(portrait.picture[:3], frame)


def modelled(portraits: Iterable[Portrait]) -> Tensor:
    """The edited heads, in grey, over their dimmed photo."""
    portrait, frame = _close(portraits)
    picture = 0.55 * crop(portrait.picture[:3], frame)
    for subject in portrait.subjects:
        layers = draw_head(replace(subject, flame=None), frame)
        facing = (2 * layers[2:3] - 1).clamp(min=0)  # in even light the features would not show
        picture = picture.lerp(layers[3:6] * (0.68 + 0.42 * facing**2), layers[-1:])
    return picture


def numbered(found: Detection) -> Image.Image:
    """Each face with the number by which `faces` knows it. Those that were chosen are green."""
    preview, frame = to_pil(overview(found.picture)), _whole(found.picture)
    pen, radius = ImageDraw.Draw(preview), max(preview.size) / max(24, 3 * len(found.everyone))
    font = ImageFont.load_default(1.6 * radius)
    for number, face in enumerate(found.everyone):
        colour = CHOSEN if any(face.centre.equal(each.centre) for each in found.faces) else OTHER
        outline = frame.from_picture(face.landmarks[OVAL, :2])
        pen.polygon(outline.flatten().tolist(), outline=colour, width=2)
        below = min(float(outline[:, 1].max()) + radius, preview.height - radius)
        place = float(outline[:, 0].mean()), below
        pen.circle(place, radius, colour)
        pen.text(place, str(number), "black", font, anchor="mm", stroke_width=1)
    return preview
