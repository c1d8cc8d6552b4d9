"""The networks run plainly, as baselines: as their authors do, in float32."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import torch.nn.functional as F
from torch import Tensor

from facewright.networks import equalised, generator


def _blurred(blur: equalised.Blur, x: Tensor) -> Tensor:
    """Each channel as a picture of its own."""
    planes = F.pad(x, (blur.padding,) * 4).flatten(0, 1)[:, None]
    return F.conv2d(planes, blur.kernel[None, None]).squeeze(1).unflatten(0, x.shape[:2])


def _grouped(layer: generator.Modulated, x: Tensor, w: Tensor) -> Tensor:
    """StyleGAN2's equations 1 and 3: each sample has its own weights, and is one group of a convolution."""
    weight = equalised.equalised(layer.weight) * layer.modulation(w)[:, None, :, None, None]
    if layer.demodulated:
        weight = weight * (weight.square().sum((2, 3, 4), keepdim=True) + equalised.EPSILON).rsqrt()
    x = x.flatten(0, 1)[None]
    if layer.blur is None:
        h = F.conv2d(x, weight.flatten(0, 1), padding=weight.shape[-1] // 2, groups=len(w))
    else:
        h = _blurred(
            layer.blur, F.conv_transpose2d(x, weight.transpose(1, 2).flatten(0, 1), stride=2, groups=len(w))
        )
    return h[0].unflatten(0, (len(w), -1))


def _styled(layer: generator.Styled, x: Tensor, w: Tensor, noise: Tensor) -> Tensor:
    h = layer.conv(x, w) + layer.noise["weight"] * noise
    return F.leaky_relu(h + layer.activate.bias[:, None, None], 0.2) * 2**0.5


@contextmanager
def plainly() -> Iterator[None]:
    with (
        patch.object(generator.Modulated, "forward", _grouped),
        patch.object(generator.Styled, "forward", _styled),
    ):
        yield
