"""DINOv2 patch features."""

from typing import Any

import torch
import torch.nn.functional as F
from pictures import DEVICE
from torch import Tensor, nn
from transformers import AutoModel

MODEL, PATCH, WIDTH, LAYERS = "facebook/dinov2-small", 14, 384, (8, 12)
MEAN, STD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=DEVICE)[..., None, None]


def load_model(name: str) -> nn.Module:
    precision = torch.bfloat16 if DEVICE.type == "cuda" else torch.float32
    return AutoModel.from_pretrained(name, use_safetensors=True).to(DEVICE, precision).eval()


@torch.no_grad()
def describe(pictures: Tensor, model: Any, grid: int) -> Tensor:
    """`[N, grid, grid, 2 * WIDTH]` from byte pictures: a middle layer, which is sharper, then the last."""
    features = []
    for batch in pictures.split(32 if DEVICE.type == "cuda" else 1):
        large = (F.interpolate(batch / 255, grid * PATCH, mode="bicubic") - MEAN) / STD
        states = model(large.to(model.dtype), output_hidden_states=True).hidden_states
        features.append(torch.cat([model.layernorm(states[i])[:, 1:] for i in LAYERS], -1).bfloat16())
    return torch.cat(features).unflatten(1, (grid, grid))


def directions(features: Tensor) -> Tensor:
    """The last layer at unit length."""
    return F.normalize(features[..., WIDTH:].float(), dim=-1)
