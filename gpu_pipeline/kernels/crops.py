"""Cutting boxes out of pictures."""

import torch
from torch import Tensor


def crop(pictures: Tensor, boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """One box from each picture [N, H, W], scaled to `size` (width, height), as floats.

    Boxes [N, 4] are left, top, right and bottom, as fractions. Beyond the picture lies zero.
    """
    from torchvision.ops import roi_align  # over a second to import, and only tennis needs it

    count, height, width = pictures.shape
    left, top, right, bottom = boxes.unbind(1)
    index = torch.arange(count, device=pictures.device)
    regions = torch.stack((index, left * width, top * height, right * width, bottom * height), 1)
    return roi_align(
        pictures[:, None].float(), regions, size[::-1], sampling_ratio=2, aligned=True
    )[:, 0]
