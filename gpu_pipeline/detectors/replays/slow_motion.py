"""Slow motion: stretches in which far fewer frames are new than in the file's live play."""

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core.parameters import SlowMotionParameters
from gpu_pipeline.core.spans import Span, best_spans, inside
from gpu_pipeline.core.track_layouts import Step
from gpu_pipeline.core.tracks import Track, Tracks

Floats = NDArray[np.floating]

WINDOW_S = 0.267  # two periods of 4x slow motion at 30 pictures a second
WINDOW_STEPS = 8  # at the least
MIN_LIKENESS = -0.2  # the cosine between two real steps is slightly negative
SLOWEST_LIVE_HZ, SLOWEST_INSERT_HZ = 20.0, 24.0
WINDOW_REACH_S = 0.8
SLOW_WEIGHTS, LIVE_WEIGHT = (0.5, 1.0), 2.5  # the range for a slow vote; the most for a live one


def crossing_levels(windows: Floats, crossings: int) -> Floats:
    """Pan's measure for each window [N, L]: the highest threshold that leaves so many crossings.

    A crossing goes from at least the threshold above the window's mean to as far below, or back.
    """
    centred = windows - windows.mean(1, keepdims=True)
    earlier, later = centred[:, :-1], centred[:, 1:]
    heights = np.where(earlier * later < 0, np.minimum(abs(earlier), abs(later)), 0)
    return np.sort(heights, axis=1)[:, -crossings]


def find_slow_motion(
    tracks: Tracks,
    transitions: list[Span],
    gaps: list[Span],
    duration_s: float,
    parameters: SlowMotionParameters,
    is_box_shown: Track | None = None,
) -> list[Span]:
    """Spans of repeated or blended frames. Their edges fall on cuts where any are near.

    `transitions` are the cuts, each with its extent if it is gradual.
    """
    windows = _judge_windows(tracks, unusable_spans(transitions, gaps), parameters)
    spans = join_votes(windows, transitions, gaps, duration_s, parameters)
    voted = windows.values[:, 0] > 0
    slow = Track(windows.times_s[voted], windows.values[voted])
    edges_s = _shot_edges(transitions, gaps, duration_s)
    return [
        span
        for span in spans
        if _is_convincing(span, slow.between(*span), edges_s, parameters)
        and not (is_box_shown and _is_faint_under_box(span, slow, is_box_shown, parameters))
    ]


def unusable_spans(transitions: list[Span], gaps: list[Span]) -> list[Span]:
    """What no window may touch: a dissolve is a blend too, and two shots have no common level."""
    return gaps + [(from_s, to_s + 1e-3) for from_s, to_s in transitions]


def _shot_edges(transitions: list[Span], gaps: list[Span], duration_s: float) -> Floats:
    cuts_s = [(from_s + to_s) / 2 for from_s, to_s in transitions]
    return np.sort(np.concatenate([[0.0, duration_s], cuts_s, np.ravel(gaps)]))


def join_votes(
    windows: Track,
    transitions: list[Span],
    gaps: list[Span],
    duration_s: float,
    parameters: SlowMotionParameters,
) -> list[Span]:
    """The spans in which the windows' votes [N, 1 or more] for slow motion outweigh the edges."""
    if not len(windows):
        return []
    centres_s, (votes, *_) = windows.times_s, windows.values.T
    between_s = (centres_s[1:] + centres_s[:-1]) / 2
    reaches_s = np.concatenate([centres_s - WINDOW_REACH_S, centres_s + WINDOW_REACH_S])
    far_s = reaches_s[_nearest(centres_s, reaches_s) == np.tile(np.arange(len(votes)), 2)]
    hard_s = _shot_edges(transitions, gaps, duration_s)
    edges_s = np.unique(np.concatenate([hard_s, between_s, far_s]).clip(0, duration_s))

    # Each cell between two edges takes the vote of the nearest window, if that is in its shot.
    middles_s = (edges_s[1:] + edges_s[:-1]) / 2
    nearest = _nearest(centres_s, middles_s)
    shots = np.searchsorted(hard_s, [middles_s, centres_s[nearest]])
    heard = (shots[0] == shots[1]) & (abs(centres_s[nearest] - middles_s) <= WINDOW_REACH_S)
    is_seen = np.isin(shots[0], np.searchsorted(hard_s, centres_s))
    unheard = np.where(is_seen, parameters.still_vote, parameters.unseen_vote)
    gains_s = np.where(heard, votes[nearest], unheard) * np.diff(edges_s)
    gains_s[inside(gaps, middles_s)] = -np.inf
    on_cut = np.isin(edges_s, hard_s)
    costs_s = np.where(on_cut, parameters.edge_at_cut_s, parameters.edge_in_shot_s)
    slow = Track(centres_s[votes > 0], votes[votes > 0])
    return [
        span
        for span in best_spans(edges_s, gains_s, costs_s)
        if np.diff(slow.between(*span).times_s).sum() >= parameters.min_seen_s
        and span[1] - span[0] <= parameters.longest_s
    ]


