"""Telling a recording by its coded pictures, which every container stores alike.

A mark is a time and a few bytes of the picture that is shown then. Nothing is decoded.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import islice, takewhile
from math import floor, inf
from typing import NamedTuple

import av

from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.games import Mark, Signature
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.media.demuxer import Demuxer
from gpu_pipeline.media.joined.places import picture_files
from gpu_pipeline.media.joined.streams import byte_streams
from gpu_pipeline.media.probe import MediaInfo, probe_stream
from gpu_pipeline.media.sources import digest
from gpu_pipeline.media.stored import is_unindexed
from gpu_pipeline.media.timestamps import TimedPacket

EVEN_MARKS = 24  # besides those at 1, 2, 4, 8 ... s, by which a short copy is known
PACKETS_PER_MARK = 8  # the largest is taken, as it says the most
PIECES_TRIED = 20
SLACK_S = 0.5
GROWING_S = 60.0  # a file that has no index yet is read from its start
MARKED_FILES = 8
FILE_EVERY_S = 100_000  # each of a game's files is marked on its own clock, this far on
MARKS_PER_MISS = 10  # a copy may be damaged here and there
# Start codes and length prefixes differ between containers, and both begin with a zero byte.
PAYLOAD = re.compile(rb"[^\0]{4}([^\0]{8})")


class _Packet(NamedTuple):
    time_s: float
    decode_time_s: float
    content: bytes


def take_signature(
    info: MediaInfo, keyframes: Track | None, duration_s: float, *, is_growing: bool = False
) -> Signature:
    """Sample a source that has been analysed. Of one that is growing, only the start."""
    duration_s = min(duration_s, GROWING_S) if is_growing else duration_s
    files = {file.info.source: file for file in picture_files(info)}
    marks: set[Mark] = set()
    with suppress(MediaError, av.FFmpegError):
        for at, stream in enumerate(byte_streams(info.source)[: 1 if is_growing else MARKED_FILES]):
            if not (file := files.get(stream.source)):
                continue  # sound that lies apart
            # A copy is read before anyone says which programme is meant.
            own = probe_stream(stream.source, None, None) if file.info.programmes[1:] else file.info
            is_analysed = own.programme == file.info.programme
            own_keyframes = file.own_keyframes(keyframes) if is_analysed else None
            times_s = _marked_times_s(min(file.length_s, duration_s - file.start_s))
            with _Reader(own, own_keyframes) as reader:
                for time_s, pieces in filter(None, map(reader.mark, times_s)):
                    marks.add((round(time_s + at * FILE_EVERY_S, 2), pieces))
    return Signature("" if is_growing else digest(info.source), tuple(sorted(marks)))


def find_recording(source: str, signatures: Sequence[Signature]) -> int | None:
    """Give the index of the first signature whose recording the source holds, or the start of."""
    with ExitStack() as stack, suppress(MediaError, av.FFmpegError):
        readers = [
            stack.enter_context(_Reader(probe_stream(stream.source, None, None), None))
            for stream in byte_streams(source)[:MARKED_FILES]
        ]
        return next((at for at, one in enumerate(signatures) if _holds(readers, one.marks)), None)
    return None


def _marked_times_s(duration_s: float) -> list[float]:
    step_s = duration_s / EVEN_MARKS
    times_s = {float(2**n) for n in range(17) if 2**n < step_s} | {max(0.0, duration_s - 1)}
    return sorted(times_s | {step_s * n for n in range(1, EVEN_MARKS)})


def _holds(readers: "Sequence[_Reader]", marks: Sequence[Mark]) -> bool:
    """Whether the marks agree as far as the source goes. Other games may open alike."""

    def has(mark: Mark) -> bool | None:
        at = int(max(0.0, mark[0]) // FILE_EVERY_S)
        return readers[at].has((mark[0] - at * FILE_EVERY_S, mark[1])) if readers[at:] else None

    if not any(map(has, marks[:3])):
        return False
    *earlier, last = (found for mark in marks if (found := has(mark)) is not None)
    return last and earlier.count(False) <= len(earlier) // MARKS_PER_MISS


def _own_bytes(content: bytes, start: int, others: Sequence[_Packet]) -> bytes | None:
    """Find bytes from there on that are neither padding nor in the neighbouring packets.

    What recurs is a header or a still picture, which other recordings may share.
    """
    pieces = (found[1] for found in PAYLOAD.finditer(content, start))
    varied = islice((piece for piece in pieces if len(set(piece)) > 5), PIECES_TRIED)
    return next((one for one in varied if all(one not in other.content for other in others)), None)


class _Reader(Demuxer):
    """Finds marks in a source's picture, or else in its sound."""

    def __init__(self, info: MediaInfo, keyframes: Track | None) -> None:
        super().__init__(info, keyframes)
        self._has_picture = info.video_index is not None
        # Such a file can only be read from its start, so each mark is looked for after the last.
        self._reads_on = not keyframes and (info.may_restart or is_unindexed(info))
        self._rest: Iterator[TimedPacket] = iter(())
        self._reached_s = inf
        self._second = lru_cache(maxsize=4)(self._read_second)  # signatures begin at like times

    def mark(self, time_s: float) -> Mark | None:
        later = islice(self._shown(time_s), PACKETS_PER_MARK)
        near = [packet for packet in later if packet.time_s < time_s + 2]
        if len(near) < 2:
            return None
        (shown_s, _, content), *others = sorted(near, key=lambda packet: -len(packet.content))
        starts = (len(content) * quarter // 4 for quarter in (1, 2, 3))
        varied = [piece for start in starts if (piece := _own_bytes(content, start, others))]
        return (round(shown_s, 2), " ".join(one.hex() for one in varied)) if varied else None

    def has(self, mark: Mark) -> bool | None:
        """Look for a mark. None if the source lacks that time."""
        time_s, pieces = mark[0], [bytes.fromhex(piece) for piece in mark[1].split()]
        packets = self._second(floor(time_s))
        near = [packet.content for packet in packets if abs(packet.time_s - time_s) <= SLACK_S]
        if any(all(piece in content for piece in pieces) for content in near):
            return True
        return False if near and packets[-1].decode_time_s > time_s + 0.01 else None

    def _read_second(self, second: int) -> list[_Packet]:
        start_s, end_s = second - SLACK_S, second + 1 + SLACK_S
        return list(takewhile(lambda packet: packet.decode_time_s < end_s, self._shown(start_s)))

    def _shown(self, start_s: float) -> Iterator[_Packet]:
        """Give the packets that are shown from that time on."""
        if not self._reads_on or start_s <= self._reached_s:
            self._rest = self.packets(start_s, sound=None if self._has_picture else (start_s, inf))
            self._reached_s = -inf
        for timed in self._rest:
            self._reached_s = max(self._reached_s, timed.time_s)
            if timed.time_s >= start_s:
                yield _Packet(timed.time_s, timed.decode_time_s, bytes(timed.packet))
