"""Small line plots, drawn with Pillow."""

import math
from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM = 640, 400, 72, 40, 616, 348
COLOURS = ("#5ab0ff", "#ffb454", "#8fd694")
Points = Sequence[tuple[float, float]]


def plot(
    lines: Mapping[str, Points],
    across: str,
    up: str,
    span: tuple[float, float] | None = None,
    log: bool = False,
) -> Image.Image:
    """`span` fixes the vertical axis, which otherwise fits the lines."""
    forth, back = (lambda y: math.log(max(y, 1e-12)), math.exp) if log else (float, float)
    xs, ys = zip(*(point for points in lines.values() for point in points), strict=True)
    (x0, x1), (y0, y1) = (min(xs), max(xs)), map(forth, span or (min(ys), max(ys)))
    picture = Image.new("RGB", (WIDTH, HEIGHT), "#202124")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = LEFT + share * (RIGHT - LEFT), BOTTOM + share * (TOP - BOTTOM)
        draw.line([(LEFT, y), (RIGHT, y)], "#3c4043")
        draw.text((LEFT - 8, y), f"{back(y0 + share * (y1 - y0)):.3g}", "#bdc1c6", font, "rm")
        draw.text((x, BOTTOM + 8), f"{x0 + share * (x1 - x0):.0f}", "#bdc1c6", font, "mt")
    draw.text(((LEFT + RIGHT) / 2, HEIGHT - 8), across, "white", font, "mb")
    draw.text((8, 10), up, "white", font)
    for index, (name, points) in enumerate(line for line in lines.items() if line[1]):
        path = [
            (
                LEFT + (RIGHT - LEFT) * (x - x0) / (x1 - x0 or 1),
                BOTTOM + (TOP - BOTTOM) * (forth(y) - y0) / (y1 - y0 or 1),
            )
            for x, y in points
        ]
        draw.line(path, COLOURS[index], 2)
        draw.circle(path[-1], 3, COLOURS[index])
        draw.text((RIGHT - 110 * index, 10), name, COLOURS[index], font, "ra")
    return picture
