"""Fitting the court to its painted lines, as the main camera behind a baseline sees them."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from gpu_pipeline.kernels.video import lines
from gpu_pipeline.kernels.video.homography import homography_between, in_picture, project
from gpu_pipeline.sports.tennis.geometry import (
    BASELINE_M,
    CORNERS_M,
    DOUBLES_M,
    LINES_M,
    LONG_LINES_M,
    SERVICE_LINE_M,
    SINGLES_M,
)

COURT_SIZE = (640, 360)
COURT_LIKE_SUPPORT = 0.6  # surely a court, though the fit may be wrong
MIN_SUPPORT = 0.75  # for a fit that is measured with
FIRM_SUPPORT = 0.82  # a fit with less may be one line out
POINTS_PER_LINE = 16
LONG_POINTS = len(LONG_LINES_M) * POINTS_PER_LINE
NEAR_PX, FAR_PX = 6, 10  # how far out a fit may be; from far, the net may pass for a line
LINES_TRIED = 11
FITS_TRIED = 3
LONG_LINE = 0.3  # of the picture

# What a pair of lines in the picture may be: left then right, and upper then lower.
SIDE_PAIRS_M = [
    (-left, right) for left in (DOUBLES_M, SINGLES_M) for right in (DOUBLES_M, SINGLES_M)
] + [(-SINGLES_M, 0), (0, SINGLES_M)]
CROSS_PAIRS_M = [
    (BASELINE_M, -BASELINE_M),
    (BASELINE_M, -SERVICE_LINE_M),
    (SERVICE_LINE_M, -BASELINE_M),
    (SERVICE_LINE_M, -SERVICE_LINE_M),
    (-SERVICE_LINE_M, -BASELINE_M),
]


@dataclass(frozen=True)
class CourtFits:
    homographies: Tensor  # [N, 3, 3] court metres to picture fractions
    support: Tensor  # [N] the share of the court's lines that lie on lines in the picture


class CourtFitter:
    """Holds the court's drawing on one device. Pictures are luma [N, H, W] of COURT_SIZE."""

    def __init__(self, device: torch.device | str) -> None:
        def constant(values: ArrayLike) -> Tensor:
            return torch.tensor(np.asarray(values), dtype=torch.float32, device=device)

        starts, runs = LINES_M[:, :1], LINES_M[:, 1:] - LINES_M[:, :1]
        shares = (np.arange(POINTS_PER_LINE)[:, None] + 0.5) / POINTS_PER_LINE
        self._points = constant(starts + shares * runs).flatten(0, 1)
        self._directions = constant(np.sign(runs).repeat(POINTS_PER_LINE, 1)).flatten(0, 1)
        self._corners = constant(CORNERS_M)
        self._long_x = constant(LONG_LINES_M[:, 0, 0])
        self._side_pairs = constant(SIDE_PAIRS_M)
        self._cross_pairs = constant(CROSS_PAIRS_M)
        self._pairs = torch.triu_indices(LINES_TRIED, LINES_TRIED, 1, device=device).T

    def corners(self, homographies: Tensor) -> Tensor:
        """The doubles court's corners [..., 4, 2] in the picture."""
        return project(homographies, self._corners)

    def through(self, corners: Tensor) -> Tensor:
        """The homographies that put the court's corners there."""
        return homography_between(self._corners, corners)

    def follow(self, luma: Tensor, homographies: Tensor, reach_px: int = NEAR_PX) -> CourtFits:
        """Correct fits that are at most `reach_px` out."""
        moved, on_line = lines.snap_to_lines(
            luma, homographies, self._points, self._directions, reach_px=reach_px
        )
        # Lines one way only can be a fence or a mown lawn, and a few points can match anything.
        shares = [
            part.nansum(1) / part.isfinite().sum(1).clamp(min=0.6 * part.shape[1])
            for part in (on_line[:, :LONG_POINTS], on_line[:, LONG_POINTS:])
        ]
        support = (shares[0] * shares[1]).sqrt().where(self._plausible(moved), 0)
        return CourtFits(moved, support)

    def settle(self, luma: Tensor, homographies: Tensor) -> CourtFits:
        """Correct fits that are at most FAR_PX out."""
        return self.follow(luma, self.follow(luma, homographies, FAR_PX).homographies)

    def find(self, luma: Tensor) -> tuple[CourtFits, Tensor]:
        """The best fit to each picture, and whether [N] it shows long lines both ways."""
        # Lines across the court are thin and often worn, but level: averaging along them helps.
        pairs = luma.short() + luma.roll(2, -1)
        level = (pairs.roll(1, -1) + pairs.roll(-3, -1)) >> 2
        down, across = lines.ridges(luma), lines.ridges(level.mT.contiguous())
        sides = lines.strongest_lines(
            down, count=LINES_TRIED, max_slope=1.2, slopes=161, row_step=5
        )
        crosses = lines.strongest_lines(
            across, count=LINES_TRIED, max_slope=0.15, slopes=41, row_step=10
        )
        guesses = self._guesses(sides, crosses)
        scores = self._scores(guesses, down, across).where(self._plausible(guesses), -torch.inf)
        best = guesses.take_along_dim(scores.topk(FITS_TRIED).indices[..., None, None], 1)
        fits = self.settle(luma.repeat_interleave(FITS_TRIED, 0), best.flatten(0, 1))
        support, winner = fits.support.view(-1, FITS_TRIED).max(1)
        chosen = fits.homographies.view_as(best).take_along_dim(winner[:, None, None, None], 1)
        lined = ((sides[..., 2] > LONG_LINE).sum(1) >= 2) & (crosses[..., 2] > LONG_LINE).any(1)
        return CourtFits(chosen[:, 0], support), lined

    def _sidelines(self, sides: Tensor) -> tuple[Tensor, Tensor]:
        """The two likeliest pairs of sidelines [N, 2, 2, 2], and their x in metres [N, 2, 2].

        A pair predicts the other lines that run along the court, and scores by those seen.
        """
        pairs = sides[:, self._pairs, :2]
        left, right = pairs[:, None, :, None].unbind(-2)
        left_m, right_m = self._side_pairs[:, None, None].unbind(-1)
        predicted = left + ((self._long_x - left_m) / (right_m - left_m))[..., None] * (
            right - left
        )
        offset, slope = (predicted[..., None, :] - sides[:, None, None, None, :, :2]).unbind(-1)
        seen = (offset.abs() < 0.008) & (slope.abs() < 0.05)
        scores = (seen * sides[:, None, None, None, :, 2]).amax(-1).sum(-1)
        apart, converging = (right - left)[..., 0, :].unbind(-1)
        scores, pair = (scores * ((apart > 0.2) & (converging > 0.1))).max(-1)
        meaning = scores.topk(2).indices
        chosen = pairs.take_along_dim(pair.gather(1, meaning)[..., None, None], 1)
        return chosen, self._side_pairs[meaning]

    def _guesses(self, sides: Tensor, crosses: Tensor) -> Tensor:
        """Homographies [N, G, 3, 3] from each way of naming two sidelines and two cross lines."""
        sidelines, x_m = self._sidelines(sides)
        # Axes: picture, sideline pair, cross pair, its meaning, upper or lower, left or right.
        side_offset, side_slope = sidelines[:, :, None, None, None].unbind(-1)
        cross_offset, cross_slope = crosses[:, self._pairs, :2][:, None, :, None, :, None].unbind(
            -1
        )
        x = (side_offset - 0.5 + side_slope * (cross_offset - 0.5)) / (1 - side_slope * cross_slope)
        seen = torch.stack((x + 0.5, cross_offset + cross_slope * x), -1)
        meant = torch.stack(
            torch.broadcast_tensors(x_m[:, :, None, None, None], self._cross_pairs[..., None]), -1
        )
        return homography_between(meant.flatten(-3, -2), seen.flatten(-3, -2)).flatten(1, 3)

    def _scores(self, guesses: Tensor, down: Tensor, across: Tensor) -> Tensor:
        """Line pixels under each guess [N, G], less a fine for lines drawn on plain ground."""
        placed = project(guesses, self._points[::2]).nan_to_num()
        long, cross = placed[:, :, : LONG_POINTS // 2], placed[:, :, LONG_POINTS // 2 :]
        total = torch.zeros_like(guesses[..., 0, 0])
        for points, strength in ((long, down), (cross.flip(-1), across)):
            height, width = strength.shape[1:]
            column = (points[..., 0] * width).clamp(0, width - 1).long()
            row = (points[..., 1] * height).clamp(0, height - 1).long()
            under = lines.widen(lines.widen(strength)).flatten(1)
            under = under.gather(1, (row * width + column).flatten(1)).view_as(row)
            total += ((under / lines.CLEAR - 0.25) * in_picture(points)).sum(-1)
        return total

    def _plausible(self, homographies: Tensor) -> Tensor:
        """Whether a raised camera behind the near baseline could see the court so."""
        far_left, far_right, near_right, near_left = self.corners(homographies).unbind(-2)
        far, near = (far_right - far_left)[..., 0], (near_right - near_left)[..., 0]
        depth = (near_left + near_right - far_left - far_right)[..., 1] / 2
        return (
            (near > 0.35) & (near < 2.5) & (far > 0.2 * near) & (far < 0.9 * near)
            & (depth > 0.2) & (depth < 1.2)
        )  # fmt: skip


class CourtTracker:
    """Follows the court through one shot, and searches afresh whenever it is lost."""

    LARGEST_GROUP = 12  # of pictures corrected at once, while the camera is steady
    DRIFT = 0.008  # of the picture: any further from the forecast, and a fit is corrected again
    CONCESSION = 0.02  # of support, for each search that finds nothing better: the paint is worn

    def __init__(self, fitter: CourtFitter) -> None:
        self._fitter = fitter
        self._last: Tensor | None = None  # the corners in the latest picture
        self._step: Tensor | float = 0.0  # how far they have been moving with each picture
        self._group = 2
        self._firm_support = FIRM_SUPPORT

    def track(self, luma: Tensor) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The corners [N, 4, 2] in the next pictures, NaN where no court fits, and the support."""
        parts, done = [], 0
        while done < len(luma):
            fits = self._advance(luma[done : done + self._group])
            corners, count = self._fitter.corners(fits.homographies), len(fits.support)
            parts.append((corners, fits.support))
            if self._last is not None:
                self._step = (corners[-1] - self._last) / count
            self._last = corners[-1] if fits.support[-1] >= MIN_SUPPORT else None
            self._group = min(2 * count, self.LARGEST_GROUP)
            done += count
        corners, support = map(torch.cat, zip(*parts, strict=True))
        corners = corners.where(support[:, None, None] >= MIN_SUPPORT, torch.nan)
        return corners.cpu().numpy(), support.cpu().numpy()

    def _advance(self, luma: Tensor) -> CourtFits:
        """The best fits for one or more of the leading pictures."""
        if self._last is None:
            self._step, self._firm_support = 0.0, FIRM_SUPPORT
            return self._fitter.find(luma[:1])[0]
        ahead = torch.arange(1, len(luma) + 1, device=luma.device)[:, None, None]
        forecast = self._last + ahead * self._step
        fits = self._fitter.follow(luma, self._fitter.through(forecast))
        drift = (self._fitter.corners(fits.homographies) - forecast).abs().amax((1, 2))
        firm = (drift < self.DRIFT) & (fits.support >= self._firm_support)
        if count := int(firm.cumprod(0).sum()):
            return CourtFits(fits.homographies[:count], fits.support[:count])
        followed = self._fitter.settle(luma[:1], fits.homographies[:1])
        if followed.support >= self._firm_support:
            return followed
        found = self._fitter.find(luma[:1])[0]
        if found.support < followed.support + self.CONCESSION:
            self._firm_support = max(MIN_SUPPORT, self._firm_support - self.CONCESSION)
        return max(followed, found, key=lambda fit: float(fit.support))
