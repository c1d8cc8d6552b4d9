"""A small e4e learns with its generator, as an autoencoder."""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..editing.aligned import on_head
from ..networks.arcface import ArcFace
from ..networks.e4e import E4E, WAYS
from ..networks.mappers import splits_of
from ..networks.windows import reframed
from .chance import chance_of, happens, nth_view
from .examples import read_views
from .jitter import moved, staged, tinted
from .swaps import OWNERS, View
from .tasks import Example, sheet

MOST_SWAPS = 1000
TWINS = 0.25  # the share of examples that are one head in two skins
NOISE = 0.03  # on W+, so that the generator is smooth where mappers will take it


def couple(files: Sequence[Path], per_file: int, seed: int, perceived_from: int, number: int) -> Example:
    """Two faces. Twins differ in texture alone, and each is drawn from the other's rows of structure."""
    chance = chance_of(seed, number, 3)
    places = [nth_view(len(files), per_file, seed, 2 * number + n) for n in range(2)]
    if twins := happens(TWINS, chance):
        faces = moved(_masked(read_views(files[places[0][0]])[[0, -1], 0]), 0.012, 0.008, chance)
    else:
        views = (_masked(read_views(files[file]).flatten(0, 1)[index, None]) for file, index in places)
        faces = torch.cat([moved(view, 0.012, 0.008, chance) for view in views])
    return {
        "faces": torch.stack([tinted(staged(face, chance), 0.1, chance) for face in faces]),
        "twins": torch.tensor(twins),
        "perceived": torch.tensor(number >= perceived_from),
    }


def _masked(views: Tensor) -> Tensor:
    return torch.cat([views[:, :3] / 255, on_head(views[:, 3:] / 127.5 - 1)], 1)


def emphasis(mask: Tensor) -> Tensor:
    """How much each pixel counts: hardly off the head, and most from the brows to the mouth."""
    line = torch.linspace(-1, 1, mask.shape[-1], device=mask.device)
    weight = 0.1 + mask * (0.5 + 2.5 * torch.exp(-((line / 0.5) ** 4) - (line[:, None] / 0.58) ** 4))
    return weight / weight.mean()


def pixel_gap(got: Tensor, wanted: Tensor, weight: Tensor) -> Tensor:
    """Of colours, and of the steps between neighbours."""
    error = got - wanted
    steps = error.diff(dim=2)[..., 1:].abs() + error.diff(dim=3)[..., 1:, :].abs()
    return (weight * error.abs()).mean() + (weight[..., 1:, 1:] * steps).mean()


def perceptual_gap(recogniser: ArcFace, got: Tensor, wanted: Tensor, framing: float) -> Tensor:
    """Between the recogniser's features at each scale, and its embeddings."""

    def features(faces: Tensor) -> list[Tensor]:
        maps = recogniser.pyramid(recogniser.inner(reframed(faces, framing, recogniser.config.framing)))
        return [*maps[1:], recogniser.output_layer(maps[-1])]

    pairs = zip(features(got), features(wanted), strict=True)
    return torch.stack([1 - F.cosine_similarity(*pair).mean() for pair in pairs]).mean()


@torch.no_grad()
def quietened(e4e: E4E) -> E4E:
    """A new one, made to start with no styles and a faint picture. Else it first learns to draw nothing."""
    for name, weight in e4e.decoder.named_parameters():
        if name.endswith("modulation.weight"):
            weight.zero_()
        elif name.startswith("to_rgb") and name.endswith("conv.weight"):
            weight.mul_(0.1)
    return e4e


@torch.no_grad()
def ways_of(e4e: E4E, swaps: Sequence[Path]) -> Tensor:
    """`E4E.ways`: the principal components of what the photo engine's swaps do to W+, mirrored too."""
    cells, changes = [OWNERS.index(owners) for owners in ((0, 0), (0, 1), (1, 0))], []
    for file in swaps[:MOST_SWAPS]:
        faces = 2 * torch.stack([View(file, cell).face()[:3] for cell in cells]) - 1
        changes += [w[1:] - w[0] for w in map(e4e.invert, (faces, faces.flip(-1)))]
    _, spreads, axes = torch.linalg.svd(torch.stack(changes, 1).flatten(2), full_matrices=False)
    ways = (spreads[..., None] * axes)[:, :WAYS] / len(changes) ** 0.5
    return F.pad(ways, (0, 0, 0, WAYS - ways.shape[1])).unflatten(2, e4e.latent_avg.shape)


class Autoencoding(nn.Module):
    def __init__(self, e4e: E4E, recogniser: ArcFace) -> None:
        super().__init__()
        self.e4e, self.recogniser = e4e, recogniser

    def train(self, mode: bool = True) -> "Autoencoding":
        super().train(mode).recogniser.eval()
        return self

    def forward(self, batch: Example) -> Tensor:
        faces, mask = batch["faces"].flatten(0, 1).split([3, 1], 1)
        faces = (2 * faces - 1).contiguous(memory_format=torch.channels_last)
        w = self.e4e.invert(faces).float().unflatten(0, (-1, 2))
        structural = torch.arange(w.shape[2], device=w.device) < splits_of(w.shape[2])[1]
        mixed = w.flip(1).where(batch["twins"][:, None, None, None] & structural[:, None], w).flatten(0, 1)
        drawn = self.e4e.decoder(mixed + NOISE * self.training * torch.randn_like(mixed)).float()
        loss = pixel_gap(drawn, faces, emphasis(mask)) + 0.02 * w.square().mean()
        if batch["perceived"].any():
            loss = loss + 0.6 * perceptual_gap(self.recogniser, drawn, faces, self.e4e.config.framing)
        return loss

    def samples(self, batch: Example) -> Tensor:
        """Faces, over their inversions."""
        faces = 2 * batch["faces"].flatten(0, 1)[:, :3] - 1
        rows = [faces, self.e4e.decoder(self.e4e.invert(faces))]
        return sheet(rows)
