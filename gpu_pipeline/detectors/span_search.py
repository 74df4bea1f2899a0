"""Shots, and look-ups in ordered, disjoint spans that stay quick in a five-hour game."""

from bisect import bisect_left, bisect_right
from operator import itemgetter

from gpu_pipeline.core.spans import merge, overlap_s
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
