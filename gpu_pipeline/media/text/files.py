"""Reading .srt, .vtt and .scc files as `words` events on their game's clock."""

import io
import re
from fractions import Fraction
from pathlib import PurePosixPath

import av
import numpy as np

from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.events import Event
from gpu_pipeline.core.games import GameRecord
from gpu_pipeline.core.system import decode_text
from gpu_pipeline.core.timecode import LABEL, is_ntsc
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.media.sources import read_start
from gpu_pipeline.media.text.captions import caption_events
from gpu_pipeline.media.text.cues import Cue, decode_lines, subtitle_events

SUFFIXES = (".srt", ".vtt", ".scc")
MAX_BYTES = 32 << 20
SCC_LINE = re.compile(rf"^\s*{LABEL.pattern}((?:[ \t]+[0-9a-f]{{4}}\b)+)", re.I | re.M | re.ASCII)
SCC_RATE_HZ = 30
HOUR_S, DAY_S = 3600, 86_400
LEAD_S = 10.0  # a caption is loaded before it is shown, so maybe before the first picture
FIRST_CUE_WITHIN_S = 600.0


def read_words(path: str, record: GameRecord) -> list[Event]:
    """The words of a file that fall within the game. Raises MediaError if there are none."""
    content = read_start(path, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise MediaError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")
    try:
        text = decode_text(content)
    except UnicodeDecodeError as error:
        raise MediaError("it is not whole text; save it again as UTF-8") from error
    name = PurePosixPath(path).name.encode(errors="surrogateescape").decode(errors="replace")
    duration_s = record.duration_s or 0.0
    if name.lower().endswith(".scc"):
        events = caption_events(_scc_track(text, record), duration_s, name)
    else:
        events = subtitle_events(_cues(text, record), name)
    if not events:
        raise MediaError("no timed text can be read from it")
    inside = [event for event in events if event.end_s > 0 and event.start_s < duration_s]
    if not inside:
        raise MediaError("all of its times lie outside the game")
    return [Event(one.kind, max(0.0, one.start_s), one.end_s, one.details) for one in inside]


def _cues(text: str, record: GameRecord) -> list[Cue]:
    text = text.lstrip()
    form = "webvtt" if text.startswith("WEBVTT") else "srt"  # whatever the name says
    cues = []
    try:
        with av.open(io.BytesIO(text.encode(errors="replace")), "r", format=form) as container:
            for packet in container.demux():
                if packet.size and packet.pts is not None and (lines := decode_lines(packet)):
                    tick_s = float(packet.time_base or 0)
                    end_s = (packet.pts + (packet.duration or 0)) * tick_s
                    cues.append(Cue(packet.pts * tick_s, end_s, lines))
    except av.FFmpegError:
        return []
    # An editing program may write the times of the source's timecode.
    zero_s = _timecode_s(record) or 0.0
    if cues and zero_s > FIRST_CUE_WITHIN_S and 0 <= min(cues)[0] - zero_s <= FIRST_CUE_WITHIN_S:
        return [Cue(start_s - zero_s, end_s - zero_s, lines) for start_s, end_s, lines in cues]
    return cues


def _scc_track(text: str, record: GameRecord) -> Track:
    """FFmpeg's own reader takes non-drop timecode for real time, which is 3.6 s an hour out."""
    lines = SCC_LINE.findall(text.replace("\r", "\n"))
    if not lines:
        return Track(np.empty(0), np.empty((0, 3), np.uint8))
    labels_s = np.array([_label_s(line, SCC_RATE_HZ) for line in lines])
    labels_s = np.unwrap(labels_s, period=DAY_S)
    # Without a timecode that fits, the file counts from the whole hour before its first line.
    since_s = labels_s - (labels_s[0] + LEAD_S) // HOUR_S * HOUR_S
    if (zero_s := _timecode_s(record)) is not None:
        by_timecode_s = (labels_s - zero_s + DAY_S / 2) % DAY_S - DAY_S / 2
        if ((by_timecode_s >= 0) & (by_timecode_s < (record.duration_s or 0.0))).any():
            since_s = by_timecode_s
    if lines[0][3] == ":" and is_ntsc(Fraction(record.frame_rate or 0)):
        since_s = since_s * 1.001
    pairs = [np.frombuffer(bytes.fromhex(line[-1]), np.uint8).reshape(-1, 2) for line in lines]
    sent_s = [
        at + np.arange(len(one)) / SCC_RATE_HZ for at, one in zip(since_s, pairs, strict=True)
    ]
    values = np.pad(np.concatenate(pairs), ((0, 0), (1, 0)))
    return Track(np.maximum.accumulate(np.concatenate(sent_s)), values)


def _timecode_s(record: GameRecord) -> float | None:
    label = LABEL.fullmatch(record.start_timecode or "")
    rate_hz = round(Fraction(record.frame_rate or SCC_RATE_HZ))
    return _label_s(label.groups(), max(1, rate_hz)) if label else None


def _label_s(fields: tuple[str, ...], rate_hz: int) -> float:
    hours, minutes, seconds, _, frames = fields[:5]
    return int(hours) * HOUR_S + int(minutes) * 60 + int(seconds) + int(frames) / rate_hz
