"""Cut lists: an editor's own rows, which are delivered exactly as they stand."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np

from gpu_pipeline.core.csv import read_rows
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.events import Event, spans_of
from gpu_pipeline.core.games import GameRecord
from gpu_pipeline.core.segments import RankedPlay
from gpu_pipeline.core.timecode import format_hms
from gpu_pipeline.delivery.clips import Clip, frame_at
from gpu_pipeline.delivery.resolver import SourceResolver
from gpu_pipeline.ranking.excitability import sport_of
from gpu_pipeline.ranking.matching import MIN_OVERLAP
from gpu_pipeline.ranking.query import Query
from gpu_pipeline.ranking.season import Season

OBSTACLES = {"break": "a break", "unsure_break": "what may be a break", "gap": "a gap"}


@dataclass(frozen=True)
class CutRow:
    """The pictures of a game whose times lie in [in_s, out_s)."""

    game: str
    in_s: float
    out_s: float
    title: str | None = None  # None keeps that of the play that the row shows; "" gives none


Cut = str | Path | Iterable[CutRow | RankedPlay]  # a CSV file, or the rows


def clips_of_cut(cut: Cut, season: Season, resolver: SourceResolver) -> list[Clip]:
    """Make one clip of each row, and tell `resolver` of those that run over a break or a gap.

    A play's edges are made exact, as in any delivery, unless they have been trimmed.
    """
    plays = _PlayFinder(season)

    @cache
    def obstacles_in(game_id: str) -> list[Event]:
        return resolver.archive.events_of(game_id, list(OBSTACLES))

    clips: list[Clip] = []
    listed: dict[int, tuple[bool, bool]] = {}  # by clip: whether each edge is as `rank` lists it
    for place, row, play in _rows(cut):
        try:
            record = season.table.games[season.finder.game_named(row.game)]
            clip = _clip_of(row, record, play, plays)
            notes = list(_obstacle_notes(clip, obstacles_in(record.game_id)))
        except UsageError as error:
            raise UsageError(f"{place}: {error}") from None
        resolver.notes += [f"{place}: {note}" for note in notes]
        if play and any(edges := plays.listed_edges(clip)):
            listed[len(clips)] = edges
        clips.append(clip)
    if not clips:
        raise UsageError("The cut list has no rows.")
    exact_plays = resolver.with_exact_edges([clips[at].play for at in listed])
    for (at, (moves_start, moves_end)), exact in zip(listed.items(), exact_plays, strict=True):
        start_s = exact.clip_start_s if moves_start else clips[at].start_s
        end_s = exact.clip_end_s if moves_end else clips[at].end_s
        if (moved := replace(clips[at], start_s=start_s, end_s=end_s)).frame_count > 0:
            clips[at] = moved
    return clips


def _rows(cut: Cut) -> Iterator[tuple[str, CutRow, RankedPlay | None]]:
    """Yield where each row stands, for messages; the row; and its play, if it was given as one."""
    if isinstance(cut, str | Path):
        for line in read_rows(cut, ("game", "in_s", "out_s"), ("title",)):
            if not line.text("game"):
                raise line.error("game", "every row needs a game that `highlights status` lists")
            times_s = line.seconds("in_s"), line.seconds("out_s")
            row = CutRow(line.text("game"), *times_s, line.cells.get("title"))
            yield f"{cut}, line {line.line}", row, None
        return
    for number, one in enumerate(cut, start=1):
        place = f"Row {number} of the cut list"
        if isinstance(one, RankedPlay):
            yield place, CutRow(one.game, one.clip_start_s, one.clip_end_s), one
        elif isinstance(one, CutRow):
            yield place, one, None
        else:
            raise UsageError(f"{place} is neither a CutRow nor a play from `rank`: {one!r:.80}")


def _clip_of(
    row: CutRow, record: GameRecord, play: RankedPlay | None, plays: "_PlayFinder"
) -> Clip:
    if not (record.frame_rate and record.duration_s):
        raise UsageError(f"{record.game} has no pictures to deliver: {record.reason}")
    rate, duration_s = Fraction(record.frame_rate), record.duration_s
    in_s, out_s = float(row.in_s), float(row.out_s)
    if not (math.isfinite(in_s) and math.isfinite(out_s) and in_s < out_s):
        raise UsageError(f"out_s ({out_s:g}) must come after in_s ({in_s:g}).")
    # An out point that was rounded up may pass the end by part of a frame.
    if in_s < 0 or in_s >= duration_s or out_s > duration_s + 1 / rate:
        raise UsageError(
            f"{in_s:.3f} to {out_s:.3f} s is not within {record.game}, which runs from 0 to "
            f"{duration_s:.3f} s ({format_hms(duration_s)}). Times count from the game's start, "
            "not by its timecode."
        )
    out_s = min(out_s, duration_s)
    if frame_at(in_s, rate) == frame_at(out_s, rate):
        raise UsageError(f"no frame of {record.game} starts between {in_s:g} and {out_s:g} s.")
    play, is_replay = (play, False) if play else plays.shown_by(record, in_s, out_s)
    title = play.title if row.title is None else row.title or None
    play = replace(play, game=record.game, clip_start_s=in_s, clip_end_s=out_s, title=title)
    return Clip(play=play, rate=rate, start_s=in_s, end_s=out_s, is_replay=is_replay)


def _obstacle_notes(clip: Clip, obstacles: list[Event]) -> Iterator[str]:
    """Describe the breaks and gaps in a clip. One that has no pictures at all is refused."""
    game = clip.play.game
    lost = spans_of((one for one in obstacles if one.details.get("lost") != "sound"), "gap")
    for start_s, end_s in lost:
        if start_s <= clip.start_s and clip.end_s <= end_s:
            raise UsageError(
                f"{game} has lost its pictures from {start_s:.1f} to {end_s:.1f} s, "
                "which is the whole row."
            )
    for event in obstacles:
        if min(event.end_s, clip.end_s) - max(event.start_s, clip.start_s) > 1 / clip.rate:
            part = " in the sound" if event.details.get("lost") == "sound" else ""
            yield (
                f"the row runs over {OBSTACLES[event.kind]}{part} of {game}, from "
                f"{event.start_s:.1f} to {event.end_s:.1f} s, and is delivered as it stands."
            )


class _PlayFinder:
    """Finds the play that a row shows, which gives it an outcome and a score."""

    def __init__(self, season: Season) -> None:
        self._season = season
        self._ranking = season.ranking(Query())
        self._ranks = np.argsort(np.fromiter(self._ranking.best_rows(), np.intp)) + 1

    def listed_edges(self, clip: Clip) -> tuple[bool, bool]:
        """Whether the clip starts, and whether it ends, where a listed one does."""
        table, finder = self._season.table, self._season.finder
        rows = finder.rows_of(finder.game_named(clip.play.game))
        return clip.start_s in table.clip_start_s[rows], clip.end_s in table.clip_end_s[rows]

    def shown_by(self, record: GameRecord, in_s: float, out_s: float) -> tuple[RankedPlay, bool]:
        """Give the play whose clip, or else replay, the span shows most of, and which it is.

        A span in no play gets a stand-in.
        """
        table, finder = self._season.table, self._season.finder
        rows = finder.rows_of(finder.game_named(record.game))
        starts_s = np.concatenate([table.clip_start_s[rows], table.replay_start_s[rows]])
        ends_s = np.concatenate([table.clip_end_s[rows], table.replay_end_s[rows]])
        shared_s = np.minimum(ends_s, out_s) - np.maximum(starts_s, in_s)
        near = np.flatnonzero(shared_s >= MIN_OVERLAP * np.minimum(ends_s - starts_s, out_s - in_s))
        if not len(near):
            return RankedPlay.stand_in(record.game, in_s, out_s, sport_of(record)), False
        # A row that holds both a play and its replay is the play.
        best = min(near, key=lambda at: (at >= len(rows), -shared_s[at]))
        row = int(rows[best % len(rows)])
        return self._ranking.play(row, int(self._ranks[row])), bool(best >= len(rows))
