"""A preview that gives each face the number by which `faces` knows it."""

from PIL import Image, ImageDraw, ImageFont

from ..faces.landmarks import OVAL
from ..faces.portrait import Detection
from ..media.pictures import to_pil
from ..renderers.filters import resize

SIDE, CHOSEN, OTHER = 768, "#30e060", "#e0e0e0"


def numbered(found: Detection) -> Image.Image:
    """Those that were chosen are green."""
    height, width = found.picture.shape[-2:]
    zoom = min(SIDE / max(height, width), 1)
    preview = to_pil(resize(found.picture[:3], (max(round(zoom * height), 1), max(round(zoom * width), 1))))
    pen, font = ImageDraw.Draw(preview), ImageFont.load_default(max(preview.size) / 24)
    for number, face in enumerate(found.everyone):
        colour = CHOSEN if any(face.centre.equal(each.centre) for each in found.faces) else OTHER
        outline = zoom * face.landmarks[OVAL, :2]
        pen.polygon(outline.flatten().tolist(), outline=colour, width=2)
        place = (
            float(outline[:, 0].mean()),
            min(float(outline[:, 1].max()) + 2, preview.height - font.getbbox("0")[3]),
        )
        pen.text(place, str(number), colour, font, anchor="ma", stroke_width=2, stroke_fill="black")
    return preview
