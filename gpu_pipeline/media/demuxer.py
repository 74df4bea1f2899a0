"""The one way to read a probed source: its packets, from any time, on the game's clock."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from math import inf

import av

from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.media.containers import Opener, open_container
from gpu_pipeline.media.joined.demuxer import JoinedDemuxer
from gpu_pipeline.media.probe import MediaInfo
from gpu_pipeline.media.stored import OnText, is_unindexed, open_stored
from gpu_pipeline.media.survey.recovery import recovery_frames
from gpu_pipeline.media.timestamps import StoredPacket, TimedPacket, TimestampNormaliser

ALL_TIME: Span = (-inf, inf)
SLACK_S = 0.001
SOUND_LEAD_S = 0.2  # an audio decoder needs a packet or two before its output is right
SOUND_AHEAD_S = 1.0  # how far before the picture to look for a span's first sound
SOUND_LAG_S = 3.0  # and how far past it for the last
KEYFRAME_WITHIN_PACKETS = 700


class Demuxer(ExitStack):
    """Reads a source until it is closed.

    `keyframes` is the game's track of that name, or its start. A source whose clock may restart is
    sought by it, and read on from its last row. `on_text` is handed each caption or subtitle
    packet that is passed.
    """

    def __init__(
        self,
        info: MediaInfo,
        keyframes: Track | None = None,
        opener: Opener = open_container,
        on_text: OnText = None,
    ) -> None:
        super().__init__()

        def open_file(info: MediaInfo, keyframes: Track | None, on_text: OnText) -> FileDemuxer:
            has_picture = info.video_index is not None
            return FileDemuxer(info, keyframes, opener if has_picture else open_container, on_text)

        self._source: FileDemuxer | JoinedDemuxer
        if info.files:
            self._source = JoinedDemuxer(info, keyframes, open_file, on_text)
        else:
            self._source = open_file(info, keyframes, on_text)
        self.enter_context(self._source)

    @property
    def video(self) -> av.VideoStream:
        """The picture's stream. It may be another object after a call of `packets`."""
        return self._source.video

    def packets(
        self, start_s: float = -inf, end_s: float = inf, sound: Span | None = None
    ) -> Iterator[TimedPacket]:
        """Give the packets that the pictures of a span need, and the sound of the span `sound`.

        Pictures run from the last keyframe shown by `start_s` to just beyond `end_s`.
        """
        return self._source.packets(start_s, end_s, sound)

    def keyframe_near(self, share: float) -> list[av.Packet]:
        """Give the packets of a keyframe about that far through the source, or none."""
        return self._source.keyframe_near(share)


