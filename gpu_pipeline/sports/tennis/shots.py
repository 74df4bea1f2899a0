"""In-play shots: one colour fills the middle of the picture, and the court's lines confirm it."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray

from gpu_pipeline.core.events import shot_edges, spans_of
from gpu_pipeline.core.spans import Span, covered_s, merge, runs, subtract, touching
from gpu_pipeline.core.track_layouts import DOMINANT_COLOUR, CourtHint, Probe
from gpu_pipeline.core.tracks import Track, Tracks, known
from gpu_pipeline.kernels.video.colour import SAME_COLOUR, colour_distance
from gpu_pipeline.sports.base import GameData
from gpu_pipeline.sports.openings import long_gaps
from gpu_pipeline.sports.tennis.court import COURT_LIKE_SUPPORT
from gpu_pipeline.sports.tennis.parameters import ShotParameters, tennis_parameters

PROBE_INTERVAL_S = 5.0
PROBE_REACH_S = 10.0  # a court that is found is followed this far, unless a probe denies it
SETTLED_S = 0.5  # into a shot, when any dissolve is over
UNMOVED = {"court": 0.004, "player": 0.8}  # picture fractions and metres

Look = Callable[[float], NDArray[np.float32]]


def flat_shots(game_data: GameData) -> list[Span]:
    """Live shots, or parts of them, with a dominant colour. Only these can be in play."""
    parameters = tennis_parameters(game_data.parameters).shots
    colours = game_data.tracks["court_glance"]
    replays, gaps = spans_of(game_data.events, "replay"), long_gaps(game_data.events)
    found = []
    for shot in pairwise(shot_edges(game_data.events, game_data.duration_s)):
        replayed = covered_s(replays, *shot) > (shot[1] - shot[0]) / 2
        shortest_s = parameters.live_remainder_s if replayed else parameters.shortest_shot_s
        for part in subtract([shot], touching(replays, *shot) + touching(gaps, *shot)):
            if within := colours.between(*part):
                is_flat = within.values[:, CourtHint.SHARE] >= parameters.flat_share
                starts_s = np.append(part[0], within.times_s[1:])
                flat = merge(runs(is_flat, starts_s, part[1]), within_s=parameters.bridged_s)
                found += [span for span in flat if span[1] - span[0] >= shortest_s]
    return found


def survey_shots(game_data: GameData, look: Look) -> Track:
    """Search the shots with a hint of sidelines for the court, at keyframes if they have any.

    Those cost least to decode. `look` gives the rows of the pictures at a time.
    """
    parameters = tennis_parameters(game_data.parameters).shots
    hints, keyframes = game_data.tracks["court_glance"], game_data.tracks["keyframes"]
    rows: dict[float, NDArray[np.float32]] = {}
    for start_s, end_s in _own_shots(game_data):
        reached_s = start_s
        parts = max(1, round((end_s - start_s) / PROBE_INTERVAL_S))
        for part in pairwise(np.linspace(start_s, end_s, parts + 1).tolist()):
            lines = hints.between(*part).values[:, CourtHint.SIDELINES]
            is_hinted = len(lines) and np.percentile(lines, 60) >= parameters.hinted_line
            if not is_hinted or part[1] <= reached_s:
                continue
            keys_s = keyframes.between(part[0] - 1e-3, part[1]).times_s
            time_s = max(part[0], float(keys_s[0])) if len(keys_s) else part[0] + SETTLED_S
            for row in look(time_s)[:1]:
                rows[time_s] = row
                if row[Probe.SUPPORT] >= COURT_LIKE_SUPPORT:
                    reached_s = time_s + PROBE_REACH_S
    return _probes(rows)


def probe_shots(game_data: GameData, survey: Track, look: Look) -> Track:
    """Add to the survey's probes those of other shots in the colours of its courts."""
    parameters = tennis_parameters(game_data.parameters).shots
    hints, palette = game_data.tracks["court_glance"], court_colours(survey, parameters)
    rows: dict[float, NDArray[np.float32]] = {}
    for start_s, end_s in _own_shots(game_data):
        tried, seen = survey.between(start_s, end_s), hints.between(start_s, end_s)
        rows.update(zip(tried.times_s.tolist(), tried.values, strict=True))
        if (tried.values[:, Probe.SUPPORT] >= COURT_LIKE_SUPPORT).any() or not seen:
            continue
        filled = seen.values[:, CourtHint.SHARE] >= parameters.court_share
        bare = _is_among(seen.values, palette) & filled
        unsettled = tried and tried.times_s[-1] < start_s + SETTLED_S
        if unsettled or (not tried and bare.mean() > 0.5):
            time_s = min(start_s + 3 * SETTLED_S, (start_s + end_s) / 2)
            rows.update((time_s, row) for row in look(time_s)[:1])
    return _probes(rows)


