"""A season's segments as columns, so that 700,000 of them rank in a moment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core.games import GameRecord


@dataclass(frozen=True, kw_only=True)
class SegmentTable:
    """One entry a segment, sorted by game name and then by time. NaN means missing."""

    games: list[GameRecord]  # sorted by name
    game_index: NDArray[np.int32]
    start_s: NDArray[np.float64]
    end_s: NDArray[np.float64]
    clip_start_s: NDArray[np.float64]
    clip_end_s: NDArray[np.float64]
    replay_start_s: NDArray[np.float64]
    replay_end_s: NDArray[np.float64]
    hanjalic: NDArray[np.float64]
    features: dict[str, NDArray[np.float64]]  # a column for every name in FEATURES
    notes: dict[int, str]  # by row: why features are missing
    titles: dict[int, str]  # by row: the play-by-play text

    def __len__(self) -> int:
        return len(self.start_s)

    def segment_id(self, row: int) -> str:
        """The same for the same source and settings, wherever the file lies."""
        fingerprint = self.games[self.game_index[row]].fingerprint
        return f"{fingerprint[:12]}-{round(self.start_s[row] * 1000)}"
