"""Breaks in which nothing moves: bars and tone, slates, black and freezes."""

from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core.events import Event, spans_of
from gpu_pipeline.core.parameters import StillParameters
from gpu_pipeline.core.spans import Span, covered_s, merge, runs, subtract, touching
from gpu_pipeline.core.track_layouts import THUMBNAIL, Look
from gpu_pipeline.core.tracks import Track, Tracks
from gpu_pipeline.detectors.loudness import decibels, live_energy

BLACK_MEAN = 0.05
BLACK_DEVIATION = 0.02
REFRESH_S = 0.8  # a keyframe redraws a still picture, which moves it for an instant
REFRESH_CHANGE = 0.005
BARS_CHROMA_SPREAD = 30
BARS_ROW_DIFFERENCE = 4
SILENT_DB = -60.0
TONE_SHARE = 0.5
TONE_SPREAD_DB = 1.0


Heard = Literal["tone", "silence", "life", "no track"]


def is_black(look: Track) -> NDArray[np.bool_]:
    return (look.values[:, Look.MEAN] < BLACK_MEAN) & (
        look.values[:, Look.DEVIATION] < BLACK_DEVIATION
    )


def find_stills(
    tracks: Tracks,
    events: list[Event],
    shot_edges_s: list[float],
    game: list[Span],
    parameters: StillParameters,
) -> list[Event]:
    """A break for each still picture that lasts long enough for its kind."""
    look, duration_s = tracks["look"], shot_edges_s[-1]
    # A change is measured since the sample before, and the first sample has none.
    changes = look.values[1:, Look.CHANGE]
    is_unmoved = changes < parameters.still_change
    # The frames that skimming leaves out end at a keyframe, so the two are measured as one.
    is_redrawn = (np.diff(look.times_s) > REFRESH_S) & (changes < REFRESH_CHANGE)
    is_unmoved[1:] |= is_unmoved[:-1] & is_redrawn[1:]
    unmoved = runs(is_unmoved, look.times_s[:-1], duration_s)
    black = runs(is_black(look), look.times_s, duration_s)
    stills = subtract(_shot_by_shot(merge(unmoved + black), shot_edges_s), spans_of(events, "gap"))
    # Where next to nothing ever moves, as in commentary under a caption, stillness is no evidence.
    always_still = covered_s(stills, 0, duration_s) > parameters.mostly_still * duration_s
    replays, cuts_s, energy = spans_of(events, "replay"), set(shot_edges_s), live_energy(tracks)

    def cue_of(still: Span) -> str | None:
        def mostly(spans: list[Span]) -> bool:
            return covered_s(spans, *still) > (still[1] - still[0]) / 2

        heard = _heard(tracks, energy, still)
        cells = tracks["thumbnail"].between(*still).values
        if always_still and heard == "life":
            return None
        if heard == "tone" or _shows_bars(cells):
            return "bars"
        if mostly(black):
            return "black"
        own_shot = still[0] in cuts_s and not mostly(game)
        if own_shot and heard == "silence":
            return "slate"
        waits_to_begin = still[0] in cuts_s and still[1] not in cuts_s and mostly(game)
        if (
            always_still
            or waits_to_begin
            or mostly(replays)
            or not _is_frozen(look.between(*still), cells, parameters)
        ):
            return None
        return "caption" if own_shot and heard == "life" else "freeze"

    shortest_s = dict.fromkeys(("bars", "black"), parameters.shortest_blank_s) | {
        "slate": parameters.shortest_slate_s,
        "freeze": parameters.shortest_freeze_s,
        "caption": parameters.shortest_caption_s,
    }
    lasting = merge(still for still in stills if still[1] - still[0] >= min(shortest_s.values()))
    hopeful = [run for run in merge(stills) if touching(lasting, *run)]  # judging one is dear
    cued = [(one, cue) for one in stills if touching(hopeful, *one) and (cue := cue_of(one))]
    sure = merge(still for still, cue in cued if still[1] - still[0] >= shortest_s[cue])
    # However short, a still picture that adjoins another, as in a line-up, is part of the break.
    joined = [run for run in merge(still for still, _ in cued) if touching(sure, *run)]
    return [Event("break", *still, {"cue": cue}) for still, cue in cued if touching(joined, *still)]


def _shot_by_shot(unmoved: list[Span], shot_edges_s: list[float]) -> list[Span]:
    """Join the spans across keyframes, divide them at cuts, and move edges near a cut onto it."""
    shots = list(pairwise(shot_edges_s))
    pieces: list[Span] = []
    for start_s, end_s in merge(unmoved, within_s=REFRESH_S):
        for shot_start_s, shot_end_s in touching(shots, start_s, end_s):
            first_s = shot_start_s if start_s - shot_start_s < 2 * REFRESH_S else start_s
            last_s = shot_end_s if shot_end_s - end_s < REFRESH_S else end_s
            still_s = covered_s(unmoved, max(first_s, start_s), min(last_s, end_s))
            if still_s > (last_s - first_s) / 3 and (not pieces or first_s >= pieces[-1][1]):
                pieces.append((first_s, last_s))
    return pieces


def _is_frozen(look: Track, thumbnails: NDArray[np.uint8], parameters: StillParameters) -> bool:
    if (
        not len(thumbnails)
        or np.percentile(look.values[:, Look.CHANGE], 25) > parameters.identical_change
    ):
        return False
    low, high = np.percentile(thumbnails, [20, 80], axis=0)
    return bool((high - low).max() <= parameters.still_cell_range)


def _shows_bars(thumbnails: NDArray[np.uint8]) -> bool:
    """Whether they show upright stripes of strong colours, growing darker to the right."""
    if not len(thumbnails):
        return False
    planes = np.median(thumbnails, axis=0).reshape(3, *THUMBNAIL)
    upright = np.abs(planes[:, 0] - planes[:, 1]).max() <= BARS_ROW_DIFFERENCE
    darkening = (np.diff(planes[0, 0, 1:-1]) < 0).all()
    return bool(upright and darkening and planes[1:, 0].std(1).min() > BARS_CHROMA_SPREAD)


def _heard(tracks: Tracks, energy: Track | None, span: Span) -> Heard:
    if energy is None:
        return "no track"
    level_db = decibels(energy.between(*span).values)
    if not len(level_db) or np.percentile(level_db, 70) < SILENT_DB:
        return "silence"
    low_db, high_db = np.percentile(level_db, [30, 70])
    tonality = tracks["tonality"].between(*span).values
    steady = high_db - low_db < TONE_SPREAD_DB
    return "tone" if steady and len(tonality) and np.median(tonality) > TONE_SHARE else "life"
