"""Wide 3 by 3 convolutions on a CPU, with a third of the multiplications (Lavin and Gray, 2016).

Some builds of torch hold NNPACK's implementation, but do not choose it where they have oneDNN.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CHANNELS, CELLS = 64, 32 * 32  # below either, its transforms cost more than they save


def _suits(x: Tensor, weight: Tensor) -> bool:
    return (
        x.is_cpu
        and x.dtype == torch.float32
        and x.is_contiguous()
        and min(weight.shape[:2]) >= CHANNELS
        and x.shape[2] * x.shape[3] >= CELLS
        and not (torch.is_grad_enabled() and (x.requires_grad or weight.requires_grad))
        and not torch.is_autocast_enabled("cpu")
        and torch.backends.nnpack.is_available()
    )


def conv3(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """With a stride of 1, and padded to keep its size."""
    if not _suits(x, weight):
        return F.conv2d(x, weight, bias, padding=1)
    weight = weight.contiguous()
    each = [torch._nnpack_spatial_convolution(one, weight, bias, (1, 1)) for one in x.split(1)]
    return torch.cat(each) if len(each) > 1 else each[0]


class Conv3(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        return conv3(x, self.weight, self.bias)
