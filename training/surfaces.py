"""What learns from the fitted head: the depth and albedo autoencoders, and the regressor."""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from ..networks.regressor import HeadRegressor, landmarks, named
from ..networks.unsup3d import Unsup3D
from ..renderers.colour import GAMMA
from .chance import chance_of, happens, picked
from .jitter import moved, side_lit, softened, staged, tinted
from .swaps import CELLS, OWNERS, View
from .tasks import Example, sheet

DEPTH_WEIGHT = 3  # faces differ far less in depth than in albedo
SHIFT = 2  # pixels


def _any_view(files: Sequence[Path], chance: Generator) -> View:
    """Variants are few, and the only new poses and lights, so they are drawn more often."""
    indices = range(CELLS, len(OWNERS)) if happens(0.3, chance) else range(CELLS)
    return View(picked(files, chance), picked(indices, chance))


def mapped(files: Sequence[Path], seed: int, number: int) -> Example:
    """A face and its maps. Face and albedo are tinted alike."""
    chance = chance_of(seed, number, 5)
    view = _any_view(files, chance)
    face, maps = staged(moved(view.face()[None], 0.006, 0, chance)[0], chance), view.maps()
    face, albedo = (tinted(each, 0.1, chance_of(seed, number)) for each in (face, maps["albedo"] / 2 + 0.5))
    return {
        "face": 2 * softened(side_lit(face, 0.06, chance), chance)[:3] - 1,
        "depth": (maps["depth"] + maps["depth"].flip(-1)) / 2,
        "albedo": (2 * albedo - 1) * (maps["albedo"] != 0),
    }


class Surfacing(nn.Module):
    def __init__(self, unsup3d: Unsup3D) -> None:
        super().__init__()
        self.unsup3d = unsup3d

    def _draw(self, batch: Example, kind: str) -> Tensor:
        faces = batch["face"].contiguous(memory_format=torch.channels_last)
        return self.unsup3d.draw(kind, self.unsup3d.embed(kind, faces)).float()

    def forward(self, batch: Example) -> Tensor:
        # Unsup3D draws the columns at each side of a depth map as a border.
        depth, albedo = ((self._draw(batch, kind) - batch[kind]).abs() for kind in ("depth", "albedo"))
        return DEPTH_WEIGHT * depth[..., 2:-2].mean() + albedo.mean()

    def samples(self, batch: Example) -> Tensor:
        """Faces, then each kind of map: as fitted, and as drawn."""
        maps = (each for kind in ("depth", "albedo") for each in (batch[kind], self._draw(batch, kind)))
        rows = [each.expand(-1, 3, -1, -1) for each in (batch["face"], *maps)]
        return sheet(rows)


def read_out(files: Sequence[Path], seed: int, number: int) -> Example:
    """A face and the fit's reading of it, both shifted and tinted."""
    chance = chance_of(seed, number, 6)
    view = _any_view(files, chance)
    face, reading = softened(staged(view.face(), chance), chance)[:3], view.reading().clone()
    size, shift = face.shape[-1], torch.randint(-SHIFT, SHIFT + 1, [2], generator=chance)
    (x, y), parts = shift.tolist(), named(reading[None])
    gain = (0.12 * torch.randn((), generator=chance) + 0.04 * torch.randn(3, 1, generator=chance)).exp()
    parts["marks"] += shift / size
    parts["albedo"] *= gain**GAMMA
    face = F.pad(face, (x, -x, y, -y), "replicate") * gain[..., None]
    return {"face": 2 * face.clamp(max=1) - 1, "reading": reading}


class Regressing(nn.Module):
    def __init__(self, regressor: HeadRegressor) -> None:
        super().__init__()
        self.regressor = regressor

    def forward(self, batch: Example) -> Tensor:
        """Each part counts alike, and so do the landmarks that they make together."""
        values = self.regressor(batch["face"].contiguous(memory_format=torch.channels_last)).float()
        errors = named((values - batch["reading"]).abs() / self.regressor.spread)
        got, wanted = (landmarks(each, each) for each in map(named, (values, batch["reading"])))
        joint = F.l1_loss(got, wanted) / self.regressor.spread[0]
        return torch.stack([3 * joint, *(error.mean() for error in errors.values())]).mean()

    def samples(self, batch: Example) -> Tensor:
        """The landmarks that it finds."""
        faces, parts = batch["face"].clone(), named(self.regressor(batch["face"]))
        places = ((landmarks(parts, parts) + 0.5).clamp(0, 0.999) * faces.shape[-1]).long()
        for face, (x, y) in zip(faces, places.mT, strict=True):
            face[:, y, x] = 1
        return sheet([faces])
