"""A segment as users see it: ranked and explained."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RankedPlay:
    """One row of `rank`."""

    rank: int
    id: str
    game: str
    sport: str
    start_s: float
    end_s: float
    clip_start_s: float
    clip_end_s: float
    replay_start_s: float | None
    replay_end_s: float | None
    score: float
    measure: str
    features: dict[str, float | None]
    bits: dict[str, float]
    title: str | None = None
    note: str | None = None