class FileDemuxer(ExitStack):
    """A Demuxer of one stream of bytes."""

    def __init__(
        self, info: MediaInfo, keyframes: Track | None, opener: Opener, on_text: OnText
    ) -> None:
        super().__init__()
        self._info, self._keyframes = info, keyframes
        self._file = self.enter_context(open_stored(info, opener, on_text))
        self._is_untouched = True

    @property
    def video(self) -> av.VideoStream:
        return self._file.video

    def packets(
        self, start_s: float = -inf, end_s: float = inf, sound: Span | None = None
    ) -> Iterator[TimedPacket]:
        numbers = set(self._info.audio_tracks if sound else ())
        sound = sound if sound and numbers else (inf, -inf)
        return self._until(self._from(start_s, sound[0], bool(numbers)), end_s, sound, numbers)

    def keyframe_near(self, share: float) -> list[av.Packet]:
        info = self._info
        self._is_untouched = False
        try:
            if info.is_capture or is_unindexed(info):
                self._file.seek_byte(int(share * info.size_bytes))
            else:
                self._seek_by_index(share * info.duration_s + info.origin_s)
        except (av.FFmpegError, MediaError):
            return []
        stored = islice(self._file.packets(sound=False), KEYFRAME_WITHIN_PACKETS)
        packets = (each.packet for each in stored)
        key = next((packet for packet in packets if packet.is_keyframe), None)
        if key is None:
            return []
        # The second field may be in a packet of its own.
        fields = 1 if info.scan == "progressive" else 2
        return [key, *islice(packets, fields * (1 + recovery_frames(key)) - 1)]

    def _until(
        self, packets: Iterator[TimedPacket], end_s: float, sound: Span, unfinished: set[int]
    ) -> Iterator[TimedPacket]:
        last_s = end_s + 2 / self._info.rate
        wants_pictures = self._info.video_index is not None
        for timed in packets:
            if timed.is_picture:
                if wants_pictures:
                    yield timed
                    wants_pictures = timed.decode_time_s < last_s
                elif timed.decode_time_s > sound[1] + SOUND_LAG_S:
                    return
            elif timed.track and timed.time_s >= sound[1]:
                unfinished.discard(timed.track.number)
            elif timed.time_s + timed.duration_s > sound[0] - SOUND_LEAD_S:
                yield timed
            if not wants_pictures and not unfinished:
                return

    def _from(self, start_s: float, sound_s: float, sound: bool) -> Iterator[TimedPacket]:
        """Packets from the last keyframe that is right by `start_s`, and sound from `sound_s`."""
        if self._info.video_index is None:
            # MP3 has no timestamps, and a seek would only estimate them.
            is_stamped = self._info.container != "mp3" and not self._info.may_restart
            return self._seek(sound_s - SOUND_LAG_S if is_stamped and sound else -inf, sound)[1]
        target_s, lead_s = min(start_s, sound_s - SOUND_LEAD_S - SOUND_AHEAD_S), 0.0
        while True:
            floor_s, packets = self._seek(target_s - lead_s, sound)
            held: list[TimedPacket] = []
            is_early_enough = False
            for timed in packets:
                if timed.is_picture and floor_s is not None and timed.time_s < floor_s:
                    is_early_enough = False
                    break
                is_keyframe = timed.is_picture and timed.packet.is_keyframe
                if is_keyframe and self._right_from_s(timed) <= start_s + 2 * SLACK_S:
                    is_early_enough |= timed.time_s <= sound_s + 2 * SLACK_S
                    earliest_s = sound_s - SOUND_LAG_S
                    held = [t for t in held if not t.is_picture and t.time_s > earliest_s]
                held.append(timed)
                if timed.is_picture and timed.decode_time_s > start_s + 2 * SLACK_S:
                    break
            if is_early_enough or floor_s is None:
                return chain(held, packets)
            lead_s = 2 * lead_s + 0.5

    def _right_from_s(self, keyframe: TimedPacket) -> float:
        frames = recovery_frames(keyframe.packet)
        return keyframe.time_s + (frames + 1) / self._info.rate if frames else keyframe.time_s

    def _seek(self, time_s: float, sound: bool) -> tuple[float | None, Iterator[TimedPacket]]:
        """Read from somewhere before that time.

        Also returns the earliest time that a picture can have there, unless a restart of the
        clock was missed, or None at the start of the file.
        """
        info, resumed, floor_s = self._info, None, None
        try:
            if info.may_restart or (self._keyframes and is_unindexed(info)):
                if earlier := self._keyframes and _usable(self._keyframes, time_s):
                    self._is_untouched = False
                    resumed = self._seek_keyframe(earlier, sound)
                    floor_s = resumed[0] - 1.0 if resumed else None
            elif time_s > 0:
                self._is_untouched = False
                self._seek_by_index(time_s + 2 * SLACK_S + info.origin_s)
                floor_s = -inf
        except av.FFmpegError:
            pass
        if floor_s is None and not self._is_untouched:
            self._file.rewind()
        self._is_untouched = False
        stored: Iterator[StoredPacket] = self._file.packets(sound=sound)
        if info.container == "mpeg" and floor_s is not None and info.video_index is not None:
            # After a seek, a program stream hands its first timestamp to the wrong picture.
            stamped = (s for s in stored if s.track is None and s.packet.pos is not None)
            list(islice(stamped, 2))
        return floor_s, TimestampNormaliser(info, resumed).retime(stored)

    def _seek_keyframe(self, earlier: Track, sound: bool) -> tuple[float, int] | None:
        """Go to the last of these keyframes, and give its time and shift, or None on failure."""
        time_s, (position, shift_ticks) = float(earlier.times_s[-1]), earlier.values[-1].tolist()
        if self._info.is_capture or self._info.container == "flv":
            self._file.seek_byte(position)
            return time_s, shift_ticks
        if is_unindexed(self._info):
            if self._info.container == "matroska" and earlier.values[0, 1] < shift_ticks:
                return None  # after a seek, FFmpeg drops what is stamped before the file's start
            self._file.seek_keyframe(position, time_s - shift_ticks * self._info.time_base)
            return -inf, shift_ticks
        if sound and self._info.container == "mov":
            return None  # each of its tracks would be sought apart
        # After a restart, the index may lead to another picture with the same timestamp.
        stored_s = time_s - shift_ticks * self._info.time_base + 2 * SLACK_S
        self._seek_by_index(stored_s)
        first = next(self._file.packets(sound=False), None)
        shifts = earlier.values[:, 1]
        since = earlier.values[shifts == shift_ticks][0, 0] if shifts[0] != shift_ticks else 0
        if first is None or not since <= (first.packet.pos or 0) <= position:
            return None
        self._seek_by_index(stored_s)
        return -inf, shift_ticks

    def _seek_by_index(self, stored_s: float) -> None:
        if self._info.video_index is None:
            self._file.container.seek(int(stored_s * av.time_base))
        else:
            self._file.container.seek(int(stored_s / self._info.time_base), stream=self.video)


def _usable(keyframes: Track, time_s: float) -> Track:
    """The keyframes before that time, less one that a restart of the clock follows.

    The first sound after such a keyframe could belong to either clock.
    """
    earlier, later = keyframes.between(0, time_s), keyframes.between(time_s, inf)
    if earlier and later and earlier.values[-1, 1] != later.values[0, 1]:
        return earlier.between(0, earlier.times_s[-1])
    return earlier
