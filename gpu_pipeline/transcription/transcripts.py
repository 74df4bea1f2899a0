"""Writing down the commentary of chosen plays."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import av
import numpy as np

from gpu_pipeline.analysis.parts import PARTS
from gpu_pipeline.archive import inbox, layout
from gpu_pipeline.archive.store import Archive
from gpu_pipeline.archive.writer import ArchiveWriter, LockedError, locked
from gpu_pipeline.core import spans
from gpu_pipeline.core.errors import MediaError, check_choice
from gpu_pipeline.core.events import Event, spans_of
from gpu_pipeline.core.games import DeviceChoice, PartResult
from gpu_pipeline.core.progress import Progress, log_notice, some_of
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.track_layouts import SAMPLE_RATE_HZ
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.decoding.routes import uses_gpu
from gpu_pipeline.delivery.resolver import locate
from gpu_pipeline.media.mixing import Samples
from gpu_pipeline.media.probe import MediaInfo, probe_analysed
from gpu_pipeline.ranking.query import Query
from gpu_pipeline.ranking.season import Season

if TYPE_CHECKING:
    from gpu_pipeline.transcription.whisper import Whisper

PART = "transcript"
DEFAULT_MODELS = {"cuda": "openai/whisper-large-v3-turbo", "cpu": "openai/whisper-small"}


@dataclass(kw_only=True)
class Transcription:
    """What one call of `transcribe` did."""

    model: str
    plays: int = 0  # those written down now, with or without speech
    plays_done_before: int = 0
    words: int = 0
    problems: dict[str, str] = field(default_factory=dict)  # by game: why it was left out


def transcribe(
    archive: str | Path,
    *,
    query: Query | None = None,
    top: int = 20,
    model: str | Path | None = None,
    language: str | None = None,
    device: DeviceChoice = "auto",
    progress: Progress | None = None,
) -> Transcription:
    """Store the commentary of the plays that `rank` lists, each as soon as it is written down.

    Plays that this model has done are skipped. `progress` is told the seconds done and in all.
    """
    check_choice("device", device, get_args(DeviceChoice))
    where = "cuda" if uses_gpu(device) else "cpu"
    done = Transcription(model=str(model or DEFAULT_MODELS[where]))
    method = f"{done.model} {language or ''}".strip()
    season, query, chosen = Season.open(archive), query or Query(), defaultdict(list)
    for play in season.ranking(query).best(top):
        chosen[play.game].append((play.start_s, play.end_s))
    if not chosen:
        log_notice(season.why_nothing_matches(query))
        return done
    stored = Archive(archive)
    if silent := [name for name in chosen if not stored.game(name).audio_tracks]:
        log_notice(f"These games have no sound, and so no words: {some_of(silent)}")
    with _handing_over(stored.path):
        due = {}
        for name, plays in chosen.items():
            heard = _Transcript(stored, name, method).heard
            if left := [rest for play in plays if (rest := spans.subtract([play], heard))]:
                due[name] = left
            done.plays_done_before += len(plays) - len(left)
        if not due:
            return done
        from gpu_pipeline.transcription.whisper import Whisper

        report = progress or (lambda done_s, total_s: None)
        done_s, total_s = 0.0, sum(b - a for left in due.values() for rest in left for a, b in rest)
        report(done_s, total_s)
        whisper = Whisper(done.model, where, language)
        for name, left in due.items():
            transcript = _Transcript(stored, name, method)
            try:
                for rest, events in _written_down(stored, name, left, whisper):
                    transcript.add(rest, events)
                    done.plays += 1
                    done.words += sum(len(event.details["text"].split()) for event in events)
                    done_s += sum(end_s - start_s for start_s, end_s in rest)
                    report(done_s, total_s)
            except (MediaError, av.FFmpegError) as error:
                done.problems[name] = str(error).removeprefix(f"{name}: ")
    return done


@contextmanager
def _handing_over(archive: Path) -> Iterator[None]:
    """Be the one transcriber, and at the end store the inbox, unless a run is there to do that."""
    with locked(archive / layout.TRANSCRIBER_LOCK, "transcription"):
        try:
            yield
        finally:
            try:
                if inbox.waiting(archive):
                    with ArchiveWriter(archive):
                        pass  # a writer takes the inbox as it closes
            except LockedError:
                log_notice(
                    "A run is writing to the archive. It stores these words within seconds if it "
                    "follows recordings, and otherwise when it ends."
                )


class _Transcript:
    """A game's stored words from speech, and the spans that one method has heard."""

    def __init__(self, stored: Archive, name: str, method: str) -> None:
        self._archive, self._game_id = stored.path, stored.game(name).game_id
        self._inputs = {"method": method}
        self._events: list[Event] = []
        self.heard: list[Span] = []
        left = map(inbox.read_part, reversed(inbox.waiting(stored.path, self._game_id, PART)))
        if part := next(left, None) or stored.part(name, PART):
            self._events, track = part.events, part.tracks["transcribed"]
            if (part.version, part.inputs) == (PARTS[PART].version, self._inputs):
                self.heard = list(zip(track.times_s.tolist(), track.values.tolist(), strict=True))

    def add(self, heard: list[Span], events: list[Event]) -> None:
        """Store the words of these spans, in place of any that another method found there."""
        kept = [one for one in self._events if not spans.overlap_s(heard, one.start_s, one.end_s)]
        self._events, self.heard = kept + events, spans.merge(self.heard + heard)
        tracks = {"transcribed": Track(*np.array(self.heard, np.float64).T)}
        part = PartResult(tracks, self._events, [], PARTS[PART].version, self._inputs)
        inbox.leave_part(self._archive, self._game_id, PART, part)


def _written_down(
    stored: Archive, name: str, plays: list[list[Span]], whisper: "Whisper"
) -> Iterator[tuple[list[Span], list[Event]]]:
    """Yield what is left of each play, with its words."""
    from gpu_pipeline.transcription.whisper import speech_windows

    record = stored.game(name)
    info = probe_analysed(record, locate(stored, record))
    keyframes = stored.tracks(name, ["keyframes"]).get("keyframes")
    speech = spans_of(stored.events(name), "speech")
    for rest in plays:
        events = []
        for window in (one for span in rest for one in speech_windows(speech, span)):
            span = (window[0][0], window[-1][1])
            events += whisper.words(_sound(info, keyframes, span), span[0], window)
        yield rest, events


def _sound(info: MediaInfo, keyframes: Track | None, span: Span) -> Samples:
    """A span's sound as the analysis heard it."""
    from gpu_pipeline.decoding.batches import AudioChunk
    from gpu_pipeline.decoding.reader import read_game

    items = read_game(info, span=span, keyframes=keyframes, pictures=False)
    chunks = [item for item in items if isinstance(item, AudioChunk)]
    if not chunks:
        return np.zeros(0, np.float32)
    first, end = (round((time_s - chunks[0].start_s) * SAMPLE_RATE_HZ) for time_s in span)
    return np.concatenate([chunk.samples.numpy() for chunk in chunks])[first:end]
