"""What the general pass finds in a span of a game, and how spans are joined, cut and taken up."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from math import floor, inf
from typing import NamedTuple

import numpy as np

from gpu_pipeline.core import spans
from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.segments import Segment
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.tracks import Track, Tracks
from gpu_pipeline.media.damage import (
    DECLARED_SOUND,
    PICTURE,
    SOUND,
    SOUND_EDGE_S,
    WHOLE_GAME,
    ReadLog,
    find_gaps,
    seek_points,
)
from gpu_pipeline.media.mixing import BLOCK_S
from gpu_pipeline.media.probe import MediaInfo

COUNTED_EVERY_S = BLOCK_S / 2  # a growing game is cut only at multiples of this
UNFINISHED_S = 0.5  # the last packets of a growing file may be incomplete, or out of order
MAX_SOUND_LAG_S = 15.0  # a fragment's sound is written after all of its pictures
# How long before the end of a growing game a play, or else its clip, has to end.
PLAY_ENDED_S, CLIP_ENDED_S = 2.0, 6.0
OPEN_PLAY = "not yet whole: its replays and score may be still to come"


class Chunk(NamedTuple):
    """The last two positional arguments of `extract`."""

    span: Span = WHOLE_GAME
    keyframes: Track | None = None


@dataclass(frozen=True)
class Extraction:
    """What a pass found in a span. `tracks` holds the extractors' own, "gaps" and "keyframes"."""

    info: MediaInfo
    tracks: Tracks
    log: ReadLog
    decoded_pictures: bool
    stage_seconds: dict[str, float]

    @property
    def duration_s(self) -> float:
        return self.log.end_s

    @property
    def frames(self) -> int:
        return len(self.log.frames_s)

    @property
    def frames_decoded(self) -> int:
        return len(self.log.decoded_s)

    @property
    def settled_s(self) -> float:
        """The time before which nothing will change if the source grows."""
        heard_s = max((end_s for _, end_s in self.log.heard), default=0.0)
        is_lagging = bool(self.log.heard) and heard_s > self.duration_s - MAX_SOUND_LAG_S
        return _settled_s(min(self.duration_s, heard_s) if is_lagging else self.duration_s)

    def until(self, end_s: float) -> "Extraction":
        span = (self.log.span[0], end_s)
        tracks = {name: track.between(*span) for name, track in self.tracks.items()}
        return judged(replace(self, tracks=tracks, log=self.log.within(span)))

    def reading(self) -> Tracks:
        """The tracks of the part "reading", from which `resumed` makes the log again."""
        count = int(self.duration_s / COUNTED_EVERY_S) + 1
        counts = [
            np.bincount((times_s / COUNTED_EVERY_S).astype(int).clip(0, count - 1), minlength=count)
            for times_s in (self.log.frames_s, self.log.decoded_s)
        ]
        starts_s = np.arange(count, dtype=np.float64) * COUNTED_EVERY_S
        frames = Track(starts_s, np.stack(counts, 1).astype(np.int32))
        return {name: self.tracks[name] for name in ("gaps", "keyframes")} | {"frames": frames}


def join(extractions: Iterable[Extraction]) -> Extraction:
    """Join the extractions of spans that meet, in any order, and judge their gaps afresh."""
    parts = sorted(extractions, key=lambda part: part.log.span)
    if len(parts) == 1:  # a copy would double a long game's tracks
        return judged(parts[0])
    for before, after in pairwise(part.log.span for part in parts):
        if before[1] != after[0]:
            raise ValueError(f"the spans {before} and {after} do not meet")
    seconds: Counter[str] = Counter()
    for part in parts:
        seconds.update(part.stage_seconds)
    last = parts[-1]  # it knows most about a source that grows
    tracks = {name: Track.join([part.tracks[name] for part in parts]) for name in last.tracks}
    log = ReadLog.join([part.log for part in parts])
    return judged(replace(last, tracks=tracks, log=log, stage_seconds=dict(seconds)))


