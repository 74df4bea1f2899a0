"""Speech against background."""

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core.spans import inside, merge, runs
from gpu_pipeline.core.timeline import Event, Span, Track, Tracks
from gpu_pipeline.detectors.mixtures import upper_of_two
from gpu_pipeline.detectors.sound_meter import FRAME_S, Voice

# A stretch is speech while its log-odds stay above the first, if they ever pass the second.
LIKELY_LOG_ODDS = 0.3
SURE_LOG_ODDS = 1.0
SHORTEST_PAUSE_S = 0.1
SHORTEST_SPEECH_S = 0.1


def find_speech(tracks: Tracks, masked: list[Span]) -> list[Event]:
    """Words and phrases outside the masked spans.

    Each frame is judged on its own surroundings, so a game may have any share of speech, or none.
    """
    voice = tracks.get("voice")
    if not voice:
        return []
    log_odds = voice.values[:, Voice.SPEECH_LOG_ODDS]
    likely = _events(voice, log_odds > LIKELY_LOG_ODDS, masked)
    sure_s = voice.times_s[log_odds > SURE_LOG_ODDS]
    return [e for e in likely if sure_s.searchsorted(e.end_s) > sure_s.searchsorted(e.start_s)]


def find_speech_as_published(tracks: Tracks, masked: list[Span]) -> list[Event]:
    """The paper's method: the less stationary of two classes fitted to the game."""
    voice = tracks.get("voice")
    if not voice:
        return []
    spoken = ~inside(masked, voice.times_s)
    spoken[spoken] = upper_of_two(voice.values[spoken, Voice.DEVIATION_DB])
    return _events(voice, spoken, masked)


def _events(voice: Track, spoken: NDArray[np.bool_], masked: list[Span]) -> list[Event]:
    end_s = voice.times_s[-1] + FRAME_S
    phrases = merge(runs(spoken, voice.times_s, end_s), within_s=SHORTEST_PAUSE_S)
    touched = [(start_s - FRAME_S, stop_s) for start_s, stop_s in masked]
    kept = inside(phrases, voice.times_s) & ~inside(touched, voice.times_s)
    return [
        Event("speech", start_s, stop_s)
        for start_s, stop_s in runs(kept, voice.times_s, end_s)
        if stop_s - start_s >= SHORTEST_SPEECH_S
    ]
