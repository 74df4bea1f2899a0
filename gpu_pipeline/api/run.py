"""Analysing a season into an archive."""

import errno
import importlib.util
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar, get_args

from gpu_pipeline.analysis.jobs import Job, model_hashes
from gpu_pipeline.archive.play_by_play import Lines, count_unmatched
from gpu_pipeline.archive.store import Archive
from gpu_pipeline.archive.writer import ArchiveWriter
from gpu_pipeline.core.errors import ArchiveError, UsageError, check_choice, check_range
from gpu_pipeline.core.games import DecoderChoice, DeviceChoice, Game, MethodsChoice, Settings
from gpu_pipeline.core.names import Names
from gpu_pipeline.core.progress import Watcher, some_of
from gpu_pipeline.core.spans import Span, merge
from gpu_pipeline.decoding.routes import has_library
from gpu_pipeline.ingest.discover import find_games
from gpu_pipeline.ingest.following import Follower
from gpu_pipeline.ingest.identity import Candidate, identify
from gpu_pipeline.ingest.joining import with_absorbed
from gpu_pipeline.ingest.manifest import absolute, read_breaks, read_play_by_play
from gpu_pipeline.ingest.plan import with_remembered
from gpu_pipeline.ingest.recorder import RunRecorder
from gpu_pipeline.ingest.side_files import store_side_files
from gpu_pipeline.ingest.summary import RunSummary
from gpu_pipeline.scheduling.dispatch import Placement, dispatch
from gpu_pipeline.sports.registry import SportChoice

T = TypeVar("T")

MIN_HANG_TIMEOUT_S, MAX_HANG_TIMEOUT_S = 1, 86_400


def run(
    inputs: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    sport: SportChoice | None = None,
    device: DeviceChoice = "auto",
    decoder: DecoderChoice = "auto",
    workers: int | None = None,
    address: str | None = None,
    every_frame: bool = False,
    methods: MethodsChoice = "default",
    audio_tracks: tuple[int, ...] | None = None,
    programme: int | None = None,
    models: str | Path | None = None,
    breaks: str | Path | None = None,
    play_by_play: str | Path | None = None,
    retry: bool = False,
    follow: bool = False,
    hang_timeout_s: float = 120.0,
    watcher: Watcher | None = None,
) -> RunSummary:
    """Analyse the games that the archive at `out` lacks, and store each as soon as it ends.

    `inputs` are files, folders, CSV manifests and s3:// prefixes. A game that cannot be read
    raises nothing: it is stored as failed and counted in the summary. Without `sport`,
    `audio_tracks` or `programme`, a stored game keeps what it was given; "auto", () and 0 take
    that back.

    With `follow`, it goes on analysing sources as they grow or appear, and ends only by an
    exception: KeyboardInterrupt, or one that the watcher raises.
    """
    started = time.monotonic()
    watcher = watcher or Watcher()
    folder = absolute(models) if models else None
    settings = Settings(
        sport=sport or "auto",
        device=device,
        decoder=decoder,
        every_frame=every_frame,
        methods=methods,
        models=folder,
    )
    placement = Placement(
        address=address, workers=workers, hang_timeout_s=hang_timeout_s, device=device
    )
    _check_call(settings, placement, out)
    hashes = model_hashes(folder)
    listed_breaks = read_breaks(breaks) if breaks else {}
    listed_lines = read_play_by_play(play_by_play) if play_by_play else {}
    inputs = [inputs] if isinstance(inputs, str | Path) else inputs
    # While following, each search of the inputs would say the same again.
    notice = cache(watcher.notice) if follow else watcher.notice

    def find() -> list[Game]:
        return find_games(
            inputs,
            audio_tracks=audio_tracks,
            programme=programme,
            notice=notice,
            may_be_empty=follow,
        )

    def stored_names() -> set[str]:
        return {entry.game.name for entry in writer.entries.values()}

    def plan(games: list[Game], growing: Collection[str] = ()) -> list[Job]:
        found = identify(games, list(writer.entries.values()), notice)
        names = {candidate.game.name for candidate in found.candidates}
        if not follow:  # or the games that the lists name may be still to come
            _check_names(listed_breaks, names, breaks, watcher)
            _check_names(listed_lines, names, play_by_play, watcher)
        own_breaks = _by_game(listed_breaks, names | stored_names())
        for candidate in found.candidates:
            candidate.game = _described(candidate, sport, own_breaks)
        recorder.relink(found)
        game_ids.update(one.game.game_id for one in found.candidates)
        wanted = [
            (Job(one.game, settings, hashes, is_growing=one.game.source in growing), one)
            for one in found.candidates
        ]
        return recorder.plan(wanted, retry=retry and not recorder.summary.worked_on)

    def keep_following() -> None:
        follower = Follower(find, plan, recorder, notice)
        named: set[str] = set()

        def more() -> list[Job]:
            lines = _by_game(listed_lines, stored_names())
            if new := {name: lines[name] for name in lines.keys() - named}:
                writer.write_play_by_play(new)
                named.update(new)
            writer.take_inbox(busy=follower.busy_game_ids)
            return follower.jobs()

        with closing(dispatch(more(), recorder.load, placement, watcher, more)) as results:
            for result in results:
                follower.store(result)
                if not result.record.is_growing:
                    store_side_files(writer, [result.record.game_id], notice)

    games, game_ids = find(), set[str]()
    try:
        with ArchiveWriter(out) as writer:
            recorder = RunRecorder(writer, watcher)
            if follow:
                keep_following()
            with closing(dispatch(plan(games), recorder.load, placement, watcher)) as results:
                for result in results:
                    recorder.store(result)
            store_side_files(writer, sorted(game_ids), notice)
            names = {one.game.name for key, one in writer.entries.items() if key in game_ids}
            if lines := _by_game(listed_lines, names):
                _name_plays(writer, lines, watcher)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise ArchiveError(
            f"the disk is full. The games stored in {out} are safe: "
            "free some space and repeat the command to go on"
        ) from error
    recorder.summary.wall_s = time.monotonic() - started
    return recorder.summary


