"""Block matching: how far each part of a picture has moved, and what no movement explains."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import conv2d, pad

from gpu_pipeline.kernels.signatures import shrink

GRID = (4, 8)  # rows and columns of blocks
# Grey levels squared charged for each pixel of displacement, so that flat blocks stay put.
STILLNESS = 0.5


class Matches(NamedTuple):
    vectors: Tensor  # [N, blocks, 2] x and y in pixels, to a fraction of one
    errors: Tensor  # [N, blocks] mean squared difference that is left at that displacement


def match_blocks(
    before: Tensor,
    after: Tensor,
    *,
    radius: int,
    grid: tuple[int, int] = GRID,
    guesses: Tensor | None = None,
) -> Matches:
    """Full search for each block of `before` [N, H, W] in `after`, whose edges are extended.

    The search covers `radius` pixels around `guesses` [N, blocks, 2], or around no movement.
    """
    count, height, width = before.shape
    tall, wide = height // grid[0], width // grid[1]
    blocks = (before - 128).unfold(1, tall, tall).unfold(2, wide, wide).reshape(-1, 1, tall, wide)
    areas = _search_areas(after - 128, (tall, wide), radius, guesses)
    # Expanding the square turns the search into depthwise convolutions, 30 times faster.
    cross = conv2d(areas, blocks, groups=len(blocks))
    power = conv2d(areas.square(), torch.ones_like(blocks), groups=len(blocks))
    errors = power.sub_(cross, alpha=2)[0].add_(blocks.square().sum((2, 3), keepdim=True)[:, 0])
    vectors, least = _lowest(errors.div_(tall * wide).clamp_(min=0), radius)
    vectors = vectors.view(count, -1, 2)
    return Matches(vectors if guesses is None else vectors + guesses, least.view(count, -1))


def displacements(before: Tensor, after: Tensor) -> Tensor:
    """The mean length of the blocks' motion vectors, in picture widths: [N, 72, 128] to [N].

    A search of quarter-size pictures, in larger blocks, guides the fine one.
    """
    _, height, width = before.shape
    small = [shrink(pictures, height // 4, width // 4) for pictures in (before, after)]
    rough = match_blocks(*small, radius=7, grid=(GRID[0] // 2, GRID[1] // 2)).vectors
    guesses = (rough * 4).round().long().view(-1, GRID[0] // 2, 1, GRID[1] // 2, 1, 2)
    guesses = guesses.expand(-1, -1, 2, -1, 2, -1).flatten(1, 4)
    vectors = match_blocks(before, after, radius=4, guesses=guesses).vectors
    return torch.linalg.vector_norm(vectors, dim=2).mean(1) / width


def changes(before: Tensor, after: Tensor) -> Tensor:
    """Mean block difference in grey levels, as it is and after matching: [N, 18, 32] to [N, 2].

    The third of the blocks that differ most are left out: a caption, or whatever a pan brings in.
    """
    plain = shrink((after - before).square(), 3, 4).flatten(1)
    matched = match_blocks(before, after, radius=4, grid=(3, 4)).errors
    return torch.stack([plain, matched], 1).sort(2).values[..., :8].sqrt().mean(2)


def _search_areas(
    pictures: Tensor, block: tuple[int, int], radius: int, guesses: Tensor | None
) -> Tensor:
    """The pixels within reach of each block: [1, N * blocks, tall + 2 radius, wide + 2 radius]."""
    count, height, width = pictures.shape
    tall, wide = block
    reach = (tall + 2 * radius, wide + 2 * radius)
    if guesses is None:
        padded = pad(pictures, (radius,) * 4, mode="replicate")
        return padded.unfold(1, reach[0], tall).unfold(2, reach[1], wide).reshape(1, -1, *reach)

    def counting(start: int, stop: int, step: int = 1) -> Tensor:
        return torch.arange(start, stop, step, device=pictures.device)

    x, y = guesses.view(count, height // tall, width // wide, 2, 1).unbind(3)
    rows = y + counting(0, height, tall)[:, None, None] + counting(-radius, tall + radius)
    columns = x + counting(0, width, wide)[:, None] + counting(-radius, wide + radius)
    pixels = (
        rows.clamp(0, height - 1)[..., None] * width + columns.clamp(0, width - 1)[..., None, :]
    )
    return pictures.flatten(1).gather(1, pixels.flatten(1)).view(1, -1, *reach)


def _lowest(errors: Tensor, radius: int) -> tuple[Tensor, Tensor]:
    """Where each error surface [B, S, S] is lowest [B, 2], and its value there [B]."""
    side = 2 * radius + 1
    steps = torch.arange(-radius, radius + 1, device=errors.device, dtype=errors.dtype)
    best = (errors + STILLNESS * torch.hypot(steps, steps[:, None])).flatten(1).argmin(1, True)
    place = torch.cat([best % side, best // side], 1)
    strides = torch.arange(2, device=errors.device) * (side - 1) + 1
    inner = (place > 0) & (place < side - 1)
    flat = errors.flatten(1)
    least = flat.gather(1, best)
    lower, upper = flat.gather(1, best - strides * inner), flat.gather(1, best + strides * inner)
    # A parabola through three errors gives the fraction. It may not dip below zero error.
    bend = ((lower + upper) / 2 - least).clamp(min=0) + STILLNESS
    limit = (least / bend).sqrt().clamp(max=0.5)
    fraction = ((lower - upper) / (4 * bend)).clamp(-limit, limit)
    gained = (bend * fraction.square()).sum(1)
    return place - radius + fraction, (least[:, 0] - gained).clamp(min=0)
