"""Moving an upper lid. A small move stretches the photo's; a shut lid needs skin and lashes painted."""

import torch
from torch import Tensor

from ..renderers.colour import luminance, on_skin
from ..renderers.filters import blur, blur_within, mean_within, smoothstep
from ..renderers.resample import read
from .eye_view import EyeView

LASHES, LID = 0.04, 0.17  # heights above the lid's edge, in eye widths


def draw_lid(eye: EyeView, edge: Tensor, closure: float) -> tuple[Tensor, Tensor]:
    """The eye with its upper lid's edge at `edge`, and where that differs from the photo."""
    fall, size = edge - eye.top, eye.size
    lid = (LID + 0.15 * (closure < 0)) * size
    shift = fall * ((eye.y - eye.top + lid) / (lid - LASHES * size + fall).clamp(min=1)).clamp(0, 1)
    shift = shift * (eye.y < edge + 0.04 * size)
    picture = read(eye.picture, eye.x, eye.y - shift, "bicubic")
    changed = smoothstep(shift.abs(), 0.0, 0.3)[None]
    painted = float(smoothstep(torch.tensor(closure), 0.2, 0.6))
    if not painted:
        return picture, changed
    skin, above = _skin(eye, edge), smoothstep(eye.y - edge, 0.035 * size, 0.0)
    cover = _cover(eye, skin) * above
    lashes = _lashes(eye, edge, closure)
    shut = torch.lerp(eye.picture, skin, cover)
    shut = torch.lerp(shut, torch.minimum(torch.minimum(shut, 0.42 * skin), _ink(eye)), lashes)
    return torch.lerp(picture, shut, painted), torch.maximum(changed, smoothstep(cover + lashes, 0.0, 0.05))


def _opened(eye: EyeView, margin: float) -> Tensor:
    """The photo's opening, `margin` eye widths larger upwards and sideways, softly."""
    ends = smoothstep(eye.outward.abs(), 1 + 2.6 * margin, 0.9).sqrt()
    top = eye.top - margin * eye.size * ends
    return blur(eye.opening(top, eye.bottom + 0.05 * eye.size * ends), 0.025 * eye.size)


def _cover(eye: EyeView, skin: Tensor) -> Tensor:
    """Where new skin goes: the opening and its lash line, and any longer lashes just beyond."""
    darker = smoothstep(luminance(eye.picture) / luminance(skin).clamp(min=0.02), 0.95, 0.6)
    lashes = smoothstep(blur(darker, 0.012 * eye.size), 0.0, 0.6) * _opened(eye, 0.19)
    return torch.maximum(_opened(eye, 0.075), 0.85 * lashes)


def _skin(eye: EyeView, edge: Tensor) -> Tensor:
    """The colour around the eye, shaded as a dome, with the photo's own texture."""
    size, grey = eye.size, luminance(eye.picture)
    around = (1 - _opened(eye, 0.1)) * smoothstep(eye.y - eye.top, -0.34 * size, -0.24 * size)
    around = around * torch.where(
        eye.y < edge, 1.0, 0.45 * smoothstep(eye.y - eye.bottom, 0.06 * size, 0.12 * size)
    )
    lit = around * smoothstep(grey / blur_within(grey, around, 0.2 * size).clamp(min=0.01), 0.55, 0.95)
    colour = blur_within(eye.picture, lit, 0.06 * size).clamp(min=0.005)
    height = ((edge - eye.y) / (edge - eye.top + 0.1 * size).clamp(min=1)).clamp(0, 1.2)
    bulge = (torch.pi * (0.08 + 0.8 * height)).sin().clamp(min=0) * smoothstep(eye.outward.abs(), 1.15, 0.0)
    # The skin under the eye, mirrored upwards, has the pores and the arcs of a lid.
    detail = (grey + 0.05) / (blur(grey, 0.05 * size) + 0.05) - 1
    detail = read(
        detail / (1 + (detail / 0.3) ** 2), eye.x, eye.bottom + 0.11 * size + 0.8 * (edge - eye.y).abs()
    )
    strength = 0.01 + 0.5 * mean_within(detail.abs(), lit).clamp(max=0.08)
    creases = _noise(3 * eye.outward, 9 * height) + 0.8 * _noise(9 * eye.outward + 20, 17 * height)
    shade = (0.79 + 0.38 * bulge) * (1 + 1.3 * detail + 0.65 * strength * creases)
    return colour * on_skin(shade, colour)


def _noise(x: Tensor, y: Tensor) -> Tensor:
    """Repeatable smooth noise, with features one unit wide."""
    cells = torch.randn(1, 128, 128, generator=torch.Generator().manual_seed(0))
    return read(cells, (x + 64) % 128, (y + 64) % 128, "bicubic")


def _ink(eye: EyeView) -> Tensor:
    """The colour of the darkest lashes."""
    line = eye.opening(eye.top - 0.07 * eye.size, eye.top + 0.03 * eye.size) * (eye.outward.abs() < 1)
    grey = luminance(eye.picture) + 0.03
    return 0.85 * mean_within(eye.picture, line * (grey.min() / grey) ** 3 + 1e-9)


def _lashes(eye: EyeView, edge: Tensor, closure: float) -> Tensor:
    """How dark the lid's edge is: a line, with lashes that turn downwards as the eye shuts."""
    below = (eye.y - edge) / eye.size
    weight = smoothstep(eye.outward, -1.1, -0.3) * smoothstep(eye.outward, 1.2, 0.85)
    line = torch.exp(-((below / (0.012 + 0.022 * weight)) ** 2)) * weight.sqrt()
    root = eye.outward - 3 * (eye.outward + 0.35) * below
    strands = (0.6 + 0.36 * _noise(17 * root, torch.zeros_like(root))).clamp(0.1, 1.2)
    fringe = smoothstep(below / (0.01 + 0.15 * closure**2 * strands * weight), 1.0, 0.0) * (below > 0)
    return blur(torch.maximum(0.95 * line, 0.85 * fringe * weight), 0.005 * eye.size)
