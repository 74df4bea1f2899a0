"""Gathering caption bytes and subtitle cues from packets, as tracks that join like any other."""

import json

import av
import numpy as np

from gpu_pipeline.core.events import Event
from gpu_pipeline.core.tracks import Track, Tracks
from gpu_pipeline.media.probe import MediaInfo
from gpu_pipeline.media.text.captions import caption_events
from gpu_pipeline.media.text.cues import Cue, decode_lines, subtitle_events
from gpu_pipeline.media.timestamps import TimedPacket

# "captions": a row is a field and a pair of CEA-608 bytes. Fields 0 and 1 come with the picture,
# and 2 and 3 from a caption track. "subtitles": a row is one byte of a cue's line of JSON.
TEXT_TRACKS = ("captions", "subtitles")

# What precedes ATSC A/53 caption data: registered SEI user data, or MPEG-2's own.
SEI_START = b"\xb5\x00\x31GA94\x03"
CAPTION_STARTS = {"h264": SEI_START, "hevc": SEI_START, "mpeg2video": b"\0\0\x01\xb2GA94\x03"}
LONGEST_CAPTION_BYTES = 128
HEADERS_WITHIN_BYTES = 4096


class TextCollector:
    """Sees packets in the order of the file, and decodes no picture."""

    def __init__(self, info: MediaInfo) -> None:
        self._info = info
        self._starts = {CAPTION_STARTS.get(codec, b"") for codec in info.codec.split("+")} - {b""}
        self._pairs: list[tuple[float, bytes]] = []
        self._cues: list[tuple[float, bytes]] = []
        self._seen: set[tuple[int, int | None, bytes]] = set()

    def add_picture(self, timed: TimedPacket) -> None:
        for start in self._starts:
            self._add_captions(timed, start)

    def _add_captions(self, timed: TimedPacket, start: bytes) -> None:
        if start not in bytes(memoryview(timed.packet)[:HEADERS_WITHIN_BYTES]):
            return  # searching every picture whole would cost as much as reading it
        content, at = bytes(timed.packet), 0
        while (at := content.find(start, at)) >= 0:  # each field may bring its own
            at += len(start)
            data = content[at : at + LONGEST_CAPTION_BYTES]
            if start == SEI_START:
                data = data.replace(b"\0\0\3", b"\0\0")  # emulation prevention
            if data and data[0] & 0x40:
                self._add_pairs(timed.time_s, data[2 : 2 + 3 * (data[0] & 0x1F)], first_field=0)

    def add_text(self, packet: av.Packet) -> None:
        """Take a packet of a caption or subtitle track. After a seek it may come again."""
        key = (packet.stream_index, packet.pts, bytes(packet))
        if packet.pts is None or key in self._seen:
            return
        self._seen.add(key)
        tick_s = float(packet.time_base or 0)
        time_s = packet.pts * tick_s - float(self._info.origin_s)
        assert packet.stream is not None
        if packet.stream.codec_context.codec.canonical_name == "eia_608":
            self._add_pairs(time_s, bytes(packet), first_field=2)
        elif lines := decode_lines(packet):
            end_s = time_s + (packet.duration or 0) * tick_s
            cue = json.dumps([packet.stream_index, end_s, lines])
            self._cues.append((time_s, f"{cue}\n".encode()))

    def finish(self) -> Tracks:
        return {"captions": _track(self._pairs, 3), "subtitles": _track(self._cues, 1)}

    def _add_pairs(self, time_s: float, triplets: bytes, first_field: int) -> None:
        for at in range(0, len(triplets) - 2, 3):
            flags, high, low = triplets[at : at + 3]
            is_608 = flags & 0b110 == 0b100
            if is_608 and (high | low) & 0x7F:  # all else is CEA-708 or padding
                self._pairs.append((time_s, bytes((first_field + (flags & 1), high, low))))


def _track(pieces: list[tuple[float, bytes]], width: int) -> Track:
    """Put the pieces in the order in which they are shown, as rows of `width` bytes."""
    ordered = sorted(pieces, key=lambda piece: piece[0])
    counts = [len(content) // width for _, content in ordered]
    times_s = np.array([max(0.0, time_s) for time_s, _ in ordered], np.float64).repeat(counts)
    content = bytearray().join(content for _, content in ordered)
    return Track(times_s, np.frombuffer(content, np.uint8).reshape(-1, width))


def embedded_words(tracks: Tracks, duration_s: float) -> list[Event]:
    """Turn what a collector has gathered into `words` events."""
    events, track = caption_events(tracks["captions"], duration_s), tracks["subtitles"]
    cues: dict[int, list[Cue]] = {}
    starts_s = track.times_s[track.values.ravel() == ord("\n")].tolist()
    for start_s, line in zip(starts_s, track.values.tobytes().splitlines(), strict=True):
        index, end_s, lines = json.loads(line)
        cues.setdefault(index, []).append(Cue(start_s, end_s, lines))
    for index, own in cues.items():
        events += subtitle_events(own, f"stream {index}")
    return events
