"""Dense optical flow, for lining up what landmarks leave apart."""

import cv2
import numpy as np
import torch
from torch import Tensor


def optical_flow(goal: Tensor, picture: Tensor, finest: int) -> Tensor:
    """The `[2, H, W]` flow that makes a `[1, H, W]` picture like `goal`, down to pyramid level `finest`."""
    method = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    method.setFinestScale(finest)
    first, second = ((255 * layer[0].clamp(0, 1)).byte().numpy() for layer in (goal, picture))
    flow = method.calc(first, second, np.zeros((*first.shape, 2), np.float32))
    return torch.from_numpy(flow).permute(2, 0, 1)
