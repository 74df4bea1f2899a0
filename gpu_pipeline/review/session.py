"""What the page is shown of an archive, as plain values. Nothing here knows of HTTP."""

import threading
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, fields, replace
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from gpu_pipeline.archive.rankers import RankerStore
from gpu_pipeline.archive.store import Archive
from gpu_pipeline.archive.votes import Edit, Vote, timestamp
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.events import spans_of
from gpu_pipeline.core.games import GameRecord
from gpu_pipeline.core.segments import RankedPlay
from gpu_pipeline.delivery.clips import frame_at
from gpu_pipeline.delivery.options import SelectionOptions
from gpu_pipeline.delivery.resolver import SourceResolver
from gpu_pipeline.ranking.query import Query
from gpu_pipeline.ranking.season import Ranking, Season
from gpu_pipeline.review.cut import EditedCut, KeptRow, play_row
from gpu_pipeline.sports.registry import FEATURES

MAX_LISTED = 3000
LONGEST_PREVIEW_S = 1800

Json = dict[str, Any]
Choices = Mapping[str, str]  # the page's filters: a Query's fields, and only="rejected"


class ReviewSession:
    def __init__(self, archive: str | Path, user: str) -> None:
        self._archive = Archive(archive)
        self.path = self._archive.path
        self._user = user
        self._loaded: object = None
        self._loading = threading.Lock()
        self.reload()

    def reload(self) -> None:
        """Take in any games analysed, renamed or forgotten, and any models trained."""
        with self._loading:
            revision = self._archive.revision(), RankerStore(self.path).revision()
            if revision != self._loaded:
                season = Season(self.path, self._archive.segments())
                season.scorer.prepare()
                self.season, self._loaded = season, revision

    def revisions(self) -> Json:
        """Give values that change with the season, and with anyone's votes."""
        return {"season": _digest(self._loaded), "votes": str(self.season.votes.revision())}

    def overview(self) -> Json:
        table, outcomes = self.season.table, self.season.outcomes()
        return {
            "name": self.season.path.resolve().name,
            "revision": self.revisions()["season"],
            "tab": timestamp(),
            "user": self._user,
            "users": self.season.votes.users(),
            "games": [record.game for record in table.games],
            "incomplete": sum(one.status != "done" and not one.is_growing for one in table.games),
            "growing": [record.game for record in table.games if record.is_growing],
            "plays": len(table),
            "sports": [fit.sport for fit in self.season.scorer.fits],
            "outcomes": outcomes,
            "features": {name: asdict(feature) for name, feature in FEATURES.items()},
            "has": {
                "teams": any(record.teams for record in table.games),
                "dates": any(record.date for record in table.games),
                "outcomes": bool(outcomes),
            },
        }

    def user(self, choices: Choices) -> str:
        return choices.get("user", self._user)

    def query(self, choices: Choices) -> Query:
        if "game" in choices and not self.season.finder.has_game(choices["game"]):
            raise UsageError(f"No game is named {choices['game']!r}. Pick one from the list.")
        if choices.get("only") == "rejected":
            raise UsageError("Rejected plays are never delivered. Show other plays first.")
        given: Json = {field.name: choices.get(field.name) for field in fields(Query)}
        given["user"] = self.user(choices)
        return Query(**given)

    def cut(self, choices: Choices) -> EditedCut:
        season, user = self.season, self.user(choices)
        return EditedCut(season, user, season.user_votes(user), choices.get("tab"))

    def listing(self, choices: Choices, count: int) -> Json:
        """List the ranked plays and the cut list. Filters that make no sense list no plays."""
        revisions = self.revisions()
        season, count = self.season, min(max(count, 1), MAX_LISTED)
        user = self.user(choices)
        try:
            query, ranking = self._rank(season, choices)
            why_empty = None if len(ranking.rows) else season.why_nothing_matches(query)
        except UsageError as error:
            ranking = replace(season.ranking(Query(user=user)), rows=np.empty(0, np.intp))
            why_empty = str(error)
        user_votes = ranking.user_votes
        cut = EditedCut(season, user, user_votes)
        rows = enumerate(islice(ranking.best_rows(), count), start=1)
        is_paper = user_votes.settings.method == "paper"
        return {
            "revisions": revisions,
            "plays": [_described(ranking, cut, row, rank) for rank, row in rows],
            "cut": [_shown(season, kept) | {"verdict": "keep"} for kept in cut.rows],
            "total": len(ranking.rows),
            "has_more": count < min(len(ranking.rows), MAX_LISTED),
            "why_empty": why_empty,
            "kept": len(user_votes.rows_with("keep")),
            "rejected": len(user_votes.rows_with("reject")),
            "scored": len(user_votes.scores),
            "unmatched": len(user_votes.unmatched),
            "can_undo": bool(user_votes.cast),
            "method": user_votes.settings.method,
            "stopped": is_paper and season.scorer.paper_feedback(user_votes).stopped,
            "weights": [asdict(weights) for weights in season.scorer.weights(user_votes)],
        }

    def play(self, play_id: str, choices: Choices) -> Json:
        """Describe one play. Its rank is 0 if the filters leave it out."""
        season = self.season
        row, ranking, is_left_out = self._rank_around(season, play_id, choices)
        cut = EditedCut(season, self.user(choices), ranking.user_votes)
        return _described(ranking, cut, row, 0 if is_left_out else ranking.rank_of(row))

    def footage(self, game_id: str, first_frame: int, end_frame: int) -> RankedPlay:
        """Describe any frames of a game as a play, for a preview."""
        record = next((one for one in self.season.table.games if one.game_id == game_id), None)
        if not (record and record.frame_rate):
            raise UsageError("That game is no longer in the archive.")
        rate = Fraction(record.frame_rate)
        start_s, end_s = float(first_frame / rate), float(end_frame / rate)
        if not 0 < end_s - start_s <= LONGEST_PREVIEW_S or start_s >= (record.duration_s or 0):
            raise UsageError(f"A preview shows up to {LONGEST_PREVIEW_S // 60} minutes of a game.")
        return RankedPlay.stand_in(record.game, start_s, end_s)

    def exact_edges(self, play_id: str) -> Json:
        """Give the frames that a play's untrimmed clip is delivered from and until."""
        season = self.season
        table, row = season.table, play_row(season, play_id)
        record = table.games[table.game_index[row]]
        listed_s = float(table.clip_start_s[row]), float(table.clip_end_s[row])
        resolver = SourceResolver(self.path, SelectionOptions(), [record])
        resolver.info(record.game)  # without the source they would only be approximate
        (clip,) = resolver.clips([RankedPlay.stand_in(record.game, *listed_s)])
        return {"in": clip.first_frame, "out": clip.first_frame + clip.frame_count}

    def undo(self, choices: Choices) -> Json:
        """Take back the tab's last vote or edit, and say what it was and which play it was on."""
        season = self.season
        votes, edits = season.votes.undo_in_tab(self.user(choices), choices.get("tab", timestamp()))
        undone: list[Vote | Edit] = [*votes, *edits]
        if not undone:
            raise UsageError("This tab has nothing to undo.")
        (game_id, *span), game = undone[0].stretch, votes[0].game if votes else ""
        rows = season.finder.overlapping(game, *span, game_id=game_id)
        play_id = season.table.segment_id(rows[0]) if rows else None
        return {"votes": len(votes), "is_edit": bool(edits), "id": play_id}

    def timeline(self, play_id: str, choices: Choices) -> Json:
        """List every play and break of this play's game."""
        row, ranking, _ = self._rank_around(self.season, play_id, choices)
        table = ranking.explainer.table
        record = table.games[table.game_index[row]]
        rows = np.flatnonzero(table.game_index == table.game_index[row]).tolist()
        breaks = spans_of(self._archive.events(record.game), "break", "gap")
        return {
            "duration_s": max(record.duration_s or 0.0, float(table.end_s[rows[-1]])),
            "breaks": [{"start_s": start_s, "end_s": end_s} for start_s, end_s in breaks],
            "plays": [
                {
                    "id": table.segment_id(one),
                    "start_s": float(table.start_s[one]),
                    "end_s": float(table.end_s[one]),
                    "score": float(ranking.scores[one]),
                    "title": table.title(one),
                    "verdict": ranking.user_votes.verdicts.get(one),
                }
                for one in rows
            ],
        }

    def scores(self, user: str) -> list[Json]:
        """The user's scores as the rows of a SCORES.csv."""
        season = self.season
        table = season.table
        return [
            {
                "game": table.games[table.game_index[row]].game,
                "start_s": round(float(table.start_s[row]), 4),
                "end_s": round(float(table.end_s[row]), 4),
                "score": score,
                "viewer": user,
            }
            for row, score in sorted(season.user_votes(user).scores.items())
        ]

    def _rank(self, season: Season, choices: Choices) -> tuple[Query, Ranking]:
        if choices.get("only") != "rejected":
            query = self.query(choices)
            return query, season.ranking(query)
        # No Query yields a rejected play, so none can reach a reel. Here they can be taken back.
        query = self.query(_without(choices, "only"))
        ranking = season.ranking(query)
        rows = np.intersect1d(season.filtered_rows(query), ranking.user_votes.rows_with("reject"))
        return query, replace(ranking, rows=rows.astype(np.intp))

    def _rank_around(
        self, season: Season, play_id: str, choices: Choices
    ) -> tuple[int, Ranking, bool]:
        """Find a play's row, a ranking that scores it, and whether the filters had to be lifted."""
        row = play_row(season, play_id)
        with suppress(UsageError):
            query, ranking = self._rank(season, choices)
            if not query.games or query.wants(season.table.games[season.table.game_index[row]]):
                return row, ranking, False
        lifted = {name: choices[name] for name in ("user", "measure") if name in choices}
        return row, self._rank(season, lifted)[1], True


