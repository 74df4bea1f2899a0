"""Resampling and smoothing of series with uneven times and missing (NaN) rows."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpu_pipeline.core.timeline import Track

BRIDGED_S = 1.2  # a longer hole stays a hole


def known(track: Track) -> Track:
    """The samples that are not missing."""
    present = np.isfinite(track.values).all(axis=tuple(range(1, track.values.ndim)))
    return Track(track.times_s[present], track.values[present])


def resample(track: Track, times_s: ArrayLike) -> NDArray[np.float64]:
    """Values [T, K] of a track [N, K] between its samples; NaN where none is near."""
    times_s, track = np.asarray(times_s), known(track)
    if not len(track):
        return np.full((len(times_s), *track.values.shape[1:]), np.nan)
    after = np.searchsorted(track.times_s, times_s).clip(max=len(track) - 1)
    before = (after - 1).clip(min=0)
    since_s, until_s = times_s - track.times_s[before], track.times_s[after] - times_s
    share = (since_s / np.maximum(since_s + until_s, 1e-9)).clip(0, 1)[:, None]
    values = (1 - share) * track.values[before] + share * track.values[after]
    near = np.minimum(np.abs(since_s), np.abs(until_s)) <= BRIDGED_S / 2
    return np.where(near[:, None], values, np.nan)


def smooth(track: Track, sigma_s: float) -> Track:
    """The known samples of a track [N, K] under a Gaussian filter."""
    track = known(track)
    totals, weights = track.values.astype(np.float64), np.ones((len(track), 1))
    for lag in range(1, len(track)):
        apart = (track.times_s[lag:] - track.times_s[:-lag])[:, None] / sigma_s
        if apart.min() > 3:
            break
        weight = np.exp(-0.5 * apart**2) * (apart <= 3)
        totals[lag:] += weight * track.values[:-lag]
        totals[:-lag] += weight * track.values[lag:]
        weights[lag:] += weight
        weights[:-lag] += weight
    return Track(track.times_s, totals / weights)
