"""What a container's header and index promise of its length and its clock."""

import re
from fractions import Fraction
from typing import IO

import av
import numpy as np
from av.container import InputContainer

from gpu_pipeline.media.containers import read_tag
from gpu_pipeline.media.transport.tables import read_at

PADDING_PACKETS = 4  # an audio encoder adds no more at the ends
LONGEST_LOSS_S = 1800.0  # a longer jump is another recording's clock, not a lost stretch
HEAD_BYTES = 1 << 17
MOST_BOXES = 16  # at the top level of a finished MP4
MATROSKA_SEGMENT = bytes.fromhex("18538067")


def may_restart(container: InputContainer, file: IO[bytes]) -> bool:
    """Whether recordings may be joined in the file."""
    name, head = container.format.name.split(",")[0], read_at(file, 0, HEAD_BYTES)
    if name == "matroska" and (at := head.find(MATROSKA_SEGMENT) + 4) > 4:
        # A finished file is one segment, whose size is given. A live one says "unknown".
        width = 9 - head[at].bit_length()
        size = int.from_bytes(head[at : at + width]) & (1 << 7 * width) - 1
        end = min(at + width + size, container.size or 0)
        return size == (1 << 7 * width) - 1 or read_at(file, end, 4) == head[:4]
    if name == "mov" and b"mvex" in head:  # fragments carry their own timestamps
        for video in container.streams.video[:1]:
            steps = np.diff([entry.timestamp for entry in video.index_entries])
            return bool(
                ((steps < 0) | (steps * float(video.time_base or 0) > LONGEST_LOSS_S)).any()
            )
    return name in ("mpegts", "mpeg", "flv")


def length_from(origin_s: Fraction, claim_s: float) -> float:
    """The length that a header claims. Most give the clock's reading at the end."""
    return float(claim_s - origin_s) if 0 < origin_s < claim_s else claim_s


def length_s(video: av.VideoStream, origin_s: Fraction) -> float | None:
    """The picture's own length, if the header gives it. Matroska keeps its end in a tag."""
    if video.container.format.name == "avi" and video.frames:
        # FFmpeg shortens an AVI's duration to match what is left of the file.
        return float(video.frames * (video.time_base or 0))
    if video.duration:
        claim_s = float(video.duration * (video.time_base or 0))
        is_fragmented = video.container.format.name.startswith("mov") and not video.frames
        return length_from(origin_s, claim_s) if is_fragmented else claim_s
    tag = read_tag(video.metadata, "duration") or ""
    if end := re.fullmatch(r"(\d{1,3}):(\d\d):(\d\d\.?\d*)", tag):
        return length_from(origin_s, 3600 * int(end[1]) + 60 * int(end[2]) + float(end[3]))
    return None


def indexes_missing_bytes(container: InputContainer, size_bytes: int) -> bool:
    indexes = (stream.index_entries for stream in container.streams)
    lasts = (index[len(index) - 1] for index in indexes if len(index))
    return any(last.pos + last.size > size_bytes for last in lasts)


def first_movie_share(file: IO[bytes], size_bytes: int) -> float:
    """The share of a finished MP4's bytes before another that was appended, which FFmpeg skips."""
    at = 0
    for _ in range(MOST_BOXES):
        box = read_at(file, at, 16) if at < size_bytes else b""
        size, kind = int.from_bytes(box[:4]), box[4:8]
        if not size or kind == b"moof":
            break
        if at and kind == b"ftyp":
            return at / size_bytes
        at += int.from_bytes(box[8:]) if size == 1 else size
    return 1.0


def hides_sound(container: InputContainer) -> bool:
    hidden = (stream.frames - len(stream.index_entries) for stream in container.streams.audio)
    return any(count > PADDING_PACKETS for count in hidden)


def indexed_frames(video: av.VideoStream) -> int:
    if not video.frames:  # a fragmented file's index grows as it is read
        return 0
    return sum(not entry.is_discard and entry.size > 0 for entry in video.index_entries)
