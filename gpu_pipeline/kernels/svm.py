"""Evaluating a fitted support vector machine from its arrays."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

Weights = Mapping[str, Tensor]


def upload(arrays: Mapping[str, NDArray[Any]], device: torch.device | str) -> dict[str, Tensor]:
    """A model's arrays as float32 tensors. Call it once, not for each batch."""
    return {
        name: torch.from_numpy(array).float().to(device, non_blocking=True)
        for name, array in arrays.items()
    }


def svm_scores(features: Tensor, svm: Weights) -> Tensor:
    """Signed margins [N] of features [N, D] under a two-class RBF machine from `fit_svm`."""
    points = (features.float() - svm["mean"]) / svm["scale"]
    vectors = svm["vectors"]
    lengths = points.square().sum(1, keepdim=True) + vectors.square().sum(1)
    distances = torch.addmm(lengths, points, vectors.T, alpha=-2)
    # Below this the exponential is denormal, which is many times slower on a CPU.
    similarity = distances.mul_(-svm["gamma"]).clamp_(-40, 0).exp_()
    return similarity @ svm["coefficients"] + svm["intercept"]