def _described(ranking: Ranking, cut: EditedCut, row: int, rank: int) -> Json:
    votes = ranking.user_votes
    own = {"verdict": votes.verdicts.get(row), "stars": votes.scores.get(row)}
    return vars(ranking.play(row, rank)) | own | _shown(cut.season, cut.row_of_play(row))


def _shown(season: Season, kept: KeptRow) -> Json:
    """Describe a play as the editor has left it, with what the page needs to show its footage."""
    record = kept.record
    frames = [frame_at(time_s, kept.rate) for time_s in (*kept.untrimmed_s, record.duration_s or 0)]
    return {
        "id": None if kept.row is None else season.table.segment_id(kept.row),
        "key": kept.key if kept.is_kept else None,
        "game": record.game,
        "title": kept.title,
        "is_trimmed": kept.is_trimmed,
        "is_edited": kept.is_edited,
        "thumbnail": f"thumbnails/{record.game_id}/{frames[0]}-{frames[1]}?v={_version(record)}",
        "clip": {
            "game_id": record.game_id,
            "version": _version(record),
            "rate": float(kept.rate),
            "frames": frames[2],
            "in": kept.in_frame,
            "out": kept.out_frame,
        },
    }


def _version(record: GameRecord) -> str:
    """Digest whatever changes a preview, so that the browser's cache never shows an old one."""
    content = None if record.is_growing else record.fingerprint
    return _digest((content, record.source, record.audio_tracks, record.programme))


def _digest(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"


def _without(choices: Choices, name: str) -> Choices:
    return {key: value for key, value in choices.items() if key != name}
