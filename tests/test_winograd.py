"""The quick convolution gives what the plain one does."""

import pytest
import torch
import torch.nn.functional as F

from facewright.networks.winograd import Conv3


@pytest.mark.parametrize("shape", [(1, 64, 32, 32), (3, 96, 37, 45), (2, 8, 16, 16)])
def test_it_matches_with_and_without_gradients(shape):
    torch.manual_seed(0)
    layer, x = Conv3(shape[1], 80), torch.randn(shape)
    plain = F.conv2d(x, layer.weight, layer.bias, padding=1)
    with torch.inference_mode():
        torch.testing.assert_close(layer(x), plain, atol=1e-4, rtol=0)
    ours, theirs = (torch.autograd.grad(each.square().sum(), layer.weight) for each in (layer(x), plain))
    torch.testing.assert_close(ours, theirs)
