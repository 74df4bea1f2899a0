"""Shots, and look-ups in ordered, disjoint spans that stay quick in a five-hour game."""

from bisect import bisect_left, bisect_right
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core.spans import merge, overlap_s, runs
from gpu_pipeline.core.timeline import Event, Span


def touching(spans: list[Span], start_s: float, end_s: float) -> list[Span]:
    """The spans that overlap [start_s, end_s)."""
    first = bisect_right(spans, start_s, key=itemgetter(1))
    return spans[first : bisect_left(spans, end_s, key=itemgetter(0))]


def covered_s(spans: list[Span], start_s: float, end_s: float) -> float:
    return overlap_s(touching(spans, start_s, end_s), start_s, end_s)


def shot_edges(events: list[Event], duration_s: float) -> list[float]:
    """The times of the cuts, in order, between the file's two ends."""
    cuts_s = {e.start_s for e in events if e.kind == "cut" and 0 < e.start_s < duration_s}
    return [0.0, *sorted(cuts_s), duration_s]


def gradual_spans(events: list[Event]) -> list[Span]:
    """The time that wipes and dissolves take up."""
    gradual = (e.details for e in events if e.kind == "cut" and e.details.get("gradual"))
    return merge((details["from_s"], details["to_s"]) for details in gradual)


def best_spans(
    edges_s: NDArray[np.floating], gains: NDArray[np.floating], edge_costs: NDArray[np.floating]
) -> list[Span]:
    """The runs of cells whose gains [N] most exceed the costs [N + 1] of their edges (Viterbi)."""
    lead = -np.inf  # of the best path that ends inside a run, over the best that ends outside
    leads = []
    for gain, cost in zip(gains.tolist(), edge_costs[:-1].tolist(), strict=True):
        lead = min(max(lead, -cost), cost) + gain
        leads.append(lead)
    chosen = [False]
    for lead, cost in zip(leads[::-1], edge_costs[:0:-1].tolist(), strict=True):
        chosen.append(lead > (-cost if chosen[-1] else cost))
    return runs(chosen[:0:-1], edges_s[:-1], float(edges_s[-1]))