def join_looks(earlier: Tracks, later: Tracks, start_s: float) -> Tracks:
    """Add the look that starts at that time. It replaces whatever was known from there on."""
    joined = {name: track.between(-inf, start_s) for name, track in earlier.items()}
    for name, track in later.items():
        first_s = track.times_s[0] if track else inf
        kept = [joined[name].between(-inf, first_s)] if name in joined else []
        joined[name] = Track.join([*kept, track])
    return joined


def judged(extraction: Extraction) -> Extraction:
    """Add the tracks that follow from the log, and refuse a game of which nothing was read."""
    info, log = extraction.info, extraction.log
    frames = extraction.frames_decoded if extraction.decoded_pictures else extraction.frames
    if log.span == WHOLE_GAME and not (log.heard if info.video_index is None else frames):
        raise MediaError("nothing can be decoded: the file is damaged or encrypted")
    found = {"gaps": find_gaps(info, log), "keyframes": seek_points(log)}
    return replace(extraction, tracks=extraction.tracks | found)


def starts_right(chunk: Chunk, earlier: Iterable[Extraction]) -> bool:
    """Whether earlier chunks met the keyframe that this one was sought by, and kept its clock."""
    if not chunk.keyframes or not (start := chunk.keyframes.between(0, chunk.span[0])):
        return True
    time_s, place = start.times_s[-1], start.values[-1]
    met = Track.join([one.log.keyframes.between(time_s - 1e-6, chunk.span[0]) for one in earlier])
    is_met = bool(met) and met.times_s[0] < time_s + 1e-6 and (met.values[0] == place).all()
    return bool(is_met and (met.values[:, 1] == place[1]).all())


def resume_time_s(duration_s: float, gaps: Track, *, was_growing: bool) -> float:
    """The time up to which a stored game's tracks hold, now that its source is longer."""
    if was_growing and not duration_s % COUNTED_EVERY_S:
        return duration_s
    cut_off_s = gaps.times_s[gaps.values[:, 0] > duration_s - SOUND_EDGE_S].tolist()
    return _settled_s(min([duration_s - SOUND_EDGE_S, *cut_off_s]))


def resumed(info: MediaInfo, stored: Tracks, end_s: float) -> Extraction:
    """The stored tracks of a general pass up to that time, as an extraction that can be joined."""
    tracks = {name: track.between(0, end_s) for name, track in stored.items()}
    frames, gaps = tracks["frames"], tracks["gaps"]

    def lost(*codes: int) -> list[Span]:
        rows = zip(gaps.times_s.tolist(), gaps.values.tolist(), strict=True)
        return [(start_s, until_s) for start_s, (until_s, code) in rows if code in codes]

    log = ReadLog(
        span=(0.0, end_s),
        end_s=end_s,
        read_bytes=0,
        frames_s=frames.times_s.repeat(frames.values[:, 0]),
        decoded_s=frames.times_s.repeat(frames.values[:, 1]),
        keyframes=tracks["keyframes"],
        damaged_s=[],
        holes=[],
        undecoded=lost(PICTURE),
        heard=spans.subtract([(0.0, end_s)] if info.has_sound else [], lost(SOUND, DECLARED_SOUND)),
        unfilled=lost(DECLARED_SOUND),
    )
    return Extraction(info, tracks, log, True, {})


def settled_plays(segments: Iterable[Segment], end_s: float) -> list[Segment]:
    """Choose a growing game's plays that have ended, and mark one whose clip alone has."""
    settled = []
    for segment in segments:
        if segment.end_s < end_s - PLAY_ENDED_S:
            settled.append(segment)
        elif segment.clip_end_s < end_s - CLIP_ENDED_S:
            settled.append(
                replace(segment, note="; ".join(filter(None, [segment.note, OPEN_PLAY])))
            )
    return settled


def _settled_s(written_s: float) -> float:
    """The last end of a span whose overlap, in whole blocks of sound, has been written."""
    return floor((written_s - UNFINISHED_S) / BLOCK_S) * BLOCK_S - COUNTED_EVERY_S
