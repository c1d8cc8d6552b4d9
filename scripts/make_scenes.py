"""Build the sample group and the sample clip from the sample portraits."""

from fractions import Fraction

import torch
from torch import Tensor

import facewright
from facewright.media.footage import RATE
from facewright.media.pictures import read_picture, to_pil, to_tensor, write_picture
from facewright.media.samples import SAMPLES, SCENES
from facewright.media.video import write_video
from facewright.renderers.filters import blur, smoothstep

STRIDE = 540  # pixels from one person to the next
MOTION = {
    "yaw": "0:0, 9:8, 22:-7, 31:0",
    "pitch": "0:0, 14:4, 31:0",
    "smile": "0:0, 16:0.5, 31:0",
    "blink": "5:0, 7:1, 10:0, 31:0",
}


def cut_out(portrait: Tensor) -> Tensor:
    """Colour times matte, and the matte. The wall is plain, so its colour tells it from the person."""
    own = (
        portrait[:, :12, :12].mean((1, 2), keepdim=True) * torch.linspace(1, 0.88, portrait.shape[1])[:, None]
    )
    x = torch.linspace(-1, 1, portrait.shape[2]).abs()
    y = torch.linspace(0, 1, portrait.shape[1])[:, None]
    apart = smoothstep(blur((portrait - own).norm(dim=0, keepdim=True), 0.7), 0.07, 0.55)
    person = torch.maximum(apart, smoothstep(x, 0.42, 0.36) * smoothstep(y, 0.2, 0.25))
    return torch.cat([portrait - own * (1 - person), person])


def group() -> Tensor:
    portraits = {name: to_tensor(read_picture(path)) for name, path in SAMPLES.items()}
    side = portraits["man"].shape[1]
    scene = torch.tensor([0.7, 0.73, 0.76])[:, None, None] * torch.linspace(1.05, 0.92, side)[:, None]
    scene = scene.repeat(1, 1, side + 2 * STRIDE)
    for place, name in ((0, "woman"), (2, "smile"), (1, "man")):
        layers, behind = cut_out(portraits[name]), scene[..., place * STRIDE :][..., :side]
        behind.mul_(1 - layers[3:]).add_(layers[:3])
    return scene.clamp(0, 1)


if __name__ == "__main__":
    write_picture(to_pil(group()), SCENES["group"], quality=90)
    frames = facewright.edit(read_picture(SAMPLES["woman"]).resize((384, 384)), hold_gaze=1, **MOTION)
    write_video(frames, SCENES["clip"], None, Fraction(RATE))