def _is_convincing(
    span: Span, slow: Track, shot_edges_s: Floats, parameters: SlowMotionParameters
) -> bool:
    """Whether the span, given its `slow` windows, is too slow or too long for an insert."""
    length_s = span[1] - span[0]
    _, speed, new_pictures_hz, _ = np.median(slow.values, axis=0)
    if new_pictures_hz >= SLOWEST_INSERT_HZ:  # several live inserts in a row look the same
        length_s = float(np.diff(shot_edges_s.clip(*span)).max())
    return length_s >= parameters.shortest_half_speed_s or speed < parameters.half_speed


def _is_faint_under_box(
    span: Span, slow: Track, is_box_shown: Track, parameters: SlowMotionParameters
) -> bool:
    """Whether the score box calls it live, and an encoder alone could have made its rhythm."""
    shown, energy = is_box_shown.between(*span), slow.between(*span).values[:, -1]
    return bool(shown and shown.values.mean() >= 0.5 and energy.max() < parameters.clear_energy)


def _judge_windows(tracks: Tracks, ignored: list[Span], parameters: SlowMotionParameters) -> Track:
    """Short windows [N, 4]: a vote, positive if slowed; speed; new pictures in Hz; energy."""
    steps = tracks["steps"]
    frames_s = tracks["signature"].times_s
    frames = np.searchsorted(frames_s, steps.times_s)
    if len(steps) < WINDOW_STEPS:
        return Track(np.empty(0), np.empty((0, 4)))
    rate_hz = 1 / max(float(np.median(steps.times_s - frames_s[frames - 1])), 1e-3)
    unbroken = np.diff(frames, prepend=-1) == 1
    rows = unbroken_windows(unbroken, max(WINDOW_STEPS, round(WINDOW_S * rate_hz)))
    rows = rows[~inside(ignored, steps.times_s)[rows].any(1)]
    products = steps.values.astype(np.float32)
    novelty = _novelty(products, unbroken, parameters)
    energy = products[rows, Step.ENERGY]
    return _vote(steps.times_s[rows].mean(1), energy, novelty[rows], rate_hz, parameters)