def _own_shots(game_data: GameData) -> list[Span]:
    start_s, end_s = game_data.span
    return [shot for shot in flat_shots(game_data) if start_s < shot[1] <= end_s]


def _probes(rows: dict[float, NDArray[np.float32]]) -> Track:
    values = np.array([rows[time_s] for time_s in sorted(rows)], np.float32)
    return Track(np.array(sorted(rows)), values.reshape(-1, Probe.LINED + 1))


def court_colours(probes: Track, parameters: ShotParameters) -> NDArray[np.float32]:
    """The match's court colours [K, 3]: those under a fitted court, or failing that under lines."""
    fitted = probes.values[:, Probe.SUPPORT] >= COURT_LIKE_SUPPORT
    rows = fitted if fitted.any() else _is_lined(probes, parameters)
    return np.unique(np.round(probes.values[rows, DOMINANT_COLOUR] / 2) * 2, axis=0)


def spans_to_follow(game_data: GameData, probes: Track) -> list[Span]:
    """All of each shot that shows the court, up to the probes that do not."""
    parameters = tennis_parameters(game_data.parameters).shots
    spans = []
    for start_s, end_s in _own_shots(game_data):
        tried = probes.between(start_s, end_s)
        edges_s = [start_s, *tried.times_s.tolist(), end_s]
        found = np.flatnonzero(tried.values[:, Probe.SUPPORT] >= COURT_LIKE_SUPPORT)
        around = merge(
            (
                max(edges_s[at], edges_s[at + 1] - PROBE_REACH_S),
                min(edges_s[at + 2], edges_s[at + 1] + PROBE_REACH_S),
            )
            for at in found
        )
        spans += [_reaching(span, (start_s, end_s), parameters.bridged_s) for span in around]
    return spans


def in_play_spans(game_data: GameData) -> list[Span]:
    """One span for each live shot of the court. Those of neighbouring shots may touch."""
    parameters = tennis_parameters(game_data.parameters).shots
    probes = game_data.tracks["court_probes"]
    palette = court_colours(probes, parameters)
    spans = []
    for shot in flat_shots(game_data):
        support = game_data.tracks["court_support"].between(*shot)
        tried = probes.between(*shot)
        courtlike = _is_lined(tried, parameters) & _is_among(tried.values, palette)
        if support:
            seen_s = support.times_s[support.values >= COURT_LIKE_SUPPORT].tolist()
            seen = merge(zip(seen_s, seen_s, strict=True), within_s=parameters.bridged_s)
            spans += [_reaching(span, shot, parameters.shortest_shot_s) for span in seen]
        elif tried and courtlike.mean() > 0.5:
            spans.append(shot)  # a low or cropped view: in play, though nothing can be measured
    joined: list[Span] = []
    for start_s, end_s in spans:
        if joined and joined[-1][1] == start_s and _runs_on(game_data.tracks, start_s):
            start_s = joined.pop()[0]
        joined.append((start_s, end_s))
    return [span for span in joined if span[1] - span[0] >= parameters.shortest_shot_s]


def _runs_on(tracks: Tracks, cut_s: float) -> bool:
    """Whether court and player stay put across a cut, which was then only a flash or a graphic."""
    for name, furthest in UNMOVED.items():
        before = known(tracks[name].between(cut_s - SETTLED_S, cut_s))
        after = known(tracks[name].between(cut_s, cut_s + SETTLED_S))
        if not before or not after or np.abs(after.values[0] - before.values[-1]).max() > furthest:
            return False
    return True


def _reaching(span: Span, shot: Span, within_s: float) -> Span:
    """The span, with an end that is near the shot's moved onto it."""
    return (
        shot[0] if span[0] - shot[0] <= within_s else span[0],
        shot[1] if shot[1] - span[1] <= within_s else span[1],
    )


def _is_lined(probes: Track, parameters: ShotParameters) -> NDArray[np.bool_]:
    flat = probes.values[:, Probe.SHARE] >= parameters.flat_share
    return flat & (probes.values[:, Probe.LINED] > 0)


def _is_among(colours: NDArray[np.floating], palette: NDArray[np.float32]) -> NDArray[np.bool_]:
    apart = colour_distance(torch.tensor(colours[:, None, DOMINANT_COLOUR]), torch.tensor(palette))
    return (apart < SAME_COLOUR).any(1).numpy()
