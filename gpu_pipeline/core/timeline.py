"""Tracks, events and segments. Times are seconds from the first picture; spans are half-open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Span = tuple[float, float]

EventKind = Literal[
    "cut", "replay", "pitch_view", "in_play", "speech", "excited_speech",
    "hit", "applause", "silence", "swing", "break", "gap",
]  # fmt: skip


@dataclass(frozen=True)
class Track:
    """A series of small numbers at rising, possibly uneven times. `values` is [N] or [N, K]."""

    times_s: NDArray[np.float64]
    values: NDArray[Any]

    def __len__(self) -> int:
        return len(self.times_s)

    def between(self, start_s: float, end_s: float) -> "Track":
        first, last = np.searchsorted(self.times_s, [start_s, end_s])
        return Track(self.times_s[first:last], self.values[first:last])


Tracks = dict[str, Track]


@dataclass(frozen=True)
class Event:
    """A labelled span. `details` holds JSON values, such as a swing's `side`."""

    kind: EventKind
    start_s: float
    end_s: float
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Segment:
    """One play. The clip is the part that is delivered; the replay is added on request."""

    start_s: float
    end_s: float
    clip_start_s: float
    clip_end_s: float
    features: Mapping[str, float | None]
    hanjalic: float = 0.0
    replay_start_s: float | None = None
    replay_end_s: float | None = None
    note: str | None = None  # why features are missing
