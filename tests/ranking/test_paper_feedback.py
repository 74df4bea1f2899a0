import numpy as np
import pytest

from gpu_pipeline.ranking.paper_feedback import Round, follow_rounds

CONFIDENCES = np.array(
    [
        [0.9, 0.8, 0.7, 0.1, 0.2],
        [0.9, 0.5, 0.2, 0.3, 0.9],
        [0.6, 0.1, 0.4, 0.2, 0.9],
    ]
)


def follow(*satisfied, threshold=0.01):
    rounds = [Round(rows, shown=5) for rows in satisfied]
    return follow_rounds(CONFIDENCES, rounds, confidence=0.5, threshold=threshold)


def test_a_worked_example():
    assert follow().weights == pytest.approx([1 / 3] * 3)
    state = follow([0, 1, 2])  # P = 3, Q = 2, R = 1
    assert state.weights == pytest.approx([3 / 6, 2 / 6, 1 / 6])
    assert (state.accuracies, state.stopped) == ([0.6], False)


def test_it_stops_once_the_accuracy_settles():
    rounds = ([0, 1, 2], [0, 3, 4], [4])
    state = follow(*rounds)
    assert state.stopped
    assert state.weights == pytest.approx(follow(rounds[0]).weights)
    assert follow(*rounds, threshold=0).weights == pytest.approx([0, 0.5, 0.5])


@pytest.mark.parametrize("satisfied", [[], [3]])
def test_a_round_with_no_hits_leaves_the_weights_alone(satisfied):
    assert follow([0, 1, 2], satisfied).weights == pytest.approx([3 / 6, 2 / 6, 1 / 6])
