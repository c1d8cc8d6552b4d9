"""Write web/bust.json: the mean head without its hidden parts, for the pads on the pose and light nodes."""

import json
from itertools import product
from pathlib import Path

import torch

from facewright.faces.head import rotation
from facewright.faces.surface import NECK, draw
from facewright.model_loaders.assets import load_head
from facewright.renderers.frames import Frame

FILE = Path(__file__).resolve().parent.parent / "web" / "bust.json"
SPAN = 400  # whole numbers to an eye span


def main() -> None:
    head, view = load_head(), Frame((0, 0), 4 / 2048, 0, 2048, 2048)
    points = head.mesh.mean
    triangles = head.triangles[points[head.triangles, 1].amin(1) < NECK]
    poses = (
        rotation(torch.tensor([yaw, pitch, 0])) for yaw, pitch in product((-0.8, 0, 0.8), (-0.55, 0, 0.55))
    )
    seen = torch.cat([draw(points @ pose.T, triangles, view).triangle.unique() for pose in poses]).unique()
    used, corners = triangles[seen[seen >= 0]].unique(return_inverse=True)
    whole = (SPAN * points[used]).round().int()
    stored = {"span": SPAN, "points": whole.flatten().tolist(), "triangles": corners.flatten().tolist()}
    FILE.write_text(json.dumps(stored, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
