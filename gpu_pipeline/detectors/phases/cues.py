"""What is observed of each shot, and how often each phase of a broadcast shows it.

A table's rows are live play, replays, adverts and the studio. `live` is time taken to be live.
"""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from gpu_pipeline.core.parameters import PhaseParameters
from gpu_pipeline.core.spans import Span, covered_s, inside
from gpu_pipeline.core.tracks import Track, mean_between
from gpu_pipeline.detectors.phases.model import UNKNOWN, Cue, Levels, Values

OBSERVATION_S = 3.0  # what a shot shows stays alike for about this long,
MAX_OBSERVATIONS = 3.0  # and a long shot is much the same throughout
SHOT_MARGIN_S = 0.6  # overlays come and go a little before or after a transition

FIXED = 1e6
# Breaks are alike on every channel. If they learned freely, one could grow over the play beside it.
FIRM_BREAKS = (1.0, 1.0, 8.0, 8.0)
# With no box to hold it in place, live play could learn to be a studio.
FIRM_BUT_REPLAYS = (8.0, 1.0, 8.0, 8.0)

# Gone, shown. In this table and the next, the rows are states.
BOX = ((0.01, 0.99), (0.99, 0.01), (0.01, 0.99), (0.99, 0.01), (0.995, 0.005), (0.85, 0.15))
# Where the box is gone: a plain picture, or other graphics such as a caption or a squeeze-back.
GRAPHICS = ((0.5, 0.5), (0.5, 0.5), (0.5, 0.5), (0.88, 0.12), (0.7, 0.3), (0.4, 0.6))
LOGO = ((0.04, 0.96), (0.08, 0.92), (0.5, 0.5), (0.2, 0.8))
# From quick to slow.
CUTTING = (
    (0.15, 0.26, 0.35, 0.24),
    (0.08, 0.26, 0.44, 0.22),
    (0.58, 0.28, 0.11, 0.03),
    (0.05, 0.13, 0.37, 0.45),
)
# A still camera on someone talking, a still camera, a moving one, a fast one.
ACTIVITY = (
    (0.06, 0.20, 0.50, 0.24),
    (0.03, 0.10, 0.35, 0.52),
    (0.12, 0.38, 0.38, 0.12),
    (0.70, 0.20, 0.08, 0.02),
)
# Normal speed, slowed.
SLOW_MOTION = ((0.998, 0.002), (0.8, 0.2), (0.94, 0.06), (0.98, 0.02))
# The venue's, doubtful, produced.
SOUND = ((0.82, 0.13, 0.05), (0.62, 0.22, 0.16), (0.2, 0.2, 0.6), (0.45, 0.3, 0.25))
# The venue's, rare there, foreign.
COLOURS = ((0.86, 0.11, 0.03), (0.82, 0.14, 0.04), (0.2, 0.25, 0.55), (0.25, 0.25, 0.5))

COLOUR_STEPS = (32, 4, 4)  # Y, Cb, Cr
COLOUR_BLUR = (0.7, 1.0, 1.0)  # in those steps
COLOUR_BLOCKS = 4  # of time
RARE_COLOUR = 1e-5


def observations(edges_s: Values) -> Values:
    """How many independent looks at the broadcast each shot is worth."""
    return np.minimum(np.diff(edges_s) / OBSERVATION_S, MAX_OBSERVATIONS)


def shares_covered(spans: list[Span], edges_s: Values) -> Values:
    """The share of each shot that the merged spans cover."""
    covered = [covered_s(spans, *shot) for shot in pairwise(edges_s.tolist())]
    return np.array(covered) / np.diff(edges_s)


def per_shot(track: Track, edges_s: Values) -> Values:
    return mean_between(track, edges_s[:-1], edges_s[1:])


def _levels(values: Values, bounds: ArrayLike) -> Levels:
    return np.where(np.isnan(values), UNKNOWN, np.digitize(values, np.asarray(bounds)))


def _shown(shown: Track, edges_s: Values) -> Levels:
    inner = mean_between(shown, edges_s[:-1] + SHOT_MARGIN_S, edges_s[1:] - SHOT_MARGIN_S)
    return _levels(np.where(np.isnan(inner), per_shot(shown, edges_s), inner), [0.5])


def score_box(shown: Track, edges_s: Values) -> Cue:
    return Cue(_shown(shown, edges_s), np.diff(edges_s) / OBSERVATION_S, BOX, FIXED)


