"""Every colour range and matrix to the one that the kernels expect: limited-range BT.709."""

from typing import NamedTuple

import av
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gpu_pipeline.media.probe import STANDARD_DEFINITION_HEIGHTS

Weights = tuple[float, float]  # of red and of blue in luma

BT601: Weights = (0.299, 0.114)
BT709: Weights = (0.2126, 0.0722)
BT2020: Weights = (0.2627, 0.0593)
WEIGHTS_BY_TAG = {1: BT709, 4: BT601, 5: BT601, 6: BT601, 7: BT709, 9: BT2020, 10: BT2020}


class Colours(NamedTuple):
    weights: Weights = BT709
    full_range: bool = False


def colours_of(frame: av.VideoFrame, source_height: int) -> Colours:
    untagged = BT601 if source_height in STANDARD_DEFINITION_HEIGHTS else BT709
    full_range = frame.color_range == 2 or frame.format.name.startswith("yuvj")
    return Colours(WEIGHTS_BY_TAG.get(frame.colorspace, untagged), full_range)


def from_rgb(colours: Colours) -> NDArray[np.float64]:
    """The matrix from R, G and B between 0 and 1 to Y, Cb and Cr without their offsets."""
    red, blue = colours.weights
    luma = np.array([red, 1 - red - blue, blue])
    rows = [luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)]
    return np.stack(rows) * (255 if colours.full_range else [[219], [224], [224]])


def standardise(luma: Tensor, chroma: Tensor, colours: Colours) -> tuple[Tensor, Tensor]:
    """uint8 [N, H, W] and [N, 2, H/2, W/2], converted from `colours`."""
    if colours == Colours():
        return luma, chroma
    y, cb, cr = (from_rgb(Colours()) @ np.linalg.inv(from_rgb(colours))).tolist()
    blue, red = (chroma.float() - 128).unbind(1)
    black = 0 if colours.full_range else 16
    offset = (y[1] * blue + y[2] * red + 16 - y[0] * black)[:, :, None, :, None]
    blocks = luma.unflatten(2, (-1, 2)).unflatten(1, (-1, 2))
    new_luma = torch.add(offset, blocks, alpha=y[0]).reshape(luma.shape)
    new_chroma = torch.stack([cb[1] * blue + cb[2] * red, cr[1] * blue + cr[2] * red], 1) + 128
    return to_bytes(new_luma), to_bytes(new_chroma)


def to_bytes(values: Tensor) -> Tensor:
    return values.round_().clamp_(0, 255).to(torch.uint8)
