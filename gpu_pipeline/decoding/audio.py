"""Audio packets of any format, from several tracks, to one mono signal on the game's clock."""

from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import av
import numpy as np

from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.track_layouts import SAMPLE_RATE_HZ
from gpu_pipeline.media.demuxer import ALL_TIME, Demuxer
from gpu_pipeline.media.mixing import BLOCK_S, Samples, TrackResampler, float_channels, mix
from gpu_pipeline.media.packets import decode_sound
from gpu_pipeline.media.probe import MediaInfo, probe
from gpu_pipeline.media.timestamps import TimedPacket

BLOCK_SAMPLES = BLOCK_S * SAMPLE_RATE_HZ
RESYNC_S = 0.025  # timestamps are believed over the count of samples beyond this
DEAD_TRACK_SAMPLES = 60 * SAMPLE_RATE_HZ
PRIMING_PACKETS = 2


class RepeatableDecoder:
    """Decodes a track to the same samples wherever reading began.

    AAC and AC-3 decoders fill bands with noise from a generator that runs on from their first
    packet. So each block gets a new decoder, which is first given the packets just before it.
    """

    def __init__(self) -> None:
        self._recent: deque[TimedPacket] = deque(maxlen=PRIMING_PACKETS)
        self._decoder: av.AudioCodecContext | None = None  # None: the stream's own

    def decode(self, timed: TimedPacket) -> list[tuple[float, av.AudioFrame]]:
        last = self._recent[-1] if self._recent else None
        if last and last.packet.stream is not timed.packet.stream:
            self._recent.clear()
            self._decoder = None
        elif last and 0 <= last.time_s // BLOCK_S < timed.time_s // BLOCK_S:
            assert timed.packet.stream is not None
            self._renew(timed.packet.stream.codec_context)
        self._recent.append(timed)
        return decode_sound(timed, self._decoder)

    def _renew(self, own: Any) -> None:
        if own.name not in ("ac3", "eac3") and (own.name, own.profile) != ("aac", "LC"):
            return  # other kinds of AAC need headers that come only now and then
        decoder = cast(av.AudioCodecContext, av.CodecContext.create(own.name, "r"))
        decoder.extradata, decoder.thread_count = own.extradata, 1
        decoder.sample_rate, decoder.layout = own.sample_rate, own.layout
        if all(decode_sound(earlier, decoder) for earlier in self._recent):
            self._decoder = decoder


class RepeatableResampler(TrackResampler):
    """Places a track's samples at the same times wherever reading began.

    How far the count of samples has strayed from the timestamps depends on where it started. So
    each block starts exactly at its timestamp.
    """

    def add(self, time_s: float, frame: av.AudioFrame) -> None:
        if self._format and time_s // BLOCK_S != self._slot:
            stamped, counted = (round(s * frame.sample_rate) for s in (time_s, self._end_s))
            if stamped != counted:
                self.finish()
        super().add(time_s, frame)


class Mixer:
    """Yields (start_s, samples) in unbroken blocks from `start_s`, a multiple of BLOCK_S."""

    def __init__(self, info: MediaInfo, start_s: float = 0.0) -> None:
        self._tracks = {
            track.number: RepeatableResampler(SAMPLE_RATE_HZ, RESYNC_S, _to_mono)
            for track in info.chosen_audio
        }
        self._decoders: defaultdict[int, RepeatableDecoder] = defaultdict(RepeatableDecoder)
        self._position = round(start_s * SAMPLE_RATE_HZ)
        self.unfilled: list[Span] = []  # where a packet lasts longer than the sound in it

    def add(self, timed: TimedPacket) -> None:
        assert timed.track is not None
        sounds = self._decoders[timed.track.number].decode(timed)
        for time_s, frame in sounds:
            self._tracks[timed.track.number].add(time_s, frame)
        if sounds:
            heard_until_s = time_s + frame.samples / frame.sample_rate
            if timed.time_s + timed.duration_s > heard_until_s + RESYNC_S:
                self.unfilled.append((heard_until_s, timed.time_s + timed.duration_s))

    def ready(self, known_until_s: float) -> Iterator[tuple[float, Samples]]:
        """Give the blocks that every track has passed, unless one has stopped."""
        positions = [track.position for track in self._tracks.values()] or [0]
        end = max(min(positions), max(positions) - DEAD_TRACK_SAMPLES)
        while self._position + BLOCK_SAMPLES <= min(end, known_until_s * SAMPLE_RATE_HZ):
            yield self._block(BLOCK_SAMPLES)

    def finish(self) -> list[Span]:
        """End the tracks, and return the spans in which any had sound."""
        for track in self._tracks.values():
            track.finish()
        return [span for track in self._tracks.values() for span in track.heard]

    def rest(self, end_s: float) -> Iterator[tuple[float, Samples]]:
        while self._tracks and (left := round(end_s * SAMPLE_RATE_HZ) - self._position) > 0:
            yield self._block(min(left, BLOCK_SAMPLES))

    def _block(self, length: int) -> tuple[float, Samples]:
        first, self._position = self._position, self._position + length
        taken = (track.take(first, BLOCK_SAMPLES) for track in self._tracks.values())
        rows = [stems.get(1, np.zeros((1, BLOCK_SAMPLES), np.float32)) for stems in taken]
        return first / SAMPLE_RATE_HZ, mix(np.concatenate(rows))[:length]


def _to_mono(block: av.AudioFrame) -> Samples:
    return mix(float_channels(block))[None]


def read_sound(source: str | Path) -> Samples:
    """Decode all the sound as mono at SAMPLE_RATE_HZ from time zero, as the analysis mixes it."""
    info = probe(str(source))
    if not info.chosen_audio:
        raise MediaError(f"{source} has no sound")
    mixer = Mixer(info)
    with Demuxer(info) as demuxer:
        for timed in demuxer.packets(sound=ALL_TIME):
            if not timed.is_picture:
                mixer.add(timed)
    end_s = max((end_s for _, end_s in mixer.finish()), default=0.0)
    return np.concatenate([np.empty(0, np.float32), *(block for _, block in mixer.rest(end_s))])
