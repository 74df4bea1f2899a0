"""The commonest colour of a picture."""

import torch
from torch import Tensor

# Luma counts for less than chroma, so that sun and shade on one surface stay close.
LUMA_WEIGHT = 0.3
SAME_COLOUR = 10.0
CANDIDATES = 24


def colour_distance(first: Tensor, second: Tensor) -> Tensor:
    """Between colours [..., 3] given as Y, Cb and Cr levels."""
    luma, blue, red = (first - second).unbind(-1)
    return ((LUMA_WEIGHT * luma) ** 2 + blue**2 + red**2).sqrt()


def dominant_colour(pixels: Tensor) -> Tensor:
    """The mode of pixels [N, P, 3], as [N, 4]: Y, Cb, Cr and the share of pixels close to it."""
    pixels = pixels.float()
    candidates = pixels[:, :: max(1, pixels.shape[1] // CANDIDATES)]
    close = colour_distance(candidates[:, :, None], pixels[:, None]) < SAME_COLOUR
    best = close.sum(-1).argmax(1)
    members = close.take_along_dim(best[:, None, None], 1).float()
    colour = (members @ pixels)[:, 0] / members.sum(-1)
    return torch.cat((colour, members.mean(-1)), 1)
