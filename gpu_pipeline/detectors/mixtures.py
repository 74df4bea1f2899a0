"""Gaussian mixtures in plain numpy."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def log_densities(points: Floats, weights: Floats, means: Floats, variances: Floats) -> Floats:
    """The weighted log density [N, M] of M diagonal components [M, D] at points [N, D]."""
    terms = (points[:, None] - means) ** 2 / variances + np.log(2 * np.pi * variances)
    return np.log(weights) - terms.sum(2) / 2


def upper_of_two(values: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Fit two Gaussians to the values by EM, and say which values belong to the higher one."""
    if len(values) == 0 or values.min() == values.max():
        return np.zeros(len(values), bool)
    # Fitting to a histogram costs the same for a game of any length.
    counts, edges = np.histogram(values.astype(np.float64), 256)
    centres, least_variance = (edges[:-1] + edges[1:])[:, None] / 2, (edges[1] - edges[0]) ** 2
    shares = np.eye(2)[(centres[:, 0] > np.average(centres[:, 0], weights=counts)).astype(int)]
    for _ in range(100):
        masses = shares * counts[:, None] + 1e-12
        totals = masses.sum(0)
        means = (masses * centres).sum(0) / totals
        variances = (masses * (centres - means) ** 2).sum(0) / totals + least_variance
        logs = log_densities(centres, totals, means[:, None], variances[:, None])
        shares = np.exp(logs - np.logaddexp.reduce(logs, 1, keepdims=True))
    upper = (shares[:, means.argmax()] > 0.5) & (centres[:, 0] > means.min())
    return values >= edges[:-1][upper].min(initial=np.inf)
