"""ControlFace's Tables 1 and 2: how near a swap is to the source's identity and to the target's attributes.

Each photo is swapped onto the next in the folder, by both engines.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.host import Host, reported
from ..faces.choosing import Selection
from ..faces.estimate import estimate, find_faces
from ..media.pictures import read_picture, to_tensor
from ..swapping.likeness import Embedders, likeness_of, map_of
from ..training.targets import albedo_map
from . import Maker, judge
from .reinference import Meter, readable, rmse
from .tables import markdown

Reading = dict[str, Tensor]
SOURCE, TARGET = 0, 1
ROWS = {  # what is compared, and with whom
    "ArcFace similarity to the source, %": ("arcface", SOURCE),
    "Depth error, % of the map's range": ("depth", SOURCE),
    "Albedo error, % of the map's range": ("albedo", SOURCE),
    "Shape error, mm": ("shape", SOURCE),
    "Texture error, % of the range": ("texture", SOURCE),
    "Expression error, mm": ("expression", TARGET),
    "Pose error, mm": ("pose", TARGET),
    "Light error, harmonics": ("light", TARGET),
    "dlib's distance to the source": ("dlib", SOURCE),
    "dlib's distance to the target": ("dlib", TARGET),
}


@dataclass(frozen=True, eq=False)
class Reader:
    meter: Meter
    networks: Embedders
    host: Host

    @torch.inference_mode()
    def __call__(self, photo: Image.Image) -> Reading:
        models = self.meter.models
        portrait = estimate(find_faces(to_tensor(photo), Selection(), models), models)
        likeness = likeness_of([portrait], self.networks, self.host)
        maps = {k: map_of(likeness, k, model) for k, model in self.networks.items() if k != "arcface"}
        maps["texture"] = albedo_map(portrait.picture, portrait.main, 64) / 2
        return {
            **self.meter(photo),
            **{kind: 100 * each.reshape(-1, 1) for kind, each in maps.items()},
            "arcface": likeness.vectors["arcface"],
            "dlib": torch.from_numpy(judge.read(photo).identity)[None],
        }


def _scores(got: Reading, pair: tuple[Reading, Reading]) -> dict[str, float]:
    def score(key: str, wanted: Reading) -> float:
        return 100 * float(got[key] @ wanted[key]) if key == "arcface" else rmse(got[key], wanted[key])

    return {name: score(key, pair[whom]) for name, (key, whom) in ROWS.items() if key in got}


def measure(folder: Path, reader: Reader, engines: Mapping[str, Maker], people: int | None = None) -> str:
    """A table in Markdown. A pair counts if both engines do."""
    judge.require("dlib")
    faces, rows = readable(folder, reader, people), []
    pairs, failure = list(zip(faces, faces[1:] + faces[:1], strict=True)), None
    for (source, of_source), (target, of_target) in reported(pairs, reader.host):
        try:
            results = [
                reader(engine(read_picture(source), read_picture(target))) for engine in engines.values()
            ]
        except FacewrightError as error:
            failure = error
            continue
        rows.append([_scores(got, (of_source, of_target)) for got in (of_target, *results)])
    if not rows:
        raise FacewrightError(f"No pair in '{folder}' could be swapped. {failure}")
    columns = list(zip(*rows, strict=True))
    lines = [
        (name, *(f"{np.mean([scores[name] for scores in column]):.3g}" for column in columns))
        for name in rows[0][0]
    ]
    heads = (f"Measure, over {len(rows)} of {len(pairs)} pairs", "Target, unswapped", *engines)
    return markdown(heads, lines)
