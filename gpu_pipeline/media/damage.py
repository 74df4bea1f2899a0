"""Keeps count of what came out of a source, and judges from that what is missing."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core import spans
from gpu_pipeline.core.events import Event
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.media.probe import MediaInfo
from gpu_pipeline.media.timestamps import TimedPacket

# A variable frame rate leaves shorter holes, so those count only beside other damage.
PICTURE_HOLE_S = 1.0
HELD_PICTURE_S = 10.0  # where an index or unbroken sound shows that the hole was meant
JOIN_FRAMES = 8
SOUND_HOLE_S = 0.25
# Sound often starts or stops a little apart from the picture.
SOUND_EDGE_S = 5.0
DECLARED_SLACK_S = 0.03
# A capture's end is lost if it gave no packets for this share or this long, and these bytes.
UNREAD_SHARE, UNREAD_S, UNREAD_BYTES = 0.02, 3.0, 100_000

BLANK_RUN = bytes(64)
NOT_ZERO = re.compile(rb"[^\0]")

WHOLE_GAME: Span = (0.0, inf)
# The codes in the track "gaps". The last is a hole in the sound that the index itself declares.
PICTURE, SOUND, DECLARED_SOUND = range(3)
LOSSES = ("picture", "sound", "sound")


@dataclass(frozen=True, kw_only=True)
class ReadLog:
    """What was seen in a span of a source. Nothing is judged yet, so logs can be joined."""

    span: Span = WHOLE_GAME
    end_s: float  # of the last picture, or of the sound if the source has no picture
    read_bytes: int
    frames_s: NDArray[np.float64]
    keyframes: Track  # each row is a byte position and the clock's shift there
    damaged_s: list[float]
    holes: list[Span]  # in the pictures' timestamps
    excused_s: list[float] = field(default_factory=list)  # flagged, yet with all their bytes
    decoded_s: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    undecoded: list[Span] = field(default_factory=list)  # packets went in, and nothing came out
    heard: list[Span] = field(default_factory=list)
    unfilled: list[Span] = field(default_factory=list)  # sound packets outlast their sound

    def within(self, span: Span) -> "ReadLog":
        """Keep what belongs to the span."""
        start_s, end_s = span[0] or -inf, span[1]

        def clipped(found: list[Span]) -> list[Span]:
            return spans.subtract(found, [(-inf, start_s), (end_s, inf)])

        return ReadLog(
            span=span,
            end_s=min(self.end_s, end_s),
            read_bytes=self.read_bytes,
            frames_s=self.frames_s[(self.frames_s >= start_s) & (self.frames_s < end_s)],
            keyframes=self.keyframes.between(start_s, end_s),
            damaged_s=[time_s for time_s in self.damaged_s if start_s <= time_s < end_s],
            holes=[hole for hole in self.holes if start_s <= hole[1] < end_s],
            excused_s=[time_s for time_s in self.excused_s if start_s <= time_s < end_s],
            decoded_s=self.decoded_s[(self.decoded_s >= start_s) & (self.decoded_s < end_s)],
            undecoded=clipped(self.undecoded),
            heard=clipped(self.heard),
            unfilled=clipped(self.unfilled),
        )

    @staticmethod
    def join(logs: Sequence["ReadLog"]) -> "ReadLog":
        """Join the logs of spans that follow each other."""
        return ReadLog(
            span=(logs[0].span[0], logs[-1].span[1]),
            end_s=max(log.end_s for log in logs),
            read_bytes=max(log.read_bytes for log in logs),
            frames_s=np.concatenate([log.frames_s for log in logs]),
            keyframes=Track.join([log.keyframes for log in logs]),
            damaged_s=[time_s for log in logs for time_s in log.damaged_s],
            holes=[hole for log in logs for hole in log.holes],
            excused_s=[time_s for log in logs for time_s in log.excused_s],
            decoded_s=np.concatenate([log.decoded_s for log in logs]),
            undecoded=[span for log in logs for span in log.undecoded],
            heard=[span for log in logs for span in log.heard],
            unfilled=[span for log in logs for span in log.unfilled],
        )


class DamageTracker:
    """Logs what packets show without being decoded."""

    def __init__(self, info: MediaInfo) -> None:
        self._may_be_blanked = info.codec in ("h264", "hevc")
        self._frame_s = float(1 / info.rate)
        self._info = info
        self.end_s = 0.0
        self._last_decode_s: float | None = None
        self._frames_s = array("d")
        self._holes: list[Span] = []
        self._blanked_s: list[float] = []
        self._flagged_s: list[float] = []
        self._excused_s: list[float] = []
        self._clock: tuple[int, int | None] | None = None
        self._keyframes_s, self._places = array("d"), array("q")
        self._read_bytes = self._position = 0

    def see(self, timed: TimedPacket) -> bool:
        """Note a packet, and say whether it is a broken picture."""
        packet = timed.packet
        if packet.pos is not None and timed.bytes_before is not None:
            self._read_bytes = max(self._read_bytes, timed.bytes_before + packet.pos + packet.size)
            if timed.is_picture:
                self._position = packet.pos  # in a program stream, not every packet knows its own
        if not timed.is_picture or packet.is_discard or timed.time_s < -1e-4:
            return False
        if packet.is_keyframe and not packet.is_corrupt:
            self._keyframes_s.append(timed.time_s)
            self._places.extend((self._position, timed.shift_ticks))
        if (clock := (timed.shift_ticks, timed.bytes_before)) != self._clock:
            # Where recordings are joined, the demuxer flags the last packet even if it is whole.
            join_s = timed.time_s - JOIN_FRAMES * self._frame_s
            self._flagged_s = [time_s for time_s in self._flagged_s if time_s < join_s]
            self._clock = clock
        if timed.is_excused:
            self._excused_s.append(timed.time_s)
        is_broken = packet.is_corrupt or (self._may_be_blanked and is_blanked(bytes(packet)))
        if is_broken:
            (self._flagged_s if packet.is_corrupt else self._blanked_s).append(timed.time_s)
        if self._last_decode_s is not None and packet.dts is not None:
            step_s = timed.decode_time_s - self._last_decode_s
            if step_s > 1.75 * self._frame_s:
                self._holes.append(
                    (min(self.end_s, timed.time_s - step_s + self._frame_s), timed.time_s)
                )
        self._last_decode_s = None if packet.dts is None else timed.decode_time_s
        if not self._is_second_field(timed):
            self._frames_s.append(timed.time_s)
        self.end_s = max(self.end_s, timed.time_s + min(timed.duration_s, HELD_PICTURE_S))
        return is_broken

    def _is_second_field(self, timed: TimedPacket) -> bool:
        step_s = timed.time_s - self._frames_s[-1] if self._frames_s else 0.0
        # An MP4's count of packets has to match its index.
        return not self._info.indexed_frames and self._info.is_second_field(step_s)

    def log(self) -> ReadLog:
        order = np.argsort(self._keyframes_s, kind="stable")
        places = np.array(self._places).reshape(-1, 2)
        return ReadLog(
            end_s=self.end_s,
            read_bytes=self._read_bytes,
            frames_s=np.array(self._frames_s),
            keyframes=Track(np.array(self._keyframes_s)[order], places[order]),
            damaged_s=self._blanked_s + self._flagged_s,
            holes=self._holes,
            excused_s=self._excused_s,
        )


def seek_points(log: ReadLog) -> Track:
    """Make the track "keyframes", with at most one a second."""
    rows, last_s = [], -inf
    for row, time_s in enumerate(log.keyframes.times_s.tolist()):
        if time_s > last_s + 0.9:
            rows.append(row)
            last_s = time_s
    return Track(log.keyframes.times_s[rows], log.keyframes.values[rows])


def find_gaps(info: MediaInfo, log: ReadLog) -> Track:
    """Make the track "gaps": for each lost stretch, its end and the code of what was lost.

    Only the log of a whole game shows that its end is missing.
    """
    frame_s, keyframes_s = float(1 / info.rate), log.keyframes.times_s

    def to_keyframe(start_s: float, after_s: float) -> Span:
        later_s = keyframes_s[np.searchsorted(keyframes_s, after_s, "right") :]
        return start_s, float(later_s[0]) if len(later_s) else max(log.end_s, after_s + frame_s)

    sound = _sound_gaps(info, log) if info.has_sound and info.video_index is not None else []
    damaged_s = np.array(log.damaged_s)
    files = [file.info for file in info.files] or [info]
    if files[-1].is_capture and log.span[1] == inf and len(log.frames_s):
        # A capture stops anywhere, so its last picture need not be whole.
        damaged_s = damaged_s[np.abs(damaged_s - log.frames_s[-1]) > 0.75 * frame_s]
    picture = [to_keyframe(time_s, time_s) for time_s in damaged_s.tolist()] + log.undecoded
    may_hold = all(not one.is_capture and (log.heard or one.container == "mov") for one in files)
    longest_s = HELD_PICTURE_S if may_hold else PICTURE_HOLE_S
    nearby = [(start_s - 1, end_s + 1) for start_s, end_s in picture + sound]
    # Counters that skip between two whole pictures may have skipped others.
    nearby += [(time_s - JOIN_FRAMES * frame_s, time_s + 1) for time_s in log.excused_s]
    beside_damage = spans.inside(nearby, [start_s for start_s, _ in log.holes])
    for (start_s, end_s), is_beside in zip(log.holes, beside_damage, strict=True):
        if is_beside or end_s - start_s > longest_s:
            picture.append(to_keyframe(max(0.0, start_s), end_s - 1e-3))
    if log.span == WHOLE_GAME:
        picture += _missing_end(info, log)
    picture += spans.subtract(list(info.lost), [(-inf, log.span[0]), (log.span[1], inf)])
    picture = spans.merge(picture, within_s=frame_s)
    sound = [gap for gap in spans.subtract(sound, picture) if gap[1] - gap[0] > SOUND_HOLE_S]
    rows = [(*gap, PICTURE) for gap in picture]
    rows += [(*gap, DECLARED_SOUND if _is_declared(info, log, gap) else SOUND) for gap in sound]
    table = np.array(sorted(rows), np.float64).reshape(-1, 3)
    return Track(table[:, 0], table[:, 1:])


def is_read_whole(gaps: Track) -> bool:
    """Whether nothing was lost but sound that the recording never had, by its own index."""
    return all(code == DECLARED_SOUND for _, code in gaps.values.tolist())


def _sound_gaps(info: MediaInfo, log: ReadLog) -> list[Span]:
    edges_s = [0.0, log.end_s, *(file.start_s for file in info.files)]

    def longest_s(start_s: float, end_s: float) -> float:
        return SOUND_EDGE_S if any(start_s <= s <= end_s for s in edges_s) else SOUND_HOLE_S

    return [
        (start_s, end_s)
        for start_s, end_s in spans.subtract([(log.span[0], log.end_s)], log.heard)
        if end_s - start_s > longest_s(start_s, end_s) or end_s - start_s == log.end_s
    ]


def _is_declared(info: MediaInfo, log: ReadLog, gap: Span) -> bool:
    """Whether an intact index gives all of a hole to sound packets that were decoded."""
    length_s = gap[1] - gap[0]
    # A garbled duration pushes all later sound past the picture, where an edit list may hide it.
    if not info.indexed_frames or info.is_cut_short or info.hides_sound:
        return False
    overrun_s = max((end_s for _, end_s in log.heard + log.unfilled), default=0.0) - log.end_s
    unexplained_s = length_s - spans.overlap_s(spans.merge(log.unfilled), *gap)
    return unexplained_s < DECLARED_SLACK_S and overrun_s < length_s / 2


def _missing_end(info: MediaInfo, log: ReadLog) -> list[Span]:
    if info.files:
        last, start_s = info.files[-1], info.files[-1].start_s
        own = replace(
            log,
            end_s=log.end_s - start_s,
            read_bytes=log.read_bytes - (info.size_bytes - last.info.size_bytes),
            frames_s=log.frames_s[log.frames_s > start_s - 1e-4],
            keyframes=log.keyframes.between(start_s - 1e-4, inf),
            heard=[(from_s - start_s, to_s - start_s) for from_s, to_s in log.heard],
        )
        return [(from_s + start_s, to_s + start_s) for from_s, to_s in _missing_end(last.info, own)]
    end_s, frame_s = log.end_s, float(1 / info.rate)
    if info.may_restart:
        # The header may know no length, but bytes that gave no packets held some.
        share = min(UNREAD_SHARE, UNREAD_S / max(end_s, UNREAD_S))
        if info.size_bytes - log.read_bytes > max(UNREAD_BYTES, share * info.size_bytes):
            return [(end_s, end_s * info.size_bytes / max(1, log.read_bytes))]
        if info.is_capture or len(np.unique(log.keyframes.values[:, 1])) > 1:
            return []
    reached_s = end_s + 3.5 * frame_s  # headers differ over B-frames' delay
    if info.claim_includes_sound:
        reached_s = max([end_s, *(until_s for _, until_s in log.heard)]) + 0.5
    lacks_frames = info.is_cut_short or len(log.frames_s) < info.indexed_frames
    if lacks_frames or (not info.indexed_frames and info.duration_s > reached_s):
        return [(end_s, max(info.duration_s, end_s + frame_s))]
    return []


def is_blanked(packet: bytes) -> bool:
    """Whether part of an H.264 or HEVC packet was lost to zeros, as by a bad sector.

    Neither codec allows three zero bytes in a row inside a unit, so this needs no decoder.
    """
    end = 0
    while (start := packet.find(BLANK_RUN, end)) >= 0:
        after = NOT_ZERO.search(packet, start)
        if after is None:
            return False  # padding
        end, unit = after.start(), 0
        while unit <= start:  # in MP4 and Matroska, each unit begins with its length
            unit += 4 + int.from_bytes(packet[unit : unit + 4])
        if packet[end] != 1 and not end - 4 < unit <= end:  # or it is padding before the next unit
            return True
    return False


def gap_events(gaps: Track) -> list[Event]:
    return [
        Event("gap", start_s, end_s, {"lost": LOSSES[int(loss)]})
        for start_s, (end_s, loss) in zip(gaps.times_s.tolist(), gaps.values.tolist(), strict=True)
    ]


def describe_gaps(gaps: list[Event]) -> str:
    """Say what was lost, for a game's `reason`."""
    shown = [f"{gap.details['lost']} {gap.start_s:.1f}-{gap.end_s:.1f} s" for gap in gaps[:3]]
    more = f" and {len(gaps) - 3} more" if len(gaps) > 3 else ""
    lost_s = sum(gap.end_s - gap.start_s for gap in gaps)
    return f"{lost_s:.1f} s missing or damaged: {', '.join(shown)}{more}"
