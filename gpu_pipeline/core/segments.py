"""A play as it is stored, as a season's columns, and as users see it ranked."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core.games import GameRecord

if TYPE_CHECKING:
    import pyarrow as pa

SCORES = ("score_before", "score_after")
LABELS = ("outcome", "title", *SCORES)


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
    outcome: str | None = None
    title: str | None = None  # the outcome and the score after it
    score_before: Mapping[str, str] | None = None
    score_after: Mapping[str, str] | None = None
    is_unsure: bool = False  # it lies in what may be a break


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
    features: dict[str, NDArray[np.float64]]  # NaN for a game that lacks the feature
    notes: dict[int, str]  # by row: why features are missing
    titles: dict[int, str]  # by row: the play-by-play text
    labels: "pa.Table | None" = None  # the text columns of LABELS; the scores are JSON
    is_unsure: NDArray[np.bool_] | None = None  # None if every game is stored in format 1
    result_files: list[str] = field(default_factory=list)  # by game: names that its events change

    def __len__(self) -> int:
        return len(self.start_s)

    @property
    def is_format_1(self) -> bool:
        """Such an archive ranks exactly as the release that wrote it did."""
        return self.is_unsure is None

    def label(self, name: str, row: int) -> Any:
        """Read one of LABELS, or None if the play has none."""
        text = None if self.labels is None else self.labels[name][row].as_py()
        return json.loads(text) if text and name in SCORES else text

    def title(self, row: int) -> str | None:
        """The play-by-play text, or else the outcome with the score."""
        return self.titles.get(row) or self.label("title", row)

    def segment_id(self, row: int) -> str:
        """The same for the same game and start, whatever the game's name or path."""
        game_id = self.games[self.game_index[row]].game_id
        return f"{game_id[:12]}-{round(self.start_s[row] * 1000)}"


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
    outcome: str | None = None
    score_before: dict[str, str] | None = None
    score_after: dict[str, str] | None = None
    why: str | None = None  # what earned the most bits, in plain words

    @staticmethod
    def stand_in(game: str, start_s: float, end_s: float, sport: str = "") -> "RankedPlay":
        """Describe footage that is no play: it has rank 0 and no id."""
        return RankedPlay(
            rank=0, id="", game=game, sport=sport, start_s=start_s, end_s=end_s,
            clip_start_s=start_s, clip_end_s=end_s, replay_start_s=None, replay_end_s=None,
            score=0.0, measure="", features={}, bits={},
        )  # fmt: skip

    def csv_fields(self) -> dict[str, Any]:
        """The fields with each score in one cell, since the sides differ from game to game."""
        return vars(self) | scores_as_text(self)


def scores_as_text(play: Segment | RankedPlay) -> dict[str, str | None]:
    scores = {name: getattr(play, name) for name in SCORES}
    return {n: score and json.dumps(dict(score), ensure_ascii=False) for n, score in scores.items()}
