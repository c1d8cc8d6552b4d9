"""Write docs/graph.jpg: the Relight template, as ComfyUI's frontend shows it after a run."""

import io
import json
import tempfile
from pathlib import Path

from comfyui_host import ROOT, Server, serve
from frontend import opened
from PIL import Image

from facewright.media.pictures import write_picture

# Where the canvas draws the groups after the note's and the sample's, on the page.
CORNERS = """() => app.graph.groups.slice(2)
    .flatMap(({pos: [x, y], size: [width, height]}) => [[x - 12, y - 12], [x + width + 12, y + height + 12]])
    .map((corner) => app.canvasPosToClientPos(corner))"""


def write(server: Server) -> None:
    with opened(server, 2560, 1440) as frontend:
        frontend.load(json.loads((ROOT / "workflows" / "Relight.json").read_text(encoding="utf-8")))
        frontend.run()
        frontend.fit()
        xs, ys = zip(*frontend.page.evaluate(CORNERS), strict=True)
        shot = Image.open(io.BytesIO(frontend.page.screenshot()))
    write_picture(shot.crop((min(xs), min(ys), max(xs), max(ys))), ROOT / "docs" / "graph.jpg", quality=85)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as base, serve(Path(base)) as started:
        write(started)
