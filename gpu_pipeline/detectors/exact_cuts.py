"""The very frame of a cut that fell among skipped frames."""

from dataclasses import replace

import numpy as np
import torch

from gpu_pipeline.core.timeline import Event, Track
from gpu_pipeline.media.batches import ANALYSIS_SIZE
from gpu_pipeline.media.viewer import Viewer


def locate_cuts(cuts: list[Event], viewer: Viewer) -> Track:
    """For each inexact cut, at the time where it was noticed: the time of its first frame."""
    noticed_s, exact_s = [], []
    for cut in cuts:
        if cut.details["exact"] or cut.details.get("gradual"):
            continue
        batches = list(viewer.pictures(cut.details["after_s"], cut.start_s + 0.002, ANALYSIS_SIZE))
        if sum(map(len, batches)) > 1:
            luma = torch.cat([batch.luma for batch in batches]).float()
            steps = luma.diff(dim=0).abs().mean((1, 2)).tolist()
            step = int(np.argmax(steps))
            # A cut between two fields takes two like steps. The second ends on a clean frame.
            step += any(after > 0.7 * steps[step] for after in steps[step + 1 : step + 2])
            noticed_s.append(cut.start_s)
            exact_s.append(np.concatenate([batch.times_s for batch in batches])[step + 1])
    return Track(np.array(noticed_s, np.float64), np.array(exact_s, np.float64))


def with_exact_times(cuts: list[Event], located: Track | None) -> list[Event]:
    exact_s = dict(zip(located.times_s, located.values.tolist(), strict=True)) if located else {}
    return [
        replace(cut, start_s=time_s, end_s=time_s, details={**cut.details, "exact": True})
        if (time_s := exact_s.get(cut.start_s)) is not None
        else cut
        for cut in cuts
    ]
