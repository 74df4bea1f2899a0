"""The exact edges of a clip in a skimmed game, from the few frames around each.

Skimming knows of a cut only that it lies between two decoded pictures, and may overlook one.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from gpu_pipeline.core.events import Event
from gpu_pipeline.core.segments import RankedPlay
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.media.packets import DecodeOptions, fast_decode_options
from gpu_pipeline.media.probe import MediaInfo
from gpu_pipeline.media.seek import SpanReader

STRAY_S = 0.4  # so little of another shot at an edge is shed
MOST_SHED_S = 1.2
FRAME_S = 0.045  # a step needs the frame before it too
SIZE = (64, 36)
DECODED_WIDTH = 256
# A step is the mean change from one frame to the next, in grey levels.
LEAST_CUT_STEP = 8.0
UNEXPECTED_RATIO = 3.0  # over the usual step, where no cut is known
EXPECTED_RATIO = 1.5  # and where one is
# A cut between two fields takes two like steps, and the frame between belongs to neither shot.
LIKE_STEP_SHARE = 0.6

InexactCuts = dict[float, float]  # from a cut's time to that of the last picture seen before it


def inexact_cuts(events: Iterable[Event]) -> InexactCuts:
    return {
        event.start_s: event.details["after_s"]
        for event in events
        if event.kind == "cut" and not event.details.get("exact", True)
    }


def with_exact_edges(
    play: RankedPlay, cuts: InexactCuts, info: MediaInfo, keyframes: Track | None, *, replays: bool
) -> RankedPlay:
    """The play with its clip, and on request its replay, opening and closing on their own shots."""
    decoding = DecodeOptions(threads=1)
    fast = fast_decode_options(info, decoding, DECODED_WIDTH)
    with SpanReader(info, keyframes, decoding=decoding, decoder_options=fast) as reader:

        def exact(start_s: float, end_s: float) -> Span:
            spare_s = min(MOST_SHED_S, (end_s - start_s) / 4)
            first_s = _start(reader, start_s, cuts.get(start_s, start_s), start_s + spare_s)
            last_s = _end(reader, end_s, cuts.get(end_s, end_s), end_s - spare_s)
            return (first_s, last_s) if first_s < last_s else (start_s, end_s)

        start_s, end_s = exact(play.clip_start_s, play.clip_end_s)
        play = replace(play, clip_start_s=start_s, clip_end_s=end_s)
        if replays and play.replay_start_s is not None and play.replay_end_s is not None:
            start_s, end_s = exact(play.replay_start_s, play.replay_end_s)
            play = replace(play, replay_start_s=start_s, replay_end_s=end_s)
    return play


def with_safe_edges(play: RankedPlay, cuts: InexactCuts) -> RankedPlay:
    """Without the source: stop before the frames in which a cut is known to lie."""

    def end(start_s: float, end_s: float) -> float:
        return after_s if (after_s := cuts.get(end_s, end_s)) > start_s else end_s

    play = replace(play, clip_end_s=end(play.clip_start_s, play.clip_end_s))
    if play.replay_start_s is None or play.replay_end_s is None:
        return play
    return replace(play, replay_end_s=end(play.replay_start_s, play.replay_end_s))


def no_earlier(exact: RankedPlay, listed: RankedPlay) -> RankedPlay:
    """The exact play without what it has gained at its starts, so that it fits where it did."""
    exact = replace(exact, clip_start_s=max(exact.clip_start_s, listed.clip_start_s))
    if exact.replay_start_s is None or listed.replay_start_s is None:
        return exact
    return replace(exact, replay_start_s=max(exact.replay_start_s, listed.replay_start_s))


def _start(reader: SpanReader, start_s: float, after_s: float, latest_s: float) -> float:
    steps = _steps(reader, after_s, min(start_s + STRAY_S, latest_s))
    start_s = max(_expected(steps, after_s, start_s), default=start_s)
    shed_s = max([start_s, *(s for s in _unexpected(steps) if s <= start_s + STRAY_S + 1e-3)])
    # In a quick montage the next shot may be as brief.
    return _start(reader, shed_s, shed_s, latest_s) if shed_s > start_s else start_s


def _end(reader: SpanReader, end_s: float, after_s: float, earliest_s: float) -> float:
    steps = _steps(reader, after_s - STRAY_S - FRAME_S, end_s)
    # Where no frame stands out the change is gradual, and only the picture before it is clean.
    end_s = min(_expected(steps, after_s, end_s), default=after_s)
    from_s = max(end_s - STRAY_S - 1e-3, earliest_s)
    shed_s = min([end_s, *(s for s in _unexpected(steps) if s >= from_s)])
    return _end(reader, shed_s, shed_s, earliest_s) if shed_s < end_s else end_s


def _steps(reader: SpanReader, first_s: float, last_s: float) -> Track:
    """The step to each frame after the first of these times, up to and with the last."""
    reformatter, times_s, pictures = VideoReformatter(), [], []
    for time_s, frame, *_ in reader.pictures(max(0.0, first_s), last_s + 0.005):
        small = reformatter.reformat(frame, *SIZE, "yuv444p", interpolation="AREA", threads=1)
        times_s.append(time_s)
        pictures.append(small.to_ndarray().astype(np.float32))
    changes = [abs(later - earlier).sum(0).mean() for earlier, later in pairwise(pictures)]
    return Track(np.array(times_s[1:]), np.array(changes))


def _usual(steps: NDArray[np.float32]) -> float:
    """High enough for a picture that holds each of its frames two or three times."""
    return float(np.quantile(steps, 0.75, method="lower")) if len(steps) else 0.0


def _expected(steps: Track, after_s: float, by_s: float) -> list[float]:
    """The times of the largest steps where a cut is known to lie, if they stand out."""
    within = steps.between(after_s + 1e-3, by_s + 1e-3)
    largest = within.values.max(initial=0)
    if largest <= EXPECTED_RATIO * _usual(steps.values):
        return []
    least = max(LIKE_STEP_SHARE * largest, EXPECTED_RATIO * _usual(steps.values))
    return list(within.times_s[within.values > least].tolist())


def _unexpected(steps: Track) -> list[float]:
    least = max(LEAST_CUT_STEP, UNEXPECTED_RATIO * _usual(steps.values))
    return list(steps.times_s[steps.values > least].tolist())
