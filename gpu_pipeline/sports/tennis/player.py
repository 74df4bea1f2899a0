"""Finding the near player in a few seconds of one shot."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from gpu_pipeline.decoding.batches import FrameBatch
from gpu_pipeline.kernels.video import foreground
from gpu_pipeline.kernels.video.colour import dominant_colour
from gpu_pipeline.kernels.video.homography import (
    block_means,
    crop,
    in_picture,
    invert,
    pixel_centres,
    project,
    sample,
)
from gpu_pipeline.kernels.viterbi import viterbi
from gpu_pipeline.sports.tennis.geometry import BASELINE_M, DOUBLES_M

CANVAS = (160, 64)
WIDEST_M = 9.0  # from the centre line
DEEPEST_M = 19.0  # from the net
NEAREST_NET_M = 1.0
BODY_M = (0.7, 1.6)  # a crouching player's width and height, foreshortened
BACKGROUND_PICTURES = 12
STILL_WEIGHT = 0.25  # of whatever is not ground but does not move: a server, or a line judge
CANDIDATES = 4
ABSENT_SCORE = 0.1
SWITCH_COST = 0.8
TOP_SPEED_M_S = 7.0
JITTER_M = 0.8


@dataclass(frozen=True)
class _Canvas:
    """The near half and its run-off, as the camera would see them if it stood still."""

    from_court: Tensor  # [3, 3] metres to fractions of the canvas
    ground_m: Tensor  # [H, W, 2] where on the court each pixel lies
    metre: Tensor  # [H, 2] an upright metre's width and height on each row, as fractions


def metre_at(homographies: Tensor, court_m: Tensor, aspect: float) -> Tensor:
    """The width and height [..., P, 2] of an upright square metre standing at those points."""
    beside = court_m + pad(torch.ones_like(court_m[..., :1]), (0, 1))
    width = (project(homographies, beside) - project(homographies, court_m))[..., 0]
    return torch.stack((width, width * aspect), -1)


def find_player(
    batch: FrameBatch, homographies: Tensor, aspect: float, last_m: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The player's feet in court metres [N, 2], NaN where unseen.

    `aspect` is the picture's width over its height as shown, and `last_m` is where the player
    stood just before, or NaN.
    """
    canvas = _canvas(homographies, aspect)
    masks = _people(batch, homographies, canvas)
    (width, height), metre = CANVAS, canvas.metre
    scores = foreground.upright_scores(
        masks, metre[:, 0] * BODY_M[0] * width, metre[:, 1] * BODY_M[1] * height
    )
    scores *= _likely_ground(canvas.ground_m)
    found = foreground.peaks(scores, count=CANDIDATES, apart_px=(6, 12))
    column, row, score = found.unbind(-1)
    places = torch.stack(((column + 0.5) / width, (row + 1) / height), -1)
    to_court = invert(canvas.from_court)
    path = best_path(
        batch.times_s, project(to_court, places).cpu().numpy(), score.cpu().numpy(), last_m
    )
    chosen = torch.from_numpy(path.clip(max=CANDIDATES - 1)).to(masks.device)[:, None]
    feet = _feet(
        masks,
        places.take_along_dim(chosen[..., None], 1)[:, 0],
        metre[row.gather(1, chosen)[:, 0].long()],
    )
    return np.where(
        path[:, None] < CANDIDATES, project(to_court, feet).cpu().double().numpy(), np.nan
    )


def best_path(
    times_s: NDArray[np.float64],
    places_m: NDArray[np.float32],
    scores: NDArray[np.float32],
    last_m: NDArray[np.float64],
) -> NDArray[np.intp]:
    """Viterbi's choice among K places [N, K, 2] at each time; K stands for nobody.

    The path gathers the most score that a person could reach by running.
    """
    nobody = scores.shape[1]
    reach_m = JITTER_M + TOP_SPEED_M_S * np.diff(times_s)
    steps_m = np.linalg.norm(places_m[1:, None] - places_m[:-1, :, None], axis=-1)
    costs = np.full((len(steps_m), nobody + 1, nobody + 1), SWITCH_COST)
    costs[:, :nobody, :nobody] = 0.3 * (steps_m / reach_m[:, None, None]) ** 2
    costs[:, nobody, nobody] = 0
    gains = np.pad(scores, ((0, 0), (0, 1)), constant_values=ABSENT_SCORE).astype(np.float64)
    near_last = np.pad(np.linalg.norm(places_m[0] - last_m, axis=-1) < 2.5, (0, 1))
    gains[0] += near_last * 2 * SWITCH_COST
    return viterbi(gains, -costs)


