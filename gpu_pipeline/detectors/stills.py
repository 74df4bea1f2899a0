"""Breaks in which nothing moves: bars and tone, slates, black and freezes."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core.spans import inside, merge, runs, spans_of, subtract
from gpu_pipeline.core.timeline import Event, Span, Track, Tracks
from gpu_pipeline.detectors.loudness import decibels, live_energy
from gpu_pipeline.detectors.span_search import covered_s, touching

BLACK_MEAN = 0.05
BLACK_DEVIATION = 0.02
STILL_CHANGE = 0.0012  # under a third of a grey level
REFRESH_S = 0.6  # a keyframe redraws a still picture, which moves it for an instant
SILENT_DB = -60.0
TONE_SHARE = 0.5
TONE_SPREAD_DB = 1.0

SHORTEST_BLACK_S = 1.0
SHORTEST_DEAD_S = 1.5  # over silence or tone
SHORTEST_FREEZE_S = 4.0  # over live sound: a caption or a held replay is shorter
MOSTLY_STILL = 0.6


def is_black(look: Track) -> NDArray[np.bool_]:
    return (look.values[:, 0] < BLACK_MEAN) & (look.values[:, 1] < BLACK_DEVIATION)


def find_stills(
    tracks: Tracks, events: list[Event], shot_edges_s: list[float], game_spans: list[Span]
) -> list[Event]:
    look, duration_s = tracks["look"], shot_edges_s[-1]
    # A change is measured since the sample before, and the first sample has none.
    unmoved = runs(look.values[1:, 2] < STILL_CHANGE, look.times_s[:-1], duration_s)
    black = runs(is_black(look), look.times_s, duration_s)
    stills = _shot_by_shot(merge([*unmoved, *black], within_s=REFRESH_S), unmoved, shot_edges_s)
    stills = subtract(stills, spans_of(events, "gap"))
    # A recording whose picture is only a caption is still a game if its sound is alive.
    radio = sum(end_s - start_s for start_s, end_s in stills) > MOSTLY_STILL * duration_s
    replays, starts_s = spans_of(events, "replay"), set(shot_edges_s)
    energy = live_energy(tracks)
    found = []
    for start_s, end_s in stills:
        length_s = end_s - start_s
        sound = _sound_in(tracks, energy, start_s, end_s)
        if sound == "tone":
            cue, least_s = "bars", SHORTEST_DEAD_S
        elif radio and sound == "live":
            continue
        elif covered_s(black, start_s, end_s) > length_s / 2:
            cue, least_s = "black", SHORTEST_BLACK_S
        elif start_s in starts_s and inside(touching(game_spans, start_s, end_s), start_s):
            continue  # a photograph of the game: it never moved, so it has not frozen
        elif sound == "silent" and start_s in starts_s:
            cue, least_s = "slate", SHORTEST_DEAD_S
        elif covered_s(replays, start_s, end_s) > length_s / 2:
            continue
        else:
            cue, least_s = "freeze", SHORTEST_FREEZE_S
        if length_s >= least_s:
            found.append(Event("break", start_s, end_s, {"cue": cue}))
    return found


def _shot_by_shot(stills: list[Span], unmoved: list[Span], shot_edges_s: list[float]) -> list[Span]:
    """Divide the spans at cuts, and move an edge that lies near a cut onto it."""
    shots = list(pairwise(shot_edges_s))
    pieces = []
    for start_s, end_s in stills:
        for shot_start_s, shot_end_s in touching(shots, start_s, end_s):
            first_s = shot_start_s if start_s - shot_start_s < REFRESH_S else start_s
            last_s = shot_end_s if shot_end_s - end_s < REFRESH_S else end_s
            if covered_s(unmoved, first_s, last_s) > (last_s - first_s) / 2:
                pieces.append((first_s, last_s))
    return pieces


def _sound_in(tracks: Tracks, energy: Track | None, start_s: float, end_s: float) -> str:
    """ "tone", "silent" or "live"; "none" in a game without sound."""
    if energy is None:
        return "none"
    level_db = decibels(energy.between(start_s, end_s).values)
    if not len(level_db) or np.median(level_db) < SILENT_DB:
        return "silent"
    low_db, high_db = np.percentile(level_db, [30, 70])
    tonality = tracks["tonality"].between(start_s, end_s).values
    steady = high_db - low_db < TONE_SPREAD_DB
    return "tone" if steady and len(tonality) and np.median(tonality) > TONE_SHARE else "live"
