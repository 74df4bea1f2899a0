"""From ranked plays to the clips and source files of one delivery."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gpu_pipeline.archive.store import Archive
from gpu_pipeline.core.errors import MediaError, UsageError
from gpu_pipeline.core.events import spans_of
from gpu_pipeline.core.games import LESSER_SOURCE, GameRecord
from gpu_pipeline.core.segments import RankedPlay
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.system import usable_cores
from gpu_pipeline.core.timecode import Timecode
from gpu_pipeline.delivery.clips import Clip, clips_of, frame_at, source_timecode, without_repeats
from gpu_pipeline.delivery.edges import (
    InexactCuts,
    inexact_cuts,
    no_earlier,
    with_exact_edges,
    with_safe_edges,
)
from gpu_pipeline.delivery.labels import own_label
from gpu_pipeline.delivery.options import SelectionOptions
from gpu_pipeline.delivery.outputs import prepare_outputs
from gpu_pipeline.delivery.render.reels import Source
from gpu_pipeline.delivery.selection import (
    FULL_SHARE,
    HEADROOM_S,
    NothingFitsError,
    in_order,
    select,
)
from gpu_pipeline.media.joined.places import Place, places
from gpu_pipeline.media.packets import MAX_THREADS
from gpu_pipeline.media.probe import MediaInfo, probe_analysed
from gpu_pipeline.media.signature import find_recording
from gpu_pipeline.media.sources import has_fingerprint
from gpu_pipeline.ranking.query import Query
from gpu_pipeline.ranking.season import Season


@dataclass(frozen=True)
class Delivery:
    """What was written."""

    files: list[Path]
    plays: list[RankedPlay]
    duration_s: float
    notes: list[str]  # wherever the result differs from what was asked


class SourceResolver:
    """Chooses a delivery's plays, finds their clips and sources, and collects its notes.

    Games that are not among `records` are looked up when they are needed.
    """

    def __init__(
        self, archive: str | Path, selection: SelectionOptions, records: Iterable[GameRecord] = ()
    ) -> None:
        self.archive = Archive(archive)
        self.notes: list[str] = []
        self._selection = selection
        self._records = {record.game: record for record in records}
        self._infos: dict[str, MediaInfo] = {}
        self._places: dict[str, list[Place]] = {}
        self._barred: dict[str, list[Span]] = {}
        self._inexact_cuts: dict[str, InexactCuts] = {}

    def record(self, game: str) -> GameRecord:
        if game not in self._records:
            self._records[game] = self.archive.game(game)
        return self._records[game]

    def choose(
        self, plays: Iterable[RankedPlay], *, name: str = "The selection"
    ) -> list[RankedPlay]:
        """Take from `plays`, which come best first, those to deliver, in their order."""
        selection = self._selection
        chosen = select(plays, self._seconds, selection)
        clips = without_repeats([clip for play in chosen for clip in self._clips_of(play)])
        total_s = sum(clip.duration_s for clip in clips)
        if chosen and selection.length_s and total_s < FULL_SHARE * selection.length_s:
            self.notes.append(
                f"{name} lasts {total_s:.1f} s: the whole plays on offer cannot fill "
                f"{selection.length_s:g} s."
            )
        return in_order(chosen, selection.order, lambda game: self.record(game).date)

    def choose_in_each_game(self, season: Season, query: Query) -> list[RankedPlay]:
        """Choose plays from every game in turn, each ranked against itself alone."""
        chosen = []
        for index in np.unique(season.table.game_index[season.ranking(query).rows]):
            game = season.table.games[index].game
            try:
                chosen += self.choose(season.ranking(replace(query, game=game)).best(0), name=game)
            except NothingFitsError as error:
                self.notes.append(f"{game} has no reel. {error}")
        return chosen

    def clips(self, plays: Iterable[RankedPlay], *, apart: bool = False) -> list[Clip]:
        """Clips that play in turn share no footage; those delivered `apart` keep whole handles."""
        plays = list(plays)
        exact = self.with_exact_edges(plays)
        length_s = self._selection.length_s
        if length_s and sum(map(self._seconds, exact)) > length_s - HEADROOM_S:
            exact = [no_earlier(*pair) for pair in zip(exact, plays, strict=True)]
        clips = [
            replace(clip, play=play)
            for play, moved in zip(plays, exact, strict=True)
            for clip in self._clips_of(moved)
        ]
        if not clips:
            nothing = "There are no plays to deliver; `highlights rank` lists those on offer."
            raise UsageError(self.notes[0] if self.notes else nothing)
        return clips if apart else without_repeats(clips)

    def info(self, game: str) -> MediaInfo:
        if game not in self._infos:
            record = self.record(game)
            self._infos[game] = probe_analysed(record, locate(self.archive, record))
        return self._infos[game]

    def source(self, game: str, *, with_cuts: bool = False) -> Source:
        keyframes = self.archive.tracks(game, ["keyframes"]).get("keyframes")
        events = self.archive.events(game) if with_cuts else []
        cuts_s = [event.start_s for event in events if event.kind == "cut"]
        return Source(self.info(game), keyframes, cuts_s)

    def places(self, game: str) -> list[Place]:
        """List the files that hold a game's pictures."""
        if game not in self._places:
            self._places[game] = places(self.info(game), self.source(game).keyframes)
        return self._places[game]

    def label(self, clip: Clip) -> Timecode:
        """The label that a clip's first frame has in the file that holds it, at the clip's rate."""
        found = self.places(clip.play.game)
        place = [one for one in found if frame_at(one.start_s, clip.rate) <= clip.first_frame][-1]
        rate = place.info.rate if found[1:] else clip.rate
        start_s, end_s = max(0.0, clip.start_s - place.start_s), clip.end_s - place.start_s
        start = source_timecode(clip.play.game, place.info.start_timecode, rate)
        own = replace(clip, rate=rate, start_s=start_s, end_s=end_s)
        label = self.label_in(place.path, own, start)
        if rate == clip.rate:
            return label
        return Timecode(round(label.frame * clip.rate / rate), clip.rate)

    def label_in(self, path: str, clip: Clip, start: Timecode) -> Timecode:
        """The label of a clip on the clock of one of its game's files, given that file's first."""
        place = next(one for one in self.places(clip.play.game) if one.path == path)
        label, note = own_label(clip, start, place.info, place.keyframes)
        self.notes += filter(None, [note])
        return label

    def prepare(self, outputs: Sequence[Path]) -> None:
        # Only a file that exists can be lost, and listing a season takes a moment.
        is_replacing = any(output.exists() for output in outputs)
        records = self.archive.games() if is_replacing else self._records.values()
        prepare_outputs(outputs, self.archive.path, records)

    def delivered(
        self, files: Iterable[Path], clips: Iterable[Clip], duration_s: float
    ) -> Delivery:
        plays = {id(clip.play): clip.play for clip in clips}.values()  # a replay is the same play
        return Delivery(list(files), list(plays), duration_s, list(dict.fromkeys(self.notes)))

    def with_exact_edges(self, plays: Sequence[RankedPlay]) -> list[RankedPlay]:
        """Move the clips' edges onto their cuts, which in a skimmed game takes some decoding."""
        sources: dict[str, Source] = {}
        away = []
        for game in dict.fromkeys(play.game for play in plays):
            if self._inexact_cuts_in(game):
                try:
                    sources[game] = self.source(game)
                except MediaError:
                    away.append(game)
        if away:
            self.notes.append(
                f"The edges of the clips from {len(away)} of the games, such as {away[0]}, are "
                "approximate: exact ones are found in the source, which cannot be read."
            )

        def exact(play: RankedPlay) -> RankedPlay:
            cuts, replays = self._inexact_cuts[play.game], self._selection.replays
            if (source := sources.get(play.game)) is None:
                return with_safe_edges(play, cuts)
            return with_exact_edges(play, cuts, source.info, source.keyframes, replays=replays)

        with ThreadPoolExecutor(min(usable_cores(), MAX_THREADS)) as pool:
            return list(pool.map(exact, plays))

    def _inexact_cuts_in(self, game: str) -> InexactCuts:
        if game not in self._inexact_cuts:
            self._inexact_cuts[game] = inexact_cuts(self.archive.events(game))
        return self._inexact_cuts[game]

    def _clips_of(self, play: RankedPlay) -> list[Clip]:
        selection = self._selection
        return clips_of(
            play,
            self.record(play.game),
            replays=selection.replays,
            handles_s=selection.handles_s,
            barred=self._barred_in(play.game) if selection.handles_s else (),
        )

    def _barred_in(self, game: str) -> list[Span]:
        """Breaks and lost pictures, which no handle enters."""
        if game not in self._barred:
            events = (e for e in self.archive.events(game) if e.details.get("lost") != "sound")
            cuts = self._inexact_cuts_in(game)
            self._barred[game] = [
                (cuts.get(start_s, start_s), end_s)
                for start_s, end_s in spans_of(events, "break", "unsure_break", "gap")
            ]
        return self._barred[game]

    def _seconds(self, play: RankedPlay) -> float:
        return sum(clip.duration_s for clip in self._clips_of(play))


def locate(archive: Archive | str | Path, record: GameRecord) -> str:
    """Return a game's source, after checking that it is the recording that was analysed."""
    path = archive.path if isinstance(archive, Archive) else archive
    try:
        is_same = has_fingerprint(record.source, record.fingerprint, record.size_bytes)
        if not is_same and record.is_growing:  # a recorder may rewrite the header as it ends
            entries = [one for one in Archive(path).entries() if one.game.game_id == record.game_id]
            is_same = find_recording(record.source, [one.signature for one in entries]) is not None
    except MediaError as error:
        raise MediaError(
            f"{record.game}: {error}. If it has moved, `highlights run NEW_FOLDER --out {path}` "
            "relinks it without a new analysis"
        ) from error
    if not is_same and (record.reason or "").startswith(LESSER_SOURCE):
        raise MediaError(
            f"{record.game}: {record.reason}. Put one at {record.source}, "
            f"and repeat `highlights run` with --out {path}"
        )
    if not is_same:
        raise MediaError(
            f"{record.game}: {record.source} has changed since it was analysed; "
            f"repeat `highlights run` with --out {path}"
        )
    return record.source
