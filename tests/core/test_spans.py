"""Span arithmetic against sets of whole seconds."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gpu_pipeline.core import spans

some_spans = st.lists(
    st.tuples(st.integers(0, 30), st.integers(1, 9)).map(lambda pair: (pair[0], sum(pair))),
    max_size=6,
)


def seconds(some):
    return {second for start, end in some for second in range(int(start), int(end))}


@given(some_spans, some_spans)
def test_span_arithmetic_matches_sets(first, second):
    merged = spans.merge(first)
    assert seconds(merged) == seconds(first)
    assert seconds(spans.subtract(first, second)) == seconds(first) - seconds(second)
    assert spans.overlap_s(merged, 5, 20) == len(seconds(first) & set(range(5, 20)))
    flags = spans.inside(first, np.arange(40))
    assert set(np.flatnonzero(flags)) == seconds(first)
    assert spans.runs(flags, np.arange(40), 40) == merged