def _described(
    candidate: Candidate, sport: SportChoice | None, breaks: Mapping[str, Sequence[Span]]
) -> Game:
    """The game with what the user says of it now, or else said before."""
    game = replace(candidate.game, sport=candidate.game.sport or sport)
    if candidate.earlier:
        game = with_remembered(game, candidate.earlier.game)
    game = with_absorbed(game, candidate.absorbed)
    return replace(
        game,
        sport=None if game.sport == "auto" else game.sport,
        audio_tracks=game.audio_tracks or None,
        programme=game.programme or None,
        breaks=tuple(merge(breaks.get(game.name, game.breaks))),
    )


def _check_call(settings: Settings, placement: Placement, out: str | Path) -> None:
    for name, choices in (
        ("sport", SportChoice),
        ("device", DeviceChoice),
        ("decoder", DecoderChoice),
        ("methods", MethodsChoice),
    ):
        check_choice(name, getattr(settings, name), get_args(choices))
    if "://" in str(out) or str(out).startswith("s3:"):
        raise UsageError("`out=` must be a folder on a local or mounted disk")
    if placement.workers is not None and placement.workers < 1:
        raise UsageError("`workers=` must be at least 1")
    check_range("hang_timeout_s", placement.hang_timeout_s, MIN_HANG_TIMEOUT_S, MAX_HANG_TIMEOUT_S)
    if settings.models and not any(Path(settings.models).glob("*.npz")):
        raise UsageError(f"{settings.models} holds no models; `highlights train` makes them")
    if placement.address:
        return
    if settings.device == "cuda" and not has_library("libcuda.so.1"):  # workers then ask torch
        raise UsageError(
            '`device="cuda"` needs an NVIDIA GPU, '
            "and its driver's libcuda.so.1 cannot be loaded; "
            "if it is installed, add its folder to LD_LIBRARY_PATH"
        )
    if settings.decoder == "decord" and importlib.util.find_spec("decord") is None:
        raise UsageError("`decoder=\"decord\"` needs the extra: pip install '.[decord]'")


def _check_names(
    listed: Collection[str], names: Collection[str], path: str | Path | None, watcher: Watcher
) -> None:
    """A list may cover more games than this run does, but one that covers none is a mistake."""
    known = Names(names)
    others = [name for name in listed if not known.find(name)]
    if others and len(others) == len(listed):
        raise UsageError(
            f"{path} names {some_of(others, most=3)}, "
            f"but the games are called {some_of(sorted(names), most=3)}"
        )
    if others:
        watcher.notice(f"{path} names games that are not among the inputs: {some_of(others)}")


def _by_game(listed: Mapping[str, Sequence[T]], names: Collection[str]) -> dict[str, list[T]]:
    """The rows of those games, under their own names, however the list spells them."""
    known = Names(names)
    rows: dict[str, list[T]] = {}
    for typed, own in listed.items():
        if name := known.find(typed):
            rows.setdefault(name, []).extend(own)
    return rows


def _name_plays(writer: ArchiveWriter, lines: Mapping[str, Lines], watcher: Watcher) -> None:
    writer.write_play_by_play(lines)
    if unmatched := count_unmatched(Archive(writer.path).segments(), lines):
        counts = some_of(f"{game} ({count})" for game, count in unmatched.items())
        watcher.notice(f"play-by-play lines that fall in no play: {counts}")
