"""Colour conversion for small pictures."""

import torch
from torch import Tensor


def to_rgb(luma: Tensor, chroma: Tensor) -> Tensor:
    """Limited-range BT.709 [N, H, W] and [N, 2, H, W] to RGB [N, 3, H, W] between 0 and 1."""
    grey = (luma.float() - 16) / 219
    blue, red = ((chroma.float() - 128) / 224).unbind(1)
    channels = (grey + 1.5748 * red, grey - 0.1873 * blue - 0.4681 * red, grey + 1.8556 * blue)
    return torch.stack(channels, 1).clamp_(0, 1)
