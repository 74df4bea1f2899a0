"""Where a game is divided into chunks, and how each chunk finds its start."""

from collections.abc import Callable
from itertools import pairwise
from math import ceil, inf

import numpy as np

from gpu_pipeline.analysis.chunks import Chunk
from gpu_pipeline.analysis.extract import extract
from gpu_pipeline.analysis.pieces import WHOLE, Division
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.decoding.reader import OVERLAP_S
from gpu_pipeline.media.demuxer import SOUND_AHEAD_S, SOUND_LEAD_S, Demuxer
from gpu_pipeline.media.mixing import BLOCK_S
from gpu_pipeline.media.packets import DecodeOptions
from gpu_pipeline.media.probe import MediaInfo
from gpu_pipeline.media.sources import is_remote

CLOCK_SAMPLES = 16
# How far before its start a chunk begins to read.
LEAD_S = ceil(OVERLAP_S / BLOCK_S) * BLOCK_S + SOUND_LEAD_S + SOUND_AHEAD_S + 0.1


def plan_chunks(
    info: MediaInfo,
    options: DecodeOptions,
    division: Division,
    rest: Chunk = Chunk(),  # noqa: B008
    *,
    is_growing: bool = False,
    on_progress: Callable[[float], None] = lambda reached_s: None,
) -> list[Chunk]:
    """Divide the rest of a game into chunks of about one length.

    The last is open-ended, unless the source is growing: then it stops short of the unfinished
    tail, and there may be no chunk at all. A transport stream's chunks may rest on a guess, which
    `starts_right` checks.
    """
    is_indivisible = options.decoder == "decord" or info.video_index is None
    is_for_one = division == WHOLE and not is_growing
    if is_indivisible or (is_for_one and info.duration_s <= division.longest_s):
        return [rest]
    (start_s, end_s), keyframes, duration_s = rest.span, rest.keyframes, info.duration_s
    is_new = keyframes is None and not is_growing
    if is_new and info.container == "mpegts" and (guessed := _by_bytes(info, division)):
        return guessed
    if is_growing or info.may_restart or duration_s <= start_s:
        if is_for_one or is_remote(info.source):  # indexing would read all of it once more
            return [rest]
        index = extract(info, [], [], options, *rest, on_progress=on_progress)
        keyframes = Track.join([*filter(None, [keyframes]), index.tracks["keyframes"]])
        duration_s = index.duration_s
        if is_growing:
            duration_s = end_s = index.settled_s
    if end_s <= start_s:
        return []
    edges_s = np.linspace(start_s, duration_s, division.count(duration_s - start_s) + 1)[1:-1]
    inner_s = {s for s in ((edges_s / BLOCK_S).round() * BLOCK_S).tolist() if start_s < s < end_s}
    return [Chunk(span, keyframes) for span in pairwise([start_s, *sorted(inner_s), end_s])]


def _by_bytes(info: MediaInfo, division: Division) -> list[Chunk] | None:
    """Divide a transport stream without reading it, if samples show no restart of its clock."""
    if info.duration_s <= 0:
        return None
    count, lead = division.count(info.duration_s), (LEAD_S + BLOCK_S / 2) / info.duration_s
    edges = [number / count - lead for number in range(1, count) if number / count > lead]
    samples = ((np.arange(CLOCK_SAMPLES) + 0.5) / CLOCK_SAMPLES).tolist()
    found: dict[float, Track] = {}
    with Demuxer(info) as demuxer:
        tick_s = float(demuxer.video.time_base or 1)
        shift_ticks = -round(info.origin_s / tick_s)
        for share in sorted([*edges, *samples]):
            for key in demuxer.keyframe_near(share)[:1]:
                if key.pts is None or key.pos is None:
                    return None
                times_s = np.array([(key.pts + shift_ticks) * tick_s])
                found[share] = Track(times_s, np.array([[key.pos, shift_ticks]]))
    clock_s = [0.0, *(key.times_s[0] for key in found.values()), info.duration_s]
    if (np.diff(clock_s) < 0).any() or not found.keys() >= set(edges):
        return None
    starts: dict[float, Track | None] = {0.0: None}
    for keyframe in (found[share] for share in edges):
        starts[float(ceil((keyframe.times_s[0] + LEAD_S) / BLOCK_S) * BLOCK_S)] = keyframe
    return [Chunk(span, starts[span[0]]) for span in pairwise([*starts, inf])]
