"""Diff-AE (Preechakul et al., 2022): a semantic encoder, and a U-Net that denoises given its code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .blocks import Attention, Conditions, Residual, Stage, Steered, Stem, double, halve, zeroed
from .bounds import check_config

Control = Callable[[Tensor, Tensor, Tensor], Sequence[Tensor]]
"""From the U-Net's first features, the timestep and the code to what is added at each of its taps."""


@dataclass(frozen=True)
class DiffAEConfig:
    """The defaults are the official FFHQ256 model's."""

    size: int = 256
    framing: float = 1.0  # the share of FFHQ's square that it sees, from the bottom edge up
    widths: tuple[int, ...] = (128, 128, 256, 256, 512, 512)
    encoder_widths: tuple[int, ...] = (128, 128, 256, 256, 512, 512, 512)
    blocks: int = 2  # to a level on the way down; the way up has one more
    attention: tuple[int, ...] = (4,)  # the levels that have it, besides the middle
    code: int = 512
    groups: int = 32
    dropout: float = 0.1
    fold: int = 1
    places: bool = False  # a learnt feature for each cell, which fixes the size
    predicts: str = "noise"  # or "picture": a guess at it, which `editing.spectrum` corrects

    def __post_init__(self) -> None:
        widths, levels = self.widths + self.encoder_widths, max(len(self.widths), len(self.encoder_widths))
        checks = {
            "widths": self.widths
            and self.encoder_widths
            and levels <= 8
            and 0 < min(widths) <= max(widths) <= 1024,
            "groups": self.groups > 0 and not any(width % self.groups or width % 2 for width in widths),
            "fold": self.fold in (1, 2, 4),
            "size": 16 <= self.size <= 512 and self.size % max(16, self.fold << levels >> 1) == 0,
            "framing": 0.6 <= self.framing <= 1,
            "blocks": 1 <= self.blocks <= 4,
            "attention": all(
                self.side(level) <= 64
                for level in (*self.attention, len(self.widths) - 1, len(self.encoder_widths) - 1)
            ),
            "code": 1 <= self.code <= 1024,
            "dropout": 0 <= self.dropout < 1,
            "predicts": self.predicts in ("noise", "picture"),
        }
        check_config(self, "A Diff-AE", checks)

    def side(self, level: int) -> int:
        return self.size // max(self.fold, 1) >> max(level, 0)


FFHQ256 = DiffAEConfig()


def _descent(
    config: DiffAEConfig, channels: int, widths: Sequence[int], block: Callable[..., nn.Module]
) -> tuple[nn.ModuleList, Stage, list[int]]:
    """The downward stages, the middle one, and the width after each downward stage."""
    stages = [Stage([Stem(channels, widths[0], config.fold, config.side(0) * config.places)])]
    seen = [widths[0]]
    for level, width in enumerate(widths):
        for _ in range(config.blocks):
            stages.append(Stage([block(seen[-1], width, config.groups), *_attention(config, level, width)]))
            seen.append(width)
        if level < len(widths) - 1:
            stages.append(Stage([block(width, width, config.groups, halve)]))
            seen.append(width)
    same = (widths[-1], widths[-1], config.groups)
    return nn.ModuleList(stages), Stage([block(*same), Attention(*same[1:]), block(*same)]), seen


def _attention(config: DiffAEConfig, level: int, width: int) -> list[nn.Module]:
    return [Attention(width, config.groups)] if level in config.attention else []


class Encoder(nn.Module):
    def __init__(self, config: DiffAEConfig) -> None:
        super().__init__()
        self.input_blocks, self.middle_block, (*_, width) = _descent(
            config, 3, config.encoder_widths, Residual
        )
        norm, last = nn.GroupNorm(config.groups, width), nn.Conv2d(width, config.code, 1)
        self.out = nn.Sequential(norm, nn.SiLU(), nn.AdaptiveAvgPool2d(1), last, nn.Flatten())

    def forward(self, x: Tensor) -> Tensor:
        """`[B, 3, S, S]` in -1..1 to `[B, code]`."""
        for stage in (*self.input_blocks, self.middle_block):
            x = stage(x)
        return self.out(x)


class TimeEmbedding(nn.Module):
    def __init__(self, waves: int, width: int) -> None:
        super().__init__()
        self.half_waves = waves // 2
        self.time_embed = nn.Sequential(nn.Linear(waves, width), nn.SiLU(), nn.Linear(width, width))

    def forward(self, t: Tensor, dtype: torch.dtype) -> Tensor:
        angles = t[:, None] * 10000 ** -(torch.arange(self.half_waves, device=t.device) / self.half_waves)
        return self.time_embed(torch.cat([angles.cos(), angles.sin()], 1).to(dtype))


class UNet(nn.Module):
    """The body of both the denoiser and Face-ControlNet. A tap follows the middle and each upward stage."""

    def __init__(self, config: DiffAEConfig, channels: int) -> None:
        super().__init__()
        block = partial(Steered, code=config.code, dropout=config.dropout)
        self.config = config
        self.time_embed = TimeEmbedding(config.widths[0], config.code)
        self.input_blocks, self.middle_block, skips = _descent(config, channels, config.widths, block)
        self.output_blocks, self.tap_widths = nn.ModuleList(), [skips[-1]]
        for level, width in reversed(list(enumerate(config.widths))):
            for index in range(config.blocks + 1):
                layers = [block(self.tap_widths[-1] + skips.pop(), width, config.groups)]
                rise = (
                    [block(width, width, config.groups, double)] if level and index == config.blocks else []
                )
                self.output_blocks.append(Stage([*layers, *_attention(config, level, width), *rise]))
                self.tap_widths.append(width)

    def taps(self, first: Tensor, t: Tensor, z: Tensor, added: Sequence[Tensor] = ()) -> list[Tensor]:
        """The features at each tap, from those of the first layer."""
        conditions: Conditions = (self.time_embed(t, z.dtype), z)
        skips, taps = [first], []
        for stage in self.input_blocks[1:]:
            skips.append(stage(skips[-1], conditions))
        h = skips[-1]
        for index, stage in enumerate((self.middle_block, *self.output_blocks)):
            h = stage(torch.cat([h, skips.pop()], 1) if index else h, conditions)
            h = h + added[index] if added else h
            taps.append(h)
        return taps


class DiffAE(UNet):
    def __init__(self, config: DiffAEConfig) -> None:
        super().__init__(config, 3)
        width = config.widths[0]
        last = zeroed(nn.Conv2d(width, 3 * config.fold**2, 3, padding=1))
        self.out = nn.Sequential(nn.GroupNorm(config.groups, width), nn.SiLU(), last)
        self.encoder = Encoder(config)

    @property
    def item_memory(self) -> int:
        """Bytes, with a Face-ControlNet: forty of its largest maps."""
        return 160 * self.config.widths[0] * self.config.side(0) ** 2

    def forward(self, x: Tensor, t: Tensor, z: Tensor, control: Control | None = None) -> Tensor:
        """What the config `predicts`, for `x` at timesteps `t` of 0..999."""
        first = self.input_blocks[0](x)
        h = self.taps(first, t, z, control(first, t, z) if control else ())[-1]
        return F.pixel_shuffle(self.out(h), self.config.fold)
