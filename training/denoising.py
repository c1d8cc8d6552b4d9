"""Equation 3: denoising given the code of a masked picture. It trains the backbone and Face-ControlNet."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from ..editing import ddim
from ..editing.aligned import on_head
from ..editing.patches import hidden, random_patches, touched
from ..networks.controlnet import FaceControlNet
from ..networks.diffae import DiffAE
from .chance import chance_of, nth_view
from .examples import read_views
from .tasks import Example, batched, sheet


@dataclass(frozen=True)
class Drawing:
    """How an example is made of a prepared view."""

    masking: tuple[float, float] = (0.25, 0.75)  # the range of the share of patches that is hidden
    face_only: bool = False
    siblings: float = 0.0  # how often the encoder is shown another view of the same person
    tint: float = 0.0  # the spread of random exposure and white balance
    focus: float = 1.0  # how many times more a pixel of the head counts than any other


def example(files: Sequence[Path], per_file: int, drawing: Drawing, seed: int, number: int) -> Example:
    """The run's example of that number."""
    file, index = nth_view(len(files), per_file, seed, number)
    generator, people = chance_of(seed, number, 1), read_views(files[file])
    person, view = divmod(index, people.shape[1])
    flip, swap, other, ratio = torch.rand(4, generator=generator).tolist()
    views = people.shape[1]
    sibling = (view + 1 + int(other * (views - 1))) % views if swap < drawing.siblings else view
    pair = people[person, [view, sibling]] / 127.5 - 1
    pair = _mirrored(pair) if flip < 0.5 else pair
    gain = drawing.tint * (torch.randn(1, generator=generator) + 0.3 * torch.randn(3, generator=generator))
    clean, seen = ((pair[:, :3] + 1) * gain.exp()[:, None, None] - 1).clamp(max=1)
    among = touched(on_head(pair[1, 3:])) if drawing.face_only else None
    (low, high), weight = drawing.masking, 1 + (drawing.focus - 1) * on_head(pair[0, 3:])
    return {
        "clean": clean,
        "seen": hidden(seen, random_patches(low + ratio * (high - low), generator, among)),
        "snapshots": pair[0, 3:],
        "weight": weight / weight.mean(),
        "t": torch.randint(ddim.T, (), generator=generator),
        "noise": torch.randn(clean.shape, generator=generator),
    }


def _mirrored(views: Tensor) -> Tensor:
    views = views.flip(-1)
    cover = on_head(views[:, 3:])[:, 0]
    views[:, 3] -= 2 * views[:, 3] * cover  # a normal's x changes sign
    return views


class Denoising(nn.Module):
    """With a control network, that alone is trained."""

    def __init__(self, backbone: DiffAE, control: FaceControlNet | None = None) -> None:
        super().__init__()
        self.backbone, self.control = backbone.requires_grad_(control is None), control

    def train(self, mode: bool = True) -> "Denoising":
        super().train(mode).backbone.train(mode and self.control is None)
        return self

    def forward(self, batch: Example) -> Tensor:
        clean, noise, t = batch["clean"], batch["noise"], batch["t"]
        control = self.control.reading(batch["snapshots"]) if self.control else None
        answer = self.backbone(ddim.noised(clean, noise, t), t, self.backbone.encoder(batch["seen"]), control)
        error = ddim.error(answer.float(), clean, noise, t, self.backbone.config.predicts)
        return (batch["weight"] * error.square()).mean()

    def samples(self, examples: Sequence[Example], steps: int = 10) -> Tensor:
        """Rows of what the encoder saw, the shading, what is made of them from noise, and the truth."""
        batch = batched(self, examples)
        seen, snapshots, noise, clean = (batch[name] for name in ("seen", "snapshots", "noise", "clean"))
        z, control = self.backbone.encoder(seen), self.control.reading(snapshots) if self.control else None
        *_, (made, _) = ddim.decode(
            lambda x, t: ddim.denoise(self.backbone, x, t, z, control), noise, ddim.timesteps(steps)
        )
        rows = [seen, snapshots[:, 3:], made, clean] if self.control else [seen, made, clean]
        return sheet(rows)
