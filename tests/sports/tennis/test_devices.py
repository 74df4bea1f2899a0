"""Pretend devices hold no data, so any wait for a result, or any tensor left behind, fails."""

import numpy as np
import pytest
import torch

from gpu_pipeline.decoding.batches import FrameBatch
from gpu_pipeline.kernels.video import foreground
from gpu_pipeline.kernels.video.flow import dense_flow
from gpu_pipeline.kernels.video.flow_histograms import mirrored, slice_histograms
from gpu_pipeline.kernels.video.homography import block_means, crop
from gpu_pipeline.sports.tennis.court import CourtFitter
from gpu_pipeline.sports.tennis.court_hints import CourtHintExtractor
from tests.pretend_gpu import pretend_gpu


@pytest.mark.parametrize("pretend", ["meta", "cuda"])
def test_the_kernels_neither_wait_for_the_device_nor_leave_it(pretend):
    with pretend_gpu():
        luma = torch.zeros(2, 360, 640, dtype=torch.uint8, device=pretend)
        chroma = torch.zeros(2, 2, 180, 320, dtype=torch.uint8, device=pretend)
        CourtHintExtractor().add(FrameBatch(np.arange(2.0), np.zeros(2, bool), luma, chroma))
        fits, lined = CourtFitter(pretend).find(luma)

        pictures, sizes = torch.zeros(4, 3, 8, 8, device=pretend), torch.ones(8, device=pretend)
        scene = foreground.background(pictures, foreground.unchanged(pictures, slice(3)).float())
        scores = foreground.upright_scores(foreground.foreground(pictures, scene), sizes, sizes)
        places = foreground.peaks(scores, count=2, apart_px=(2, 2))

        crops = crop(block_means(luma, 2), torch.zeros(2, 4, device=pretend), (64, 56))
        motion = mirrored(slice_histograms(crops, crops, dense_flow(crops, crops), fits.support))
    assert {part.device.type for part in (fits.homographies, lined, places, motion)} == {pretend}
