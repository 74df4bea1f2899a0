"""Dissolves, fades and wipes: a change of shot that is spread over many frames."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gpu_pipeline.core.spans import merge, runs
from gpu_pipeline.core.timeline import Span, Track, Tracks
from gpu_pipeline.detectors.meters import Pacer

STEP_S = 0.1  # the same pictures are compared whether or not frames were skipped
CALM_S = 2.0  # on each side, to learn how fast the picture usually changes
LONGEST_HOLD_S = 0.6  # that a wipe's logo stands still
SHORTEST_WIPE_S, LONGEST_S = 0.25, 2.5
FLANK_S = 0.5
# In grey levels of the signature, and per second.
LEAST_SPEED = 12.0
LEAST_DISSOLVE = 7.0
LEAST_DETOUR = 15.0
FASTER_THAN_CAMERAS = 140.0


def distances(left: NDArray[np.uint8], right: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Between signatures [..., 72], in grey levels."""
    return abs(left.astype(np.int16) - right).mean(-1, np.float32)


def detours(signatures: NDArray[np.uint8]) -> NDArray[np.float32]:
    """How unlike both the first and the last each of these pictures is."""
    return np.minimum(distances(signatures, signatures[0]), distances(signatures, signatures[-1]))


def find_gradual_cuts(tracks: Tracks, jumps: NDArray[np.intp]) -> list[Span]:
    """Each from the last clean picture of a shot to the first of the next.

    `jumps` are the rows of sudden changes, which are no evidence of a gradual one.
    """
    signature = tracks["signature"]
    sudden = np.zeros(len(signature), dtype=bool)
    sudden[jumps] = True
    rows = np.unique(np.concatenate([Pacer(STEP_S).pick(signature.times_s), jumps - 1, jumps]))
    if len(rows) < 3:
        return []
    steps = distances(signature.values[rows[1:]], signature.values[rows[:-1]]) * ~sudden[rows[1:]]
    path = Track(signature.times_s[rows], np.cumsum(np.append(0.0, steps)))
    parts = list(_busy_spans(path))
    wipes = [
        span
        for span in merge(parts, within_s=LONGEST_HOLD_S)
        if _is_wipe(tracks, path, sudden, span)
    ]
    dissolves = [span for span in parts if _is_dissolve(tracks, path, sudden, span)]
    return [
        (from_s, to_s)
        for from_s, to_s in merge(wipes + dissolves, within_s=STEP_S)
        if to_s - from_s <= LONGEST_S
    ]


def _busy_spans(path: Track) -> Iterator[Span]:
    """Where the picture changes much faster than it usually does thereabouts."""
    speeds = (np.diff(path.values) / np.diff(path.times_s).clip(min=STEP_S / 2)).astype(np.float32)

    def around(reach_s: float) -> NDArray[np.float32]:
        reach = round(reach_s / STEP_S)
        return sliding_window_view(np.pad(speeds, reach, "symmetric"), 2 * reach + 1)

    usual = np.median(around(CALM_S), axis=1)
    # Measured against the peak nearby, ordinary motion is not taken for part of a transition.
    least = np.maximum(np.maximum(3 * usual, LEAST_SPEED), around(LONGEST_HOLD_S).max(1) / 4)
    yield from runs(speeds > least, path.times_s[:-1], path.times_s[-1])


def _measures(
    tracks: Tracks, path: Track, sudden: NDArray[np.bool_], span: Span
) -> tuple[NDArray[np.uint8], float, float]:
    """The span's pictures, how far they travel smoothly, and how much of that is not motion."""
    first, last = np.searchsorted(tracks["signature"].times_s, span)
    changes = tracks["change"].values[first + 1 : last + 1][~sudden[first + 1 : last + 1]]
    plain, unexplained, _ = changes.sum(0, np.float32)
    start, end = path.values[np.searchsorted(path.times_s, span)]
    return tracks["signature"].values[first : last + 1], end - start, unexplained / (plain + 1e-3)


def _is_dissolve(tracks: Tracks, path: Track, sudden: NDArray[np.bool_], span: Span) -> bool:
    """One picture turns straight into another."""
    pictures, travelled, unexplained = _measures(tracks, path, sudden, span)
    net = float(distances(pictures[0], pictures[-1]))
    least_unexplained = 0.8 if net < 2 * LEAST_DISSOLVE else 0.55
    return net > max(LEAST_DISSOLVE, 0.85 * travelled) and unexplained > least_unexplained


def _is_wipe(tracks: Tracks, path: Track, sudden: NDArray[np.bool_], span: Span) -> bool:
    """Something unlike either shot covers the picture, in a way that no pan would."""
    pictures, travelled, unexplained = _measures(tracks, path, sudden, span)
    from_s, to_s = span
    if (
        to_s - from_s < SHORTEST_WIPE_S
        or min(detours(pictures).max(), travelled / 2) < LEAST_DETOUR
    ):
        return False
    # A sliding logo is motion too, but faster than a camera's, and it starts and stops at once.
    speed = travelled / (to_s - from_s)
    before, after = np.interp([from_s - FLANK_S, to_s + FLANK_S], path.times_s, path.values)
    abrupt = speed > 5 * (after - before - travelled) / (2 * FLANK_S)
    return unexplained > 0.6 or (speed > FASTER_THAN_CAMERAS and abrupt)
