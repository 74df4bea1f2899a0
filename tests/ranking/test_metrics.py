import numpy as np
import pytest
from scipy import stats

from gpu_pipeline.ranking import metrics


def test_the_papers_own_example_of_positive_rates():
    truth = np.arange(100.0)
    measure = truth.copy()
    measure[80:86] = -1  # 14 of the top 20 are found
    assert metrics.positive_rates(measure, truth, 20) == pytest.approx((0.70, 0.075))


def test_a_constant_measure_does_no_better_than_chance_on_sorted_scores():
    truth = np.arange(100.0)[::-1]
    assert metrics.positive_rates(np.zeros(100), truth, 20) == pytest.approx((0.2, 0.2))
    assert metrics.correlation(np.zeros(100), truth) is None


def test_accuracy_and_dif_look_only_at_the_top():
    estimates, truth = np.array([0.9, 0.8, 0.1, 0.0]), np.array([0.6, 0.4, 1.0, 0.0])
    assert metrics.ranking_accuracy(estimates, truth, 2, confidence=0.5) == 0.5
    assert metrics.difference(estimates, truth, 2) == pytest.approx(((0.09 + 0.16) / 2) ** 0.5)


def test_correlations_match_scipy():
    first, second = np.random.default_rng(0).integers(0, 9, (2, 50)).astype(float)
    assert metrics.correlation(first, second) == pytest.approx(stats.pearsonr(first, second)[0])
    spearman = stats.spearmanr(first, second)[0]
    assert metrics.rank_correlation(first, second) == pytest.approx(spearman)


def test_a_viewer_with_a_wide_scale_counts_no_more_than_another():
    viewers = ["wide"] * 3 + ["narrow"] * 3 + ["flat"] * 3
    scores = [0, 30, 15, 0.1, 0.2, 0.3, 7, 7, 7]
    rows, truth = metrics.subjective_scores(viewers, [4, 5, 9] * 3, scores)
    assert rows.tolist() == [4, 5, 9]
    assert truth == pytest.approx([0, 1, 1])
