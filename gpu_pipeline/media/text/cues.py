"""Subtitle cues, from packets to `words` events."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import av
from av.container import InputContainer
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.subtitle import AssSubtitle

from gpu_pipeline.core.events import Event

TEXT_CODECS = ("ass", "eia_608", "mov_text", "ssa", "subrip", "text", "webvtt")
ADJACENT_S = 0.1
STYLE = re.compile(r"\{\\[^}]*\}")  # an override of ASS, in which FFmpeg gives all text


class Cue(NamedTuple):
    start_s: float
    end_s: float
    lines: list[str]


def text_streams(container: InputContainer) -> list[int]:
    """The indexes of the caption and subtitle tracks that hold text, not pictures of it."""
    contexts = {stream.index: stream.codec_context for stream in container.streams.subtitles}
    return [at for at, one in contexts.items() if one and one.codec.canonical_name in TEXT_CODECS]


def decode_lines(
    packet: av.Packet, decoder: SubtitleCodecContext | None = None
) -> list[str] | None:
    """The lines that a packet puts on screen, without styles; None if it changes nothing."""
    context = decoder or (packet.stream and packet.stream.codec_context)
    assert isinstance(context, SubtitleCodecContext)
    try:
        shown = context.decode2(packet)
    except av.FFmpegError:
        return None
    if not shown or not isinstance(last := shown[len(shown) - 1], AssSubtitle):
        return None
    text = STYLE.sub("", last.ass.decode(errors="replace").split(",", 8)[-1])
    rows = re.split(r"\\[Nn]|\n", text.replace("\\h", " "))
    return [line for row in rows if (line := " ".join(row.split()))]


def subtitle_events(cues: Iterable[Cue], track: str) -> list[Event]:
    """One event a cue. Lines that only scroll up from the cue before are not repeated."""
    events, before = [], Cue(0.0, 0.0, [])
    for cue in sorted(cues):
        scrolled = 0
        if cue.start_s - before.end_s <= ADJACENT_S and max(len(before.lines), len(cue.lines)) > 1:
            counts = range(1, len(cue.lines) + 1)
            scrolled = max((n for n in counts if before.lines[-n:] == cue.lines[:n]), default=0)
        if text := " ".join(cue.lines[scrolled:]):
            details = {"text": text, "origin": "subtitles", "track": track}
            events.append(Event("words", cue.start_s, max(cue.start_s, cue.end_s), details))
        before = cue
    return events