def _canvas(homographies: Tensor, aspect: float) -> _Canvas:
    camera = homographies[len(homographies) // 2]
    marks_m = camera.new_tensor(
        [(-WIDEST_M, -BASELINE_M), (WIDEST_M, -BASELINE_M), (0, 0), (0, -DEEPEST_M)]
    )
    left, right, net, back = project(camera, marks_m)
    top = net[1] - BODY_M[1] * metre_at(camera, marks_m, aspect)[2, 1]
    # A low camera may stand nearer than the back of the run-off.
    bottom = back[1].where(back[1] > left[1], 1.05).clamp(max=1.05)
    width, height = right[0] - left[0], bottom - top
    from_court = torch.stack(
        (
            (camera[0] - left[0] * camera[2]) / width,
            (camera[1] - top * camera[2]) / height,
            camera[2],
        )
    )
    ground_m = project(invert(from_court), pixel_centres(*CANVAS[::-1], camera.device))
    metre = metre_at(camera, ground_m[:, CANVAS[0] // 2], aspect) / torch.stack((width, height))
    return _Canvas(from_court, ground_m, metre.clamp(0.005, 1))


def _people(batch: FrameBatch, homographies: Tensor, canvas: _Canvas) -> Tensor:
    """How surely each pixel of the canvas [N, H, W] shows a person."""
    count = len(batch)
    few = slice(None, None, max(1, round(count / BACKGROUND_PICTURES)))
    planes = torch.cat((block_means(batch.luma, 4)[:, None], block_means(batch.chroma, 2)), 1)
    # Score graphics stay put in the picture, so they slide over the ground when the camera pans.
    planes = torch.cat((planes, ~foreground.unchanged(planes, few)[:, None]), 1)
    points = project(homographies, canvas.ground_m.flatten(0, 1)).view(
        count, *canvas.ground_m.shape
    )
    pictures, changing = sample(planes, points).split(3, 1)
    seen = in_picture(points)

    unlike_ground = torch.minimum(
        *(
            foreground.difference(pictures, colour)
            for colour in _ground_colours(planes, homographies)
        )
    )
    scene = foreground.background(pictures[few], unlike_ground[few].where(seen[few], torch.inf))
    standing = foreground.certainty(unlike_ground) * seen * changing[:, 0]
    return foreground.foreground(pictures, scene).clamp_(STILL_WEIGHT * standing, standing)


def _ground_colours(planes: Tensor, homographies: Tensor) -> Tensor:
    """The colours [2, 3, 1, 1] of the court and of the run-off behind it."""
    across, down = pixel_centres(8, 16, planes.device).unbind(-1)
    x_m = (2 * across - 1) * DOUBLES_M
    areas_m = torch.stack(
        [torch.stack((x_m, y_m), -1) for y_m in (-BASELINE_M * down, -BASELINE_M - 0.3 - 2 * down)]
    )
    middle = len(planes) // 2
    points = project(homographies[middle], areas_m.flatten(1, 2))
    pixels = sample(planes[middle, None, :3], points[None])[0].permute(1, 2, 0)
    return dominant_colour(pixels)[:, :3, None, None]


def _likely_ground(ground_m: Tensor) -> Tensor:
    """1 where players run, falling to 0 where ball kids, judges and the far player are."""
    x_m, depth_m = ground_m[..., 0].abs(), -ground_m[..., 1]
    widest_m = (DOUBLES_M + 0.3 * depth_m).clamp(max=WIDEST_M + 1)
    return (
        ((widest_m - x_m) / 2).clamp(0, 1)
        * ((DEEPEST_M + 1 - depth_m) / 3).clamp(0, 1)
        * (depth_m / NEAREST_NET_M - 0.5).clamp(0, 1)
    )


def _feet(masks: Tensor, places: Tensor, metre: Tensor) -> Tensor:
    """The bottom middle [N, 2] of the figure that stands near each place."""
    before, after = metre * metre.new_tensor((0.8, 1.6)), metre * metre.new_tensor((0.8, 0.8))
    figure = crop(masks, torch.cat((places - before, places + after), 1), (16, 24)) ** 2
    across = pixel_centres(24, 16, masks.device)[..., 0]
    x = (figure * across).sum((1, 2)) / (figure.sum((1, 2)) + 1e-6)
    rows = figure.amax(2) / (figure.amax((1, 2))[:, None] + 1e-6) - 0.3
    y = (rows[:, 11:].cumsum(1).argmax(1) + 12) / 24
    return places - before + torch.stack((x, y), 1) * (before + after)
