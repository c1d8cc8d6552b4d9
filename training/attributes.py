"""Attribute directions, fitted to folders of photos that have an attribute and photos that lack it."""

from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.host import reported
from ..editing.semantics import encode
from ..model_loaders.diffusion import Attributes, Backbone, save_attributes
from .examples import Examples, Multiplying, Workshop, prepare, read_views
from .results import Run

FEWEST = 5
PLAIN = 0.3  # the amount that makes a plain change, as with the official classifier
SHRINKAGE = 0.5


def direction(having: Tensor, lacking: Tensor) -> Tensor:
    """Fisher's discriminant of two sets of codes, sized so that `PLAIN` of it leads from one to the other."""
    gap = having.mean(0) - lacking.mean(0)
    within = torch.cat([having - having.mean(0), lacking - lacking.mean(0)])
    spread = within.std(0).clamp(min=1e-6)
    correlation = (within / spread).T.cov().lerp(torch.eye(len(gap)), SHRINKAGE)
    normal = F.normalize(torch.linalg.solve(correlation, gap / spread), dim=0)
    return spread * normal * (normal @ (gap / spread)) / PLAIN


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
        directions["_".join(each.name.lower().split())] = direction(
            *(_codes(side, backbone, shop) for side in sides)
        )
        lines += [
            f"{each.name}: {counts[0]} with, {counts[1]} without.",
            *sides[0].skipped,
            *sides[1].skipped,
        ]
    attributes = Attributes(run.output.name, directions, backbone.lineage[0])
    run.write(partial(save_attributes, attributes))
    return attributes, "\n".join(lines)


def _codes(examples: Examples, backbone: Backbone, shop: Workshop) -> Tensor:
    """Of each photo and its mirror image."""
    shop.host.place(backbone.network)
    pictures = (
        read_views(file)[0, 0, :3] / 127.5 - 1
        for file in reported(examples.files + examples.held_out, shop.host)
    )
    return (
        torch.cat([encode(backbone.network, torch.stack([each, each.flip(-1)])) for each in pictures])
        .float()
        .cpu()
    )
