"""Tennis, as the pipeline sees it."""

import torch

from gpu_pipeline.media.batches import FrameBatch
from gpu_pipeline.sports.generic import Generic
from gpu_pipeline.sports.tennis.court import MIN_SUPPORT, CourtFitter


class Tennis(Generic):
    name = "tennis"

    def recognise(self, samples: FrameBatch) -> float:
        if not len(samples):
            return 0.0
        fitter = CourtFitter(samples.luma.device)
        support = torch.cat([fitter.find(luma)[0].support for luma in samples.luma.split(4)])
        return float((support >= MIN_SUPPORT).float().mean())
