"""How well each shot's motion agrees between reader modes and formats, and what measuring costs."""

import time
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import spearmanr

from benchmarks.harness.figures import Figure, at_least, at_most
from benchmarks.synthetic.replays import frame_batches, measure, measure_batches
from benchmarks.synthetic.splices import baseball
from gpu_pipeline.core.tracks import Tracks
from gpu_pipeline.detectors.cuts.hard import find_cuts, motion_between_cuts
from gpu_pipeline.detectors.phases.decide import find_phases, observe

FORMATS = ("1080p29.97 H.264", "720p59.94 H.264", "XDCAM HD422")
SHORTEST_SHOT_S = 1.1


def figures() -> Iterator[Figure]:
    torch.set_num_threads(1)  # as in a worker; idle threads would spin, and be counted
    reference = None
    for name in FORMATS:
        whole = measure(baseball(name), every_frame=True)
        reference = reference or whole
        batches = list(frame_batches(baseball(name), every_frame=False))
        started_s = time.process_time()
        tracks = measure_batches(batches)
        duration_s = batches[-1].times_s[-1]
        find_phases(observe(tracks, find_cuts(tracks), duration_s))
        cost_s = (time.process_time() - started_s) * 600 / duration_s
        size = sum(track.values.nbytes + track.times_s.nbytes for track in tracks.values())
        ours = shot_motion(tracks, reference)
        yield from [
            Figure(
                f"motion by shot, rank correlation, {name} against {other_name} at every frame",
                spearmanr(ours, shot_motion(other, reference)).statistic,
                at_least(0.98),
            )
            for other_name, other in {name: whole, FORMATS[0]: reference}.items()
        ]
        yield from [
            Figure(f"CPU seconds for 10 minutes, {name}", cost_s, at_most(1.2)),
            Figure(f"MB in memory for 3 hours, {name}", size / 1e6 * 10800 / duration_s),
        ]


def shot_motion(tracks: Tracks, reference: Tracks) -> NDArray[np.float64]:
    """The mean in each of the reference's shots. Splicing stretches formats slightly apart."""
    cuts = find_cuts(tracks)
    cuts_s = np.array([cut.start_s for cut in cuts])
    gradual = [(cut.details["from_s"], cut.start_s) for cut in cuts if "gradual" in cut.details]
    motion = motion_between_cuts(tracks, cuts_s, gradual)
    stretch = tracks["change"].times_s[-1] / reference["change"].times_s[-1]
    edges_s = [0.0, *(cut.start_s * stretch for cut in find_cuts(reference))]
    shots = [span for span in pairwise(edges_s) if span[1] - span[0] > SHORTEST_SHOT_S * stretch]
    return np.array(
        [motion.between(start_s + 0.1, end_s - 0.1).values.mean() for start_s, end_s in shots]
    )
