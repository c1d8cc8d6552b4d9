"""The layers that Diff-AE's U-Net and encoder share. Their names are the official checkpoint's keys."""

from collections.abc import Callable

import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

Conditions = tuple[Tensor, Tensor]  # the time embedding and the semantic code
Resize = Callable[[Tensor], Tensor]


def halve(x: Tensor) -> Tensor:
    return F.avg_pool2d(x, 2)


def double(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0)


def zeroed(layer: nn.Module) -> nn.Module:
    """A last layer that starts by adding nothing."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Residual(nn.Module):
    """The encoder's block, which has one convolution and no conditions."""

    def __init__(self, before: int, after: int, groups: int, resize: Resize | None = None) -> None:
        super().__init__()
        self.resize = resize or (lambda x: x)
        self.in_layers = nn.Sequential(
            nn.GroupNorm(groups, before), nn.SiLU(inplace=True), nn.Conv2d(before, after, 3, padding=1)
        )
        self.skip_connection = nn.Identity() if before == after else nn.Conv2d(before, after, 1)

    def forward(self, x: Tensor, conditions: Conditions | None) -> Tensor:
        norm, activate, convolve = self.in_layers
        h = convolve(self.resize(activate(norm(x))))
        if conditions is not None:
            h = self.steer(h, conditions)
        return h.add_(self.skip_connection(self.resize(x)))

    def steer(self, h: Tensor, conditions: Conditions) -> Tensor:
        return h


class Steered(Residual):
    """The U-Net's block: time scales and shifts its features, and the code scales them."""

    def __init__(
        self, before: int, after: int, groups: int, resize: Resize | None = None, *, code: int, dropout: float
    ) -> None:
        super().__init__(before, after, groups, resize)
        self.emb_layers = nn.Sequential(nn.SiLU(), nn.Linear(code, 2 * after))
        self.cond_emb_layers = nn.Sequential(nn.SiLU(), nn.Linear(code, after))
        last = zeroed(nn.Conv2d(after, after, 3, padding=1))
        self.out_layers = nn.Sequential(
            nn.GroupNorm(groups, after), nn.SiLU(inplace=True), nn.Dropout(dropout), last
        )

    def steer(self, h: Tensor, conditions: Conditions) -> Tensor:
        (time, z), (norm, activate, drop, convolve) = conditions, self.out_layers
        a, b = self.emb_layers(time)[..., None, None].chunk(2, 1)
        c = self.cond_emb_layers(z)[..., None, None]
        return convolve(drop(activate(norm(h).mul_((1 + a) * (1 + c)).add_(b * (1 + c)))))


class Attention(nn.Module):
    def __init__(self, width: int, groups: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(groups, width)
        self.qkv = nn.Conv1d(width, 3 * width, 1)
        self.proj_out = zeroed(nn.Conv1d(width, width, 1))

    def forward(self, x: Tensor, conditions: Conditions | None) -> Tensor:
        q, k, v = rearrange(self.qkv(self.norm(x).flatten(2)), "b (part c) n -> part b 1 n c", part=3)
        return x + self.proj_out(F.scaled_dot_product_attention(q, k, v)[:, 0].mT).view_as(x)


class Stage(nn.ModuleList):
    def forward(self, x: Tensor, conditions: Conditions | None = None) -> Tensor:
        for layer in self:
            x = layer(x, conditions)
        return x


class Stem(nn.Conv2d):
    """The first convolution, on pictures folded so that `fold` by `fold` pixels are one cell."""

    def __init__(self, channels: int, width: int, fold: int, learnt_side: int) -> None:
        super().__init__(channels * fold**2, width, 3, padding=1)
        self.fold = fold
        # Faces are aligned, so a small network learns much sooner when it is told where each cell is.
        # Uniform, as a scaled normal draw makes loading on the meta device import torch's slow compiler.
        self.places = (
            nn.Parameter(self.weight.new_empty(width, learnt_side, learnt_side).uniform_(-0.5, 0.5))
            if learnt_side
            else None
        )

    def forward(self, x: Tensor, conditions: Conditions | None = None) -> Tensor:
        h = super().forward(F.pixel_unshuffle(x, self.fold))
        return h if self.places is None else h + self.places.to(h.dtype)
