"""Replays, found by slow motion."""

from itertools import pairwise

import numpy as np

from gpu_pipeline.core.timeline import Event, Track, Tracks


def find_replays(tracks: Tracks, events: list[Event], duration_s: float) -> list[Event]:
    """The shots in which far fewer frames are new than is usual in this file."""
    steps = tracks["steps"]
    if len(steps) < 16:
        return []
    energy = steps.values[:, 0].astype(np.float32)
    peak = np.lib.stride_tricks.sliding_window_view(np.pad(energy, 4), 9).max(1)
    moving = Track(steps.times_s[peak > 0.5], (energy > 0.05 * peak)[peak > 0.5])
    edges_s = [0.0, *(event.start_s for event in events if event.kind == "cut"), duration_s]
    return [
        Event("replay", start_s, end_s, {"cue": "slow_motion"})
        for start_s, end_s in pairwise(edges_s)
        if len(shot := moving.between(start_s + 0.2, end_s - 0.2)) > 15
        and shot.values.mean() < 0.6 * moving.values.mean()
    ]
