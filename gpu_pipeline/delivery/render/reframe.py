"""Where a narrow crop should stand, moment by moment, to keep the action in view."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import av
import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.delivery.clips import TIMESTAMP_SLACK_S
from gpu_pipeline.delivery.render.pictures import Canvas, FrameConformer, display_size, time_of
from gpu_pipeline.kernels.viterbi import viterbi
from gpu_pipeline.media.probe import MediaInfo

WIDTH = 160  # of the pictures that are compared
INTERVAL_S = 0.12
ROWS = (0.2, 0.85)  # score boxes and tickers lie outside these
NOISE = 12  # grey levels
FAINT_SHARE = 0.001  # of the picture: less movement than this hardly pulls the crop
CENTRE_SPREAD = 0.35  # camera operators keep what matters near the middle
CENTRE_PULL = 0.05
FAST_PAN = 3  # pixels from one picture to the next: a sixth of the width a second
MOVE_COST_S = 1.2  # seconds of having all the action in view that crossing the picture costs
SMOOTHING_S = 0.4

Picture = NDArray[np.float32]


@dataclass(frozen=True)
class CropPath:
    """A smooth path for each shot. Positions are fractions of the picture's width."""

    cuts_s: Sequence[float]
    shots: dict[int, tuple[NDArray[np.float64], NDArray[np.float64]]]  # times and positions

    def at(self, time_s: float) -> float:
        shot = self.shots.get(_shot_at(self.cuts_s, time_s))
        return float(np.interp(time_s, *shot)) if shot else 0.5


def follow_action(
    frames: Iterable[av.VideoFrame], info: MediaInfo, canvas: Canvas, cuts_s: Sequence[float]
) -> CropPath:
    """Each shot is planned whole, so the crop is in place at the cut and never lags."""
    width, height = display_size(info)
    share = canvas.width / canvas.height * height / width
    if share >= 1:
        return CropPath(cuts_s, {})
    conformer = FrameConformer(
        info, Canvas(WIDTH, 2 * round(WIDTH * height / width / 2), canvas.rate)
    )
    columns = (np.arange(WIDTH) + 0.5) / WIDTH
    positions = np.linspace(share / 2, 1 - share / 2, 61)
    in_view = np.clip(1.2 - (2 * (positions[:, None] - columns) / share) ** 2, 0, 1)
    prior = np.exp(-(((columns - 0.5) / CENTRE_SPREAD) ** 2) / 2)

    def sample(frames: Iterable[av.VideoFrame]) -> Iterable[tuple[float, Picture]]:
        for _, alike in groupby(frames, lambda frame: time_of(frame) // INTERVAL_S):
            small = conformer.fit(next(alike))
            rows = slice(*(round(small.height * edge) for edge in ROWS))
            yield time_of(small), small.to_ndarray()[rows].astype(np.float32)

    shots = {}
    for shot, pictures in groupby(frames, lambda frame: _shot_at(cuts_s, time_of(frame))):
        times_s, rewards = [], []
        for (before_s, before), (after_s, after) in pairwise(sample(pictures)):
            action, camera_speed = _movement(before, after)
            action *= prior
            shown = in_view @ action / (action.sum() + FAINT_SHARE)
            # A camera that swings or zooms fast is following the action itself.
            steady = 1 / (1 + (camera_speed / FAST_PAN) ** 2)
            times_s.append((before_s + after_s) / 2)
            rewards.append(steady * shown - (1 - steady + CENTRE_PULL) * np.abs(positions - 0.5))
        if times_s:
            shots[shot] = (np.array(times_s), _smooth(_best_path(np.array(rewards), positions)))
    return CropPath(cuts_s, shots)


def _shot_at(cuts_s: Sequence[float], time_s: float) -> int:
    return bisect_right(cuts_s, time_s + TIMESTAMP_SLACK_S)


def _movement(before: Picture, after: Picture) -> tuple[NDArray[np.float64], float]:
    """[W] the action in each column, and how many pixels the camera moved the scene by."""
    # On a plain ground, a lone player would pass for the whole scene. A pan changes most strips.
    if (np.abs(after - before) > NOISE).reshape(len(after), 8, -1).any(axis=(0, 2)).mean() <= 0.5:
        return _action(before, after, 0, 0), 0.0
    # A zoom moves the two halves apart.
    left, right = map(_camera_shift, np.hsplit(before, 2), np.hsplit(after, 2))
    halves = [
        _action(before, after, *left)[: WIDTH // 2],
        _action(before, after, *right)[WIDTH // 2 :],
    ]
    pan, zoom = np.add(left, right) / 2, np.subtract(left, right)
    return np.concatenate(halves), float(np.hypot(*pan) + 2 * np.hypot(*zoom))


def _camera_shift(before: Picture, after: Picture) -> tuple[int, int]:
    """Pixels down and to the right, by phase correlation."""
    height, width = before.shape
    window = np.outer(np.hanning(height), np.hanning(width))
    first, second = (np.fft.rfft2((each - each.mean()) * window) for each in (before, after))
    cross = second * first.conj()
    peaks = np.fft.fftshift(np.fft.irfft2(cross / (np.abs(cross) + 1e-6), before.shape))
    row, column = divmod(int(peaks.argmax()), width)
    return (row - height // 2, column - width // 2)


def _action(before: Picture, after: Picture, down: int, right: int) -> NDArray[np.float64]:
    """[W] the share of the picture, by column, that moves other than with the camera."""
    # A pixel's slack each way forgives zooms and fractions of a pixel.
    nearby = [
        np.roll(before, (down + rows, right + columns), axis=(0, 1))
        for rows in (-1, 0, 1)
        for columns in (-1, 0, 1)
    ]
    moved = (after > np.max(nearby, axis=0) + NOISE) | (after < np.min(nearby, axis=0) - NOISE)
    # Nor is a logo that stays in place action, or what a pan brings in at the edge.
    moved &= np.abs(after - before) > NOISE / 2
    moved[: max(0, down) + 1] = moved[min(0, down) - 1 :] = False
    moved[:, : max(0, right) + 1] = moved[:, min(0, right) - 1 :] = False
    return moved.sum(axis=0) / moved.size


def _best_path(reward: NDArray[np.float64], positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Viterbi over [T, P] rewards. Moving costs by distance, so the crop rests when it can."""
    cost = MOVE_COST_S / INTERVAL_S * np.abs(positions[:, None] - positions)
    return positions[viterbi(reward, -cost)]


def _smooth(path: NDArray[np.float64]) -> NDArray[np.float64]:
    """Hold the path beyond its ends. `core.tracks.smooth` would lag behind a pan there."""
    reach = round(3 * SMOOTHING_S / INTERVAL_S)
    weights = np.exp(-((np.arange(-reach, reach + 1) * INTERVAL_S / SMOOTHING_S) ** 2) / 2)
    return np.convolve(np.pad(path, reach, mode="edge"), weights / weights.sum(), mode="valid")
