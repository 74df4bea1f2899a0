"""An editor's cut list: the plays that they kept, with their trims, titles and order."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from gpu_pipeline.archive.votes import Edit, Field, Stretch, Vote
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.games import GameRecord
from gpu_pipeline.core.segments import RankedPlay
from gpu_pipeline.core.spans import Span
from gpu_pipeline.delivery.clips import frame_at, one_line
from gpu_pipeline.delivery.cut_list import CutRow
from gpu_pipeline.ranking.feedback import vote_on
from gpu_pipeline.ranking.query import Query
from gpu_pipeline.ranking.season import Season
from gpu_pipeline.ranking.user_votes import UserVotes

LONGEST_TITLE = 300


def play_row(season: Season, play_id: str) -> int:
    try:
        return season.finder.row_with_id(play_id)
    except UsageError:
        raise UsageError("That play is no longer in the archive.") from None


@dataclass(frozen=True, kw_only=True)
class KeptRow:
    """A row of the cut list, or the row that a play would make."""

    stretch: Stretch  # as it was when it was kept
    record: GameRecord
    row: int | None  # of the segment table; None if a new analysis finds no play there
    untrimmed_s: Span
    own_title: str | None
    edits: dict[Field, Any]
    is_kept: bool

    @property
    def key(self) -> str:
        return " ".join(map(str, self.stretch))

    @property
    def rate(self) -> Fraction:
        assert self.record.frame_rate, "only games with pictures have plays"
        return Fraction(self.record.frame_rate)

    @property
    def in_frame(self) -> int:
        return frame_at(self.edits.get("in_s", self.untrimmed_s[0]), self.rate)

    @property
    def out_frame(self) -> int:
        """The first frame that is left out."""
        return frame_at(self.edits.get("out_s", self.untrimmed_s[1]), self.rate)

    @property
    def title(self) -> str | None:
        return self.edits.get("title", self.own_title) or None

    @property
    def is_trimmed(self) -> bool:
        return "in_s" in self.edits

    @property
    def is_edited(self) -> bool:
        return self.is_trimmed or "title" in self.edits


class EditedCut:
    """Rows stand as the editor put them; those never moved follow, in the order of play.

    Each change is stored as one round, so that one undo takes it back.
    """

    def __init__(self, season: Season, user: str, votes: UserVotes, tab: str | None = None) -> None:
        self.season, self._user, self._tab = season, user, tab
        self._edits: dict[Stretch, dict[Field, Any]] = defaultdict(dict)
        for edit in season.votes.edits(user):
            if edit.value is not None:
                self._edits[edit.stretch][edit.field] = edit.value
        self._records = {record.game_id: record for record in season.table.games}
        kept = filter(None, (self._row(*keep, is_kept=True) for keep in votes.keeps.items()))
        self.rows: list[KeptRow] = []
        self._by_play: dict[int, KeptRow] = {}
        # A new analysis may join two kept plays. They stay two rows only if both were edited.
        for one in sorted(kept, key=lambda one: not one.is_edited):
            is_first = one.row is None or self._by_play.setdefault(one.row, one) is one
            if is_first or one.is_edited:
                self.rows.append(one)
        self.rows.sort(key=_place)

    def row_of_play(self, row: int) -> KeptRow:
        stretch = vote_on(self.season, row, "keep").stretch
        found = self._by_play.get(row) or self._row(stretch, row, is_kept=False)
        assert found
        return found

    def find(self, key: str | None, play_id: str | None) -> KeptRow:
        if found := next((one for one in self.rows if one.key == key), None):
            return found
        return self.row_of_play(play_row(self.season, play_id or ""))

    def delivered(self) -> list[CutRow | RankedPlay]:
        """Give the rows for `cut=`. An untrimmed one is a play, whose edges are made exact."""
        ranking = self.season.ranking(Query())

        def delivered(one: KeptRow) -> CutRow | RankedPlay:
            if one.row is not None and not one.is_trimmed:
                return replace(ranking.play(one.row, ranking.rank_of(one.row)), title=one.title)
            in_s, out_s = float(one.in_frame / one.rate), float(one.out_frame / one.rate)
            return CutRow(one.record.game, in_s, out_s, one.title or "")

        return [delivered(one) for one in self.rows]

    def trim(self, one: KeptRow, in_frame: int, out_frame: int) -> None:
        if in_frame >= out_frame:
            raise UsageError("The in point must come before the out point.")
        if in_frame < 0 or out_frame > frame_at(one.record.duration_s or 0, one.rate):
            raise UsageError("The game has no more frames there.")
        times_s = float(in_frame / one.rate), float(out_frame / one.rate)
        self._edit(one, {"in_s": times_s[0], "out_s": times_s[1]})

    def retitle(self, one: KeptRow, title: str) -> None:
        if len(title) > LONGEST_TITLE:
            raise UsageError(f"A title has at most {LONGEST_TITLE} characters.")
        self._edit(one, {"title": one_line(title).strip()})

    def reset(self, one: KeptRow) -> None:
        self._edit(one, {"in_s": None, "out_s": None, "title": None})

    def move(self, one: KeptRow, position: int) -> None:
        if not one.is_kept:
            raise UsageError("Only a kept play has a place in the cut list.")
        order = [other for other in self.rows if other is not one]
        order.insert(min(max(position, 0), len(order)), one)
        edits = [Edit(*each.stretch, "position", at) for at, each in enumerate(order)]
        edits.sort(key=lambda edit: edit.stretch != one.stretch)  # undo shows the first one's play
        self.season.votes.add_round(self._user, [], edits, self._tab)

    def remove(self, one: KeptRow) -> None:
        game_id, start_s, end_s = one.stretch
        cleared = Vote(game_id, one.record.game, start_s, end_s, "clear")
        self.season.votes.add_round(self._user, [cleared], tab=self._tab)

    def _edit(self, one: KeptRow, values: dict[Field, Any]) -> None:
        """Store the values, and keep the play if it is not kept yet."""
        votes = [] if one.is_kept or one.row is None else [vote_on(self.season, one.row, "keep")]
        edits = [Edit(*one.stretch, field, value) for field, value in values.items()]
        self.season.votes.add_round(self._user, votes, edits, self._tab)

    def _row(self, stretch: Stretch, row: int | None, *, is_kept: bool) -> KeptRow | None:
        """Make a keep's row, unless its footage has left the archive."""
        table, (game_id, *span_s) = self.season.table, stretch
        if row is None:
            record = self._records.get(game_id)
            if not record or record.status == "failed" or span_s[1] > (record.duration_s or 0):
                return None
        else:
            record = table.games[table.game_index[row]]
            span_s = [float(table.clip_start_s[row]), float(table.clip_end_s[row])]
        return KeptRow(
            stretch=stretch,
            record=record,
            row=row,
            untrimmed_s=(span_s[0], span_s[1]),
            own_title=None if row is None else table.title(row),
            edits=self._edits.get(stretch, {}),
            is_kept=is_kept,
        )


def _place(one: KeptRow) -> tuple[float, str, str, float]:
    record = one.record
    return one.edits.get("position", math.inf), record.date or "", record.game, one.stretch[1]
