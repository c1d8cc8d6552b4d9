"""Attribute directions, fitted to folders of photos that have an attribute and photos that lack it."""

from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.host import reported
from ..editing.aligned import on_head
from ..editing.semantics import encode
from ..model_loaders.diffusion import Attributes, Backbone, save_attributes
from ..renderers.filters import mean_within
from .examples import Examples, Multiplying, Workshop, prepare, read_views
from .results import Run

FEWEST = 5
ACROSS = 0.2  # the amount that leads from one set to the other, so that 0.3 is a plain change
SHRINKAGE, RIDGE = 0.5, 0.03


def direction(having: Tensor, lacking: Tensor) -> Tensor:
    """Fisher's discriminant of two sets of codes, sized so that `ACROSS` of it joins their means."""
    gap = having.mean(0) - lacking.mean(0)
    within = torch.cat([having - having.mean(0), lacking - lacking.mean(0)])
    spread = within.std(0).clamp(min=1e-6)
    correlation = (within / spread).T.cov().lerp(torch.eye(len(gap)), SHRINKAGE)
    normal = F.normalize(torch.linalg.solve(correlation, gap / spread), dim=0)
    return spread * normal * (normal @ (gap / spread)) / ACROSS


def untinted(shift: Tensor, codes: Tensor, tints: Tensor) -> Tensor:
    """Without what would change a face's `[2]` tint, which tells more of the photos' light than of them."""
    codes, tints = codes - codes.mean(0), tints - tints.mean(0)
    gram, along = codes.T @ codes, tints.T @ codes
    reading = torch.linalg.solve(gram + RIDGE * (gram.diag() + 1e-6).diag(), along.T)
    return shift - shift @ reading @ torch.linalg.pinv(along @ reading) @ along


@torch.inference_mode()
def fit_attributes(folder: Path, backbone: Backbone, run: Run, shop: Workshop) -> tuple[Attributes, str]:
    """From `folder/<attribute>/yes` and `folder/<attribute>/no`. The text reports on the photos."""
    labelled = sorted(yes.parent for yes in folder.glob("*/yes") if yes.with_name("no").is_dir())
    if not labelled:
        raise FacewrightError(
            f"'{folder}' holds no attribute. Put photos in folders like glasses/yes and glasses/no."
        )
    directions, lines = {}, []
    for each in labelled:
        sides = [
            prepare(each / side, backbone.network.config, Multiplying(0, 0), shop) for side in ("yes", "no")
        ]
        counts = [len(side.files + side.held_out) for side in sides]
        if min(counts) < FEWEST:
            raise FacewrightError(
                f"'{each}' has {counts[0]} faces in yes and {counts[1]} in no. Give {FEWEST} or more of each."
            )
        codes, tints = zip(*(_read(side, backbone, shop) for side in sides), strict=True)
        directions["_".join(each.name.lower().split())] = untinted(
            direction(*codes), torch.cat(codes), torch.cat(tints)
        )
        lines += [
            f"{each.name}: {counts[0]} with, {counts[1]} without.",
            *sides[0].skipped,
            *sides[1].skipped,
        ]
    attributes = Attributes(run.output.name, directions, backbone.lineage[0])
    run.write(partial(save_attributes, attributes))
    return attributes, "\n".join(lines)


def _read(examples: Examples, backbone: Backbone, shop: Workshop) -> tuple[Tensor, Tensor]:
    """The code and the tint of each photo and its mirror image."""
    shop.host.place(backbone.network)
    codes, tints = [], []
    for file in reported(examples.files + examples.held_out, shop.host):
        picture, snapshots = (read_views(file)[0, 0] / 127.5 - 1).split([3, 6])
        colour = (mean_within(picture, on_head(snapshots)).flatten() + 1.05).log()
        codes.append(encode(backbone.network, torch.stack([picture, picture.flip(-1)])).float().cpu())
        tints.append(colour.diff().expand(2, -1))
    return torch.cat(codes), torch.cat(tints)
