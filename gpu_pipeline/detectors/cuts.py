"""Cuts between shots, and the features that depend on them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from gpu_pipeline.core.timeline import Event, Track, Tracks

DENSITY_SCALE_S = 5.0


def find_cuts(tracks: Tracks) -> list[Event]:
    """A `cut` at the first decoded picture of each new shot."""
    change = tracks["change"]
    if len(change) < 2:
        return []
    times_s, matched = change.times_s, change.values[:, 1].astype(np.float32)
    around = np.sort(sliding_window_view(np.pad(matched, 4), 9), axis=1)[:, -3]
    signature = tracks["signature"].values.astype(np.float32)
    exact = np.isin(times_s, tracks["pwmsd"].times_s)
    cuts = []
    for row in np.flatnonzero((matched > 6) & (matched > 2.5 * around)):
        before, after = signature[max(row - 3, 0) : row], signature[row : row + 3]
        distances = np.abs(before[:, None] - after).mean(2)
        if distances.min() > 0.5 * distances[-1, 0]:
            details = {"after_s": float(times_s[row - 1]), "exact": bool(exact[row])}
            cuts.append(Event("cut", float(times_s[row]), float(times_s[row]), details))
    return cuts


def cut_density(cuts_s: ArrayLike, duration_s: float, times_s: ArrayLike) -> NDArray[np.float64]:
    """exp(-length of the current shot / DENSITY_SCALE_S). The file's ends count as cuts."""
    inner_s = np.sort(np.asarray(cuts_s, dtype=np.float64))
    lengths_s = np.diff(inner_s, prepend=0.0, append=duration_s).clip(min=0)
    shots = np.searchsorted(inner_s, np.asarray(times_s), side="right")
    return np.exp(-lengths_s[shots] / DENSITY_SCALE_S)


def motion_between_cuts(tracks: Tracks, cuts_s: ArrayLike) -> Track:
    """The `motion` track without the samples that were measured across a cut."""
    motion = tracks["motion"]
    ordered_s = np.sort(np.asarray(cuts_s, dtype=np.float64))
    shots = np.searchsorted(ordered_s, tracks["look"].times_s, side="right")
    kept = np.diff(shots) == 0
    return Track(motion.times_s[kept], motion.values[kept])
