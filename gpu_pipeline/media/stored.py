"""The packets of a source's picture and chosen tracks, with the timestamps that they were given."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from fractions import Fraction

import av
from av.container import InputContainer

from gpu_pipeline.media.containers import Opener, Prepared, as_fraction, read_packets
from gpu_pipeline.media.probe import MediaInfo
from gpu_pipeline.media.sources import open_source
from gpu_pipeline.media.survey.audio_streams import AudioTrack
from gpu_pipeline.media.text.cues import text_streams
from gpu_pipeline.media.timestamps import StoredPacket
from gpu_pipeline.media.transport.continuity import is_whole
from gpu_pipeline.media.transport.programmes import from_byte
from gpu_pipeline.media.transport.stretches import Selection, Stretch
from gpu_pipeline.media.transport.tables import Packets, Programme, read_at

OnText = Callable[[av.Packet], None] | None

OPEN_STRETCHES = 6  # packets that wait for their time still need their own stretch's decoder
CLUSTER_ID = b"\x1f\x43\xb6\x75"
SEARCHED_BYTES = 1 << 20


def open_stored(info: MediaInfo, opener: Opener, on_text: OnText) -> "StoredFile":
    if is_unindexed(info):
        return UnindexedFile(info, opener, on_text)
    has_tables = info.programme and info.video_index is not None
    return TransportFile(info, opener, on_text) if has_tables else StoredFile(info, opener, on_text)


def is_unindexed(info: MediaInfo) -> bool:
    """Whether it is a Matroska or MXF file that its recorder has not yet closed."""
    return info.container in ("matroska", "mxf") and not info.duration_s


class StoredFile(ExitStack):
    """A source whose streams never change."""

    container: InputContainer

    def __init__(self, info: MediaInfo, opener: Opener, on_text: OnText) -> None:
        super().__init__()
        self._info, self._opener, self._on_text = info, opener, on_text
        self._video_index = info.video_index
        self._tracks = {track.index: track for track in info.chosen_audio}
        try:
            self.rewind()
        except BaseException:
            self.close()
            raise

    @property
    def video(self) -> av.VideoStream:
        stream = self.container.streams[self._video_index or 0]
        assert isinstance(stream, av.VideoStream)
        return stream

    def rewind(self) -> None:
        self.close()
        source: str | Prepared = self._info.source
        if self._info.container == "mov" and self._info.may_restart:
            # By default FFmpeg hands out packets in the order of their timestamps.
            file = self.enter_context(open_source(self._info.source))
            source = Prepared(file, "mov", {"interleaved_read": "0"})
        self.container = self.enter_context(self._opener(source))

    def seek_byte(self, position: int) -> None:
        self.container.seek(position, unsupported_byte_offset=True)

    def seek_keyframe(self, position: int, stored_s: float) -> None:
        """Go to a keyframe whose place and timestamp are known."""
        self.seek_byte(position)

    def packets(self, *, sound: bool) -> Iterator[StoredPacket]:
        tracks = self._tracks if sound else {}
        indexes = [index for index in (self._video_index, *tracks) if index is not None]
        text = text_streams(self.container) if self._on_text else []
        for packet in read_packets(self.container, indexes + text):
            if self._on_text and packet.stream_index in text:
                self._on_text(packet)
                continue
            # FFmpeg hides the fragment after a restart, taking it for a repeat.
            is_hidden = packet.is_discard and self._info.may_restart
            yield StoredPacket(
                _shown(packet) if is_hidden else packet, tracks.get(packet.stream_index)
            )


def _shown(hidden: av.Packet) -> av.Packet:
    packet: av.Packet = av.Packet(bytes(hidden))
    for name in ("stream", "time_base", "pts", "dts", "duration", "is_keyframe"):
        setattr(packet, name, getattr(hidden, name))
    return packet


class UnindexedFile(StoredFile):
    """Sought by bytes: asked for a time, FFmpeg would read it from its start, or refuse."""

    def rewind(self) -> None:
        super().rewind()
        self._keyframe_s: Fraction | None = None

    def seek_byte(self, position: int) -> None:
        if self._info.container == "matroska":
            self.container.seek(0)  # only a seek by time makes the demuxer leave its cluster
            position = self._cluster_before(position)
        super().seek_byte(position)

    def seek_keyframe(self, position: int, stored_s: float) -> None:
        self.seek_byte(position)
        if self._info.container == "mxf":
            self._keyframe_s = Fraction(stored_s)

    def packets(self, *, sound: bool) -> Iterator[StoredPacket]:
        stored = super().packets(sound=sound)
        return stored if self._keyframe_s is None else _restamped(stored, self._keyframe_s)

    def _cluster_before(self, position: int) -> int:
        with open_source(self._info.source) as file:
            for end in range(position, 0, -SEARCHED_BYTES):
                start = max(0, end - SEARCHED_BYTES)
                if (at := read_at(file, start, end - start + 4).rfind(CLUSTER_ID)) >= 0:
                    return start + at
        return 0


def _restamped(packets: Iterator[StoredPacket], keyframe_s: Fraction) -> Iterator[StoredPacket]:
    """Stamp an MXF's packets from a keyframe on, as they would be without the seek.

    With no index, the demuxer only counts packets. Each picture is followed by its sound.
    """
    offsets: dict[int, int] = {}
    start_s = keyframe_s
    for stored in packets:
        packet = stored.packet
        if packet.stream_index not in offsets:
            tick_s = as_fraction(packet.time_base)
            first = (packet.dts or 0) if packet.pts is None else packet.pts
            offsets[packet.stream_index] = round(start_s / tick_s) - first
            if packet.dts is not None:
                start_s -= (first - packet.dts) * tick_s
        offset = offsets[packet.stream_index]
        packet.pts, packet.dts = (t if t is None else t + offset for t in (packet.pts, packet.dts))
        yield stored


class TransportFile(StoredFile):
    """One programme of a transport stream, whatever becomes of its streams."""

    def __init__(self, info: MediaInfo, opener: Opener, on_text: OnText) -> None:
        own = next(one for one in info.programmes if one.number == info.programme)
        others = frozenset(one.number for one in info.programmes) - {own.number}
        sound = tuple((track.pid, track.language) for track in info.chosen_audio)
        self._selection = Selection(own, others, info.video_pid, sound)
        self._stretches: deque[ExitStack] = deque()
        super().__init__(info, opener, on_text)

    @property
    def video(self) -> av.VideoStream:
        return self._video

    def rewind(self) -> None:
        self.close()
        self._file = self.enter_context(open_source(self._info.source))
        self.callback(self._close_stretches, 0)
        self._open(self._selection.programme, 0)

    def seek_byte(self, position: int) -> None:
        programme = self._selection.programme_at(self._file, position)
        if self._stretch.covers(position) and self._selection.picks(programme) == self._picks:
            super().seek_byte(position)
        else:
            self._open(programme, position + Packets(read_at(self._file, position, 4096)).first)

    def packets(self, *, sound: bool) -> Iterator[StoredPacket]:
        while True:
            if self._video_index is not None or (sound and self._tracks):
                for packet, track, _ in super().packets(sound=sound):
                    is_excused = track is None and packet.is_corrupt and self._is_whole(packet)
                    if is_excused:
                        packet.is_corrupt = False
                    yield StoredPacket(packet, track, is_excused)
            else:
                while self._stretch.after is None and self._stretch.read(1 << 18):
                    pass
            if self._stretch.after is None:
                return
            self._open(*self._stretch.after)

    def _is_whole(self, packet: av.Packet) -> bool:
        assert packet.stream is not None
        position, pid = packet.pos, packet.stream.id
        return position is not None and is_whole(self._file, position, packet.size, pid)

    def _open(self, programme: Programme, start: int) -> None:
        self._close_stretches(OPEN_STRETCHES)
        self._stretch = Stretch(self._file, self._selection, programme, start)
        self._picks = self._stretch.picks
        self._stretches.append(stack := ExitStack())
        prepared = from_byte(self._stretch, self._stretch.first_byte)
        self.container = stack.enter_context(self._opener(prepared))
        picture_pid, *sound_pids = (pick and pick[0] for pick in self._picks)
        streams = self.container.streams
        self._video_index = None
        for video in streams.video:
            if video.id == picture_pid and video.codec_context:
                self._video, self._video_index = video, video.index
        wanted: dict[int | None, AudioTrack]
        wanted = dict(zip(sound_pids, self._info.chosen_audio, strict=True))
        self._tracks = {s.index: wanted[s.id] for s in streams.audio if s.id in wanted}

    def _close_stretches(self, kept: int) -> None:
        while len(self._stretches) > kept:
            self._stretches.popleft().close()
