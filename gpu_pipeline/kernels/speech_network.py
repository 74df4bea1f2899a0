"""A small network of dilated convolutions that tells speech from everything else."""

import torch
import torch.nn.functional as F
from torch import Tensor

from gpu_pipeline.kernels.spectra import moving_maximum, moving_mean
from gpu_pipeline.kernels.svm import Weights

DILATIONS = (1, 2, 4, 8, 1)
LEVEL_REACH = 40
# How many frames to either side can change a frame's log-odds.
REACH = LEVEL_REACH + 2 + sum(DILATIONS)


def speech_cues(mel_db: Tensor, deviation_db: Tensor, f0_hz: Tensor, harmonicity: Tensor) -> Tensor:
    """The network's input [N, 2 * bands + 4], which does not depend on the level of the mix.

    Each band [N, bands] is given twice: against the loudest sound nearby, and against its own
    background. The other arguments are [N].
    """
    loudest_db = moving_maximum(mel_db.amax(1, keepdim=True), LEVEL_REACH)
    heard_db = torch.maximum(mel_db, loudest_db - 70)
    background_db = -moving_maximum(-moving_mean(mel_db, 1), LEVEL_REACH)
    above_db = heard_db - torch.maximum(background_db, loudest_db - 70)
    octaves = (f0_hz / 180).log2()
    glide = octaves.diff(prepend=octaves[:1]).abs().clamp(max=0.25)
    voice = torch.stack([deviation_db.clamp(max=20) / 5, octaves, glide * 8, harmonicity * 6], 1)
    return torch.cat([(heard_db - loudest_db) / 15 + 2, above_db / 15 - 1, voice - 1], 1)


def speech_log_odds(cues: Tensor, network: Weights) -> Tensor:
    """The log-odds of speech [M, N] for M runs of cues [M, N, K]."""
    hidden = F.linear(cues, network["input_weight"], network["input_bias"]).relu()
    for weight, bias, step in zip(network["weights"], network["biases"], DILATIONS, strict=True):
        padded = F.pad(hidden, (0, 0, step, step))
        neighbours = torch.cat([padded[:, : -2 * step], hidden, padded[:, 2 * step :]], 2)
        hidden = hidden + F.linear(neighbours, weight, bias).relu()
    return hidden @ network["output_weight"] + network["output_bias"]
