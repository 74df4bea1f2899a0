"""Plane-to-plane mappings and crops. Picture points are (x, y) as fractions of the picture."""

from functools import reduce

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, pad


def project(homographies: Tensor, points: Tensor) -> Tensor:
    """Map points [..., P, 2] through homographies [..., 3, 3]."""
    mapped = homographies[..., :2] @ points.mT + homographies[..., 2:]
    return (mapped[..., :2, :] / mapped[..., 2:, :]).mT


def invert(homographies: Tensor) -> Tensor:
    """Inverses [..., 3, 3]. A singular one gives values that are not finite, never an error."""
    return torch.linalg.inv_ex(homographies).inverse


def homography_between(source: Tensor, target: Tensor) -> Tensor:
    """The homographies [..., 3, 3] that take four points [..., 4, 2] to four others."""
    mapping = _from_basis(target) @ invert(_from_basis(source))
    return mapping / mapping[..., 2:, 2:]


def _from_basis(points: Tensor) -> Tensor:
    """The map that takes the three axes and (1, 1, 1) to the points, up to scale."""
    a, b, c, d = pad(points, (0, 1), value=1.0).unbind(-2)
    sides = (torch.linalg.cross(b, c), torch.linalg.cross(c, a), torch.linalg.cross(a, b))
    scales = torch.stack([(side * d).sum(-1) for side in sides], -1)
    return torch.stack((a, b, c), -1) * scales.unsqueeze(-2)


def sample(pictures: Tensor, points: Tensor) -> Tensor:
    """Bilinear values [N, C, A, B] of pictures [N, C, H, W] at points [N, A, B, 2]."""
    return grid_sample(pictures, points * 2 - 1, padding_mode="border", align_corners=False)


def pixel_centres(height: int, width: int, device: torch.device) -> Tensor:
    """The points [H, W, 2] in the middle of a picture's pixels."""
    across = (torch.arange(width, device=device) + 0.5) / width
    down = (torch.arange(height, device=device) + 0.5) / height
    return torch.stack(torch.meshgrid(across, down, indexing="xy"), -1)


def in_picture(points: Tensor) -> Tensor:
    """Whether each of the points [..., 2] lies inside the picture."""
    x, y = points.unbind(-1)
    return (x > 0) & (x < 1) & (y > 0) & (y < 1)


def crop(pictures: Tensor, boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """One box from each picture [N, H, W], scaled to `size` (width, height), as floats.

    Boxes [N, 4] are left, top, right and bottom, as fractions. Beyond the picture lies zero.
    This is RoIAlign with 2x2 samples a pixel. torchvision's takes over a second to import.
    """
    left, top, right, bottom = (boxes * 2 - 1).T[..., None, None]
    across, down = pixel_centres(2 * size[1], 2 * size[0], pictures.device).unbind(-1)
    x, y = left.lerp(right, across[:1]), top.lerp(bottom, down[:, :1])
    grid = torch.stack(torch.broadcast_tensors(x, y), 1).movedim(1, -1)
    samples = grid_sample(pictures[:, None].float(), grid, align_corners=False)[:, 0]
    rows = samples[:, ::2] + samples[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def block_means(planes: Tensor, side_px: int) -> Tensor:
    """Bytes [..., H, W] shrunk by an even factor, as floats."""
    pairs = planes.view(torch.int16)  # several times as fast as taking every other column
    sums = (pairs & 255).add_((pairs >> 8).bitwise_and_(255))
    sums = reduce(torch.add, sums.unflatten(-2, (-1, side_px)).unbind(-2))
    sums = reduce(torch.add, sums.unflatten(-1, (-1, side_px // 2)).unbind(-1))
    return sums.float().div_(side_px**2)
