"""High against calm speech, judged against the game's own commentary."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core.models import Model, load_model
from gpu_pipeline.core.spans import inside, merge, spans_of, subtract
from gpu_pipeline.core.timeline import Event, Span, Track, Tracks
from gpu_pipeline.detectors.mixtures import Floats, log_densities
from gpu_pipeline.detectors.sound_meter import FRAME_S, Voice

TURN_FEATURES = [Voice.F0_HZ, Voice.CENTRE_HZ, Voice.F1_HZ, Voice.F2_HZ, Voice.F3_HZ]
TURN_PAUSE_S = 0.5
LONGEST_TURN_S = 2.0
LEAST_VOICED_S = 0.2
VOICED_HARMONICITY = 0.17

# Even where half of the turns are excited, this quantile lies among the calm ones.
CALM_QUANTILE = 0.3
# A typical calm voice counts as this many turns, which matters only in a very short game.
PRIOR_TURNS = 2


@dataclass(frozen=True)
class Turns:
    """Stretches of talk, and the mean logarithm [N, 5] of TURN_FEATURES where each is voiced."""

    spans: list[Span]
    features: Floats


def find_excited_speech(tracks: Tracks, speech: list[Event], masked: list[Span]) -> list[Event]:
    """The parts of the speech that lie in excited turns, each with its turn's "log_odds"."""
    turns = find_turns(tracks, speech, masked)
    log_odds = excitement_log_odds(turns.features, load_model("excitement"))
    phrases = np.array(spans_of(speech, "speech")).reshape(-1, 2)
    phrase_starts_s, phrase_ends_s = np.ascontiguousarray(phrases.T)
    events = []
    for turn in np.flatnonzero(log_odds > 0):
        start_s, end_s = turns.spans[turn]
        first = np.searchsorted(phrase_ends_s, start_s, side="right")
        last = np.searchsorted(phrase_starts_s, end_s)
        details = {"log_odds": round(float(log_odds[turn]), 2)}
        parts = phrases[first:last].clip(start_s, end_s).tolist()
        events += [Event("excited_speech", from_s, to_s, details) for from_s, to_s in parts]
    return events


def find_turns(tracks: Tracks, speech: list[Event], masked: list[Span]) -> Turns:
    """Split the speech at pauses and into pieces of a few seconds, and measure each piece."""
    voice = tracks.get("voice")
    if not voice:
        return Turns([], np.empty((0, len(TURN_FEATURES))))
    phrases = spans_of(speech, "speech")
    talk = subtract(merge(phrases, within_s=TURN_PAUSE_S), masked)
    pieces = [
        piece
        for start_s, end_s in talk
        for piece in pairwise(
            np.linspace(start_s, end_s, int((end_s - start_s) / LONGEST_TURN_S) + 2).tolist()
        )
    ]
    voiced = inside(phrases, voice.times_s) & inside(talk, voice.times_s)
    voiced &= voice.values[:, Voice.HARMONICITY] > VOICED_HARMONICITY
    features = _mean_logarithms(voice, voiced, pieces)
    measured = np.flatnonzero(np.isfinite(features).all(1))
    return Turns([pieces[index] for index in measured], features[measured])


def relative_to_game(features: Floats, typical: Floats, least_spread: Floats) -> Floats:
    """How far a game's turns [N, 5] lie from its calm voice, in units of its own spread.

    The calm voice leans on the `typical` one if there are few turns. `least_spread` keeps the
    small ups and downs of a dull game from being stretched into excitement.
    """
    if len(features) == 0:
        return features
    own = np.quantile(features, CALM_QUANTILE, axis=0)
    calm = np.average([own, typical], axis=0, weights=[len(features), PRIOR_TURNS])
    return (features - calm) / np.maximum(features.std(0), least_spread)


def excitement_log_odds(features: Floats, model: Model) -> Floats:
    """The log-likelihood ratio [N] of the high and the calm mixture for all turns of one game."""
    points = relative_to_game(features, model["typical"], model["least_spread"])
    high, calm = (
        np.logaddexp.reduce(log_densities(points, weights, means, variances), 1)
        for weights, means, variances in zip(
            model["weights"], model["means"], model["variances"], strict=True
        )
    )
    return high - calm


def _mean_logarithms(voice: Track, voiced: NDArray[np.bool_], pieces: list[Span]) -> Floats:
    """NaN where a piece has too little voiced sound."""
    piece_of = (
        np.searchsorted([start_s for start_s, _ in pieces], voice.times_s[voiced], "right") - 1
    )
    means = np.full((len(pieces), len(TURN_FEATURES)), np.nan)
    for mean, column in zip(means.T, TURN_FEATURES, strict=True):
        values_hz = voice.values[voiced, column].astype(np.float32)
        known = values_hz > 0
        counts = np.bincount(piece_of[known], minlength=len(pieces))
        totals = np.bincount(piece_of[known], np.log(values_hz[known]), len(pieces))
        np.divide(totals, counts, out=mean, where=counts * FRAME_S >= LEAST_VOICED_S)
    return means