def graphics(
    fixed_edges: Track, motion: Track, box: Cue, edges_s: Values, parameters: PhaseParameters
) -> Cue:
    """Unknown under the box, and under a locked-off camera, where every edge stays put."""
    many = Track(fixed_edges.times_s, fixed_edges.values > parameters.min_graphic_edges)
    levels = _levels(per_shot(many, edges_s), [1 / 3])
    levels[(box.levels != 0) | (per_shot(motion, edges_s) < parameters.locked_off_speed)] = UNKNOWN
    return Cue(levels, np.minimum(observations(edges_s), 2), GRAPHICS)


def logo(shown: Track, edges_s: Values, count: int) -> Cue:
    """One of `count` logos, which share their weight since they often come and go together."""
    return Cue(
        _shown(shown, edges_s), observations(edges_s) / np.sqrt(count), LOGO, is_of_venue=True
    )


def cutting(edges_s: Values, cuts_s: Values, parameters: PhaseParameters) -> Cue:
    """The length of the camera's shot. Its parts share one observation."""
    shot_edges_s = np.concatenate([edges_s[:1], cuts_s, edges_s[-1:]])
    lengths_s = np.diff(shot_edges_s)[np.searchsorted(cuts_s, edges_s[:-1], side="right")]
    # A sliver is more often a flash or a fault than a shot.
    weights = 0.6 * np.diff(edges_s) / np.maximum(lengths_s, 0.6)
    return Cue(_levels(lengths_s, parameters.shot_lengths_s), weights, CUTTING, FIXED)


def activity(motion: Track, talk: Values, edges_s: Values, parameters: PhaseParameters) -> Cue:
    levels = _levels(per_shot(motion, edges_s), parameters.camera_speeds)
    levels += (levels > 0) | ((levels == 0) & ~(talk >= parameters.min_talk_share))
    return Cue(levels, 0.6 * observations(edges_s), ACTIVITY, FIRM_BREAKS)


def slow_motion(slowed: list[Span], edges_s: Values) -> Cue:
    """Each span was already found convincing, so even a short one is worth several observations."""
    is_slow = shares_covered(slowed, edges_s) > 0.5
    weights = observations(edges_s)
    for span in slowed:
        own = is_slow & inside([span], (edges_s[:-1] + edges_s[1:]) / 2)
        weights[own] += 3 * np.diff(edges_s)[own] / (span[1] - span[0])
    return Cue(is_slow.astype(np.intp), weights, SLOW_MOTION)


def sound(produced: Values, edges_s: Values) -> Cue:
    return Cue(
        _levels(produced, [0.25, 0.6]),
        0.8 * observations(edges_s),
        SOUND,
        FIRM_BREAKS,
        is_of_venue=True,
    )


def colours(thumbnails: Track, edges_s: Values, live: list[Span]) -> Cue:
    """How likely each shot's colours are in live play, beside live shots themselves.

    A shot is judged by other parts of the game, or a missed advert would vouch for itself.
    """
    planes = thumbnails.values.reshape(len(thumbnails), 3, -1)
    shape = tuple(255 // step + 1 for step in COLOUR_STEPS)
    steps = np.array(COLOUR_STEPS, dtype=np.uint8)[:, None]
    bins = np.ravel_multi_index(tuple((planes // steps).swapaxes(0, 1)), shape)
    is_live = inside(live, thumbnails.times_s)
    blocks = np.cumsum(is_live) * COLOUR_BLOCKS // (is_live.sum() + 1)
    likelihoods = np.zeros(len(bins))
    for block in range(COLOUR_BLOCKS):
        others = bins[is_live & (blocks != block)].ravel()
        shares = np.bincount(others, minlength=np.prod(shape)) / max(len(others), 1)
        logs = np.log(_blurred(shares.reshape(shape)).ravel() + RARE_COLOUR)
        likelihoods[blocks == block] = logs[bins[blocks == block]].mean(1)
    low, middle = np.percentile(likelihoods[is_live], [15, 50]) if is_live.any() else (0, 0)
    spread = max(middle - low, 0.7)
    below = (middle - per_shot(Track(thumbnails.times_s, likelihoods), edges_s)) / spread
    return Cue(
        _levels(below, [1.2, 2.2]),
        0.8 * observations(edges_s),
        COLOURS,
        FIRM_BREAKS,
        is_of_venue=True,
    )


def _blurred(histogram: Values) -> Values:
    """Apply a Gaussian of COLOUR_BLUR, without the time that scipy takes to import."""
    for axis, sigma in enumerate(COLOUR_BLUR):
        reach = round(4 * sigma)
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
        padded = np.pad(histogram, [(reach * (one == axis),) * 2 for one in range(3)], "symmetric")
        histogram = sliding_window_view(padded, len(weights), axis=axis) @ (weights / weights.sum())
    return histogram