def _vote(
    centres_s: NDArray[np.float64],
    energy: Floats,
    novelty: Floats,
    rate_hz: float,
    parameters: SlowMotionParameters,
) -> Track:
    """Judge windows by the energy and novelty [N, L] of their steps."""
    # The highest step of a window may be a cut or a keyframe.
    strengths, peaks = (np.sort(values, axis=1)[:, -2] for values in (energy, novelty))
    repeated = energy < parameters.repeated_share * strengths[:, None]
    fresh = ~repeated & (novelty >= parameters.fresh_share * peaks[:, None])
    shares = fresh.mean(1)
    moving = (strengths > parameters.min_energy) & (peaks > parameters.min_energy / 3)
    if not moving.any():
        return Track(np.empty(0), np.empty((0, 4)))
    weights_s = np.diff(centres_s, prepend=0).clip(1e-3, 2 * WINDOW_REACH_S)
    speeds = shares / _live_share(shares[moving], weights_s[moving], rate_hz)
    votes = ((parameters.slow_speed - speeds) / parameters.speed_margin).clip(-1, 1)
    votes[(fresh | repeated).all(1) & _is_pulldown(fresh, rate_hz, parameters)] = -1
    doubtful = speeds < parameters.slow_speed + parameters.speed_margin
    votes[_repeats_every_third(repeated) & doubtful] = 1
    # An encoder can hide a faint rhythm, or invent one by blending its B-frames, but not a strong
    # one. So strong motion without rhythm is the best evidence of all.
    slow_weights = np.sqrt(strengths / parameters.clear_energy).clip(*SLOW_WEIGHTS)
    live_weights = np.sqrt(peaks / parameters.clear_energy).clip(max=LIVE_WEIGHT)
    votes *= np.where(votes > 0, slow_weights, live_weights)
    # A picture that starts or stops moving has few new frames too, but no rhythm.
    levels = crossing_levels(np.minimum(novelty, peaks[:, None]), 3)
    rhythmic = levels > peaks / (2 * energy.shape[1])
    votes = np.where(moving & (rhythmic | (votes < 0)), votes, parameters.still_vote)
    return Track(centres_s, np.stack([votes, speeds, shares * rate_hz, strengths], 1))


def _is_pulldown(
    fresh: NDArray[np.bool_], rate_hz: float, parameters: SlowMotionParameters
) -> NDArray[np.bool_]:
    """Whether new pictures come 24 or 25 times a second, two and three frames apart in turn."""
    apart = fresh.shape[1] - 1 - fresh[:, ::-1].argmax(1) - fresh.argmax(1)
    pace = (fresh.sum(1) - 1) / np.maximum(apart, 1)
    slowest, fastest = parameters.pulldown_pace
    return (rate_hz > 55) & (pace > slowest) & (pace < fastest)


def _repeats_every_third(repeated: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether a camera at twice the rate was slowed three times, to a share near film's."""
    return (repeated[:, 3:] == repeated[:, :-3]).all(1) & (repeated[:, :3].sum(1) == 1)


def unbroken_windows(unbroken: NDArray[np.bool_], length: int) -> NDArray[np.intp]:
    """Rows [N, length] of overlapping windows, none of which spans a skipped frame."""
    rows = np.arange(len(unbroken))
    run_ends = np.append(np.flatnonzero(~unbroken), len(rows))
    spare = run_ends[np.searchsorted(run_ends, rows, side="right")] - rows - length
    # Counted from the end, because a run's first step has no earlier one to be compared with.
    starts = rows[(spare >= 0) & (spare % max(1, length // 3) == 0)]
    return starts[:, None] + np.arange(length)


def _novelty(
    products: Floats, unbroken: NDArray[np.bool_], parameters: SlowMotionParameters
) -> Floats:
    """Each step's energy, less what only continues the last step that was not a repeat."""
    energy = products[:, Step.ENERGY]
    last, before_last = (
        products[:, lag] / np.sqrt(energy * np.roll(energy, lag) + 1e-6)
        for lag in (Step.BY_LAST, Step.BY_SECOND_LAST)
    )
    after_repeat = np.roll(energy, 1) < parameters.repeated_share * energy
    likeness = np.where(after_repeat, before_last * np.roll(unbroken, 1), last) * unbroken
    likeness = likeness.clip(min=MIN_LIKENESS)
    # The floor keeps small wobbles in a smooth pan, whose steps are all alike, from counting.
    return energy * np.maximum(1 - likeness, 0.15) ** 2


def _live_share(shares: Floats, weights_s: Floats, rate_hz: float) -> float:
    """The share of new frames in live play: 1, or less after a conversion of frame rate."""
    plausible = shares >= min(SLOWEST_LIVE_HZ / rate_hz, 0.8)
    if weights_s[plausible].sum() > 0.1 * weights_s.sum():
        shares, weights_s = shares[plausible], weights_s[plausible]
    return float(np.quantile(shares, 0.6, weights=weights_s, method="inverted_cdf"))


def _nearest(centres_s: Floats, times_s: Floats) -> NDArray[np.intp]:
    return np.searchsorted((centres_s[1:] + centres_s[:-1]) / 2, times_s)
