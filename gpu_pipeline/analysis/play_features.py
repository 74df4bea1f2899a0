"""The six general features: for each play, and as curves over the whole game."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.analysis.clip_bounds import ClipCutter, action_of
from gpu_pipeline.core.events import gradual_spans, spans_of
from gpu_pipeline.core.segments import Segment
from gpu_pipeline.core.spans import Span, covered_s, inside, merge, touching
from gpu_pipeline.core.tracks import Track, mean_between
from gpu_pipeline.detectors.cuts.hard import cut_density, motion_between_cuts
from gpu_pipeline.detectors.excitement import excitement_doubt_s
from gpu_pipeline.detectors.loudness import decibels, live_energy, loud_spans
from gpu_pipeline.sports.base import GameData, Play

REACTION_S = 12.0  # the window runs this far past the action
EDGE_S = 0.15  # left out at both ends, so that nothing of a neighbour counts
LINGERING_S = 8.0  # of the cheer for the play before
LOUDEST_S = 3.0
CUT_DENSITY_STEP_S = 0.1
CURVE_STEP_S = 0.5
REPLAYS_JOIN_WITHIN_S = 2.0
LATE_REPLAY_S = 180.0  # after the play's end, as when a wicket is shown again after the adverts
LONGEST_SLIVER_S = 2.5  # a shorter clip is not listed,
SLIVER_SHARE = 0.25  # unless it has this share of the game's usual length


def measure_plays(game_data: GameData, plays: list[Play]) -> list[Segment]:
    """Give each play that can be shown its clip, its replay and its general features."""
    signals, cutter = _Signals(game_data), ClipCutter(game_data)
    clips = [cutter.clip(play) for play in plays]
    lengths_s = [clip[1] - clip[0] for clip in clips if clip]
    sliver_s = min(LONGEST_SLIVER_S, SLIVER_SHARE * float(np.median(lengths_s or [0.0])))
    next_starts_s = [*(play.start_s for play in plays[1:]), game_data.duration_s]
    segments = []
    for play, clip, next_s in zip(plays, clips, next_starts_s, strict=False):
        if clip is None or clip[1] - clip[0] < sliver_s:
            continue
        replays = signals.replays_of(play, next_s)
        joined = merge(replays, within_s=REPLAYS_JOIN_WITHIN_S)
        replay = max(joined, key=lambda span: span[1] - span[0], default=None)
        replay = cutter.tidy(*replay) if replay else None
        segments.append(
            Segment(
                play.start_s,
                play.end_s,
                *clip,
                features=signals.features(play, replays) | dict(play.features),
                replay_start_s=replay[0] if replay else None,
                replay_end_s=replay[1] if replay else None,
                note=play.note or (None if signals.energy else "the game has no sound"),
            )
        )
    return segments


def feature_curves(game_data: GameData) -> Track:
    """The paper's Phi_i(t) as [N, 6], in the order of GENERAL_FEATURES. NaN where unknown."""
    signals = _Signals(game_data)
    starts_s = np.arange(0, game_data.duration_s, CURVE_STEP_S)
    times_s = (starts_s + np.minimum(starts_s + CURVE_STEP_S, game_data.duration_s)) / 2
    curves = np.full((len(times_s), 6), np.nan, dtype=np.float32)
    curves[:, 0] = inside(signals.replays, times_s)
    if signals.motion:
        curves[:, 1] = np.interp(times_s, signals.motion.times_s, signals.motion.values)
    curves[:, 2] = cut_density(signals.cuts_s, game_data.duration_s, times_s)
    if signals.energy:
        excited = inside(signals.excited, times_s)
        curves[:, 3] = excited
        curves[:, 4] = excited | ~inside(signals.speech, times_s)
        curves[:, 5] = decibels(mean_between(signals.energy, starts_s, starts_s + CURVE_STEP_S))
    curves[inside(spans_of(game_data.events, "break", "gap"), times_s)] = np.nan
    return Track(starts_s, curves)


def feature_window(play: Play) -> Span:
    """The action and its reaction, so that a long dull segment gains nothing."""
    start_s, action_end_s = action_of(play)
    end_s = min(play.end_s, action_end_s + REACTION_S)
    edge_s = min(EDGE_S, (end_s - start_s) / 4)
    return start_s + edge_s, end_s - edge_s


class _Signals:
    def __init__(self, game_data: GameData) -> None:
        events = game_data.events
        self.duration_s = game_data.duration_s
        self.cuts_s = np.sort([event.start_s for event in events if event.kind == "cut"])
        self.replays = spans_of(events, "replay")
        self._studio = spans_of((e for e in events if e.details.get("cue") == "studio"), "break")
        self.speech = spans_of(events, "speech")
        self.excited = spans_of(events, "excited_speech")
        self.energy = live_energy(game_data.tracks)
        self._loud = loud_spans(game_data.tracks, game_data.parameters.loudness)
        self.motion = motion_between_cuts(game_data.tracks, self.cuts_s, gradual_spans(events))
        self._in_replay = inside(self.replays, self.motion.times_s)
        self._game_data = game_data

    @cached_property
    def _doubt_s(self) -> Track:
        game = self._game_data
        return excitement_doubt_s(game.tracks, self.speech, game.parameters.excitement, game.models)

    def features(self, play: Play, replays: list[Span]) -> dict[str, float | None]:
        window = feature_window(play)
        return {
            "replay_duration": float(sum(end_s - start_s for start_s, end_s in replays)),
            "motion": self._live_motion(*window),
            "cut_density": self._cut_density(*window),
            **self._sound(max(window[0], self._quiet_again_s(play)), window[1]),
        }

    def replays_of(self, play: Play, next_s: float) -> list[Span]:
        """The replays from the play until the next, short of a studio's, which show anything."""
        studio = touching(self._studio, play.end_s, next_s)
        until_s = min(next_s, play.end_s + LATE_REPLAY_S, *(start_s for start_s, _ in studio))
        return [
            (max(start_s, play.start_s), min(end_s, next_s))
            for start_s, end_s in touching(self.replays, play.start_s, max(until_s, play.end_s))
        ]

    def _quiet_again_s(self, play: Play) -> float:
        """When the cheer for the play before has died down, if it does so ahead of this action."""
        latest_s = min(play.start_s + LINGERING_S, play.action_end_s - 1.0)
        for start_s, end_s in touching(self._loud, play.start_s, latest_s):
            if start_s < play.start_s - 1.0 and end_s < latest_s:
                return end_s
        return play.start_s

    def _live_motion(self, start_s: float, end_s: float) -> float | None:
        rows = slice(*np.searchsorted(self.motion.times_s, [start_s, end_s]))
        live = self.motion.values[rows][~self._in_replay[rows]]
        return float(live.mean(dtype=np.float64)) if len(live) else None

    def _cut_density(self, start_s: float, end_s: float) -> float:
        times_s = np.linspace(start_s, end_s, 2 + int((end_s - start_s) / CUT_DENSITY_STEP_S))
        first, last = np.searchsorted(self.cuts_s, [start_s, end_s])
        nearby_s = self.cuts_s[max(first - 1, 0) : last + 1]
        return float(cut_density(nearby_s, self.duration_s, times_s).mean())

    def _sound(self, start_s: float, end_s: float) -> dict[str, float | None]:
        if self.energy is None:
            return dict.fromkeys(("excited_speech", "calm_speech", "audio_energy"))
        speech_s = covered_s(self.speech, start_s, end_s)
        doubt_s = float(self._doubt_s.between(start_s, end_s).values.sum())
        excited_s = max(0.0, covered_s(self.excited, start_s, end_s) + doubt_s)
        heard = self.energy.between(start_s, end_s)
        return {
            "excited_speech": excited_s,
            "calm_speech": max(0.0, 1 - excited_s / speech_s) if speech_s else None,
            "audio_energy": _loudest_db(heard) if heard else None,
        }


def _loudest_db(energy: Track) -> float:
    """The level of the loudest few seconds."""
    latest_start_s = max(energy.times_s[0], energy.times_s[-1] - LOUDEST_S)
    starts_s: NDArray[np.float64] = energy.times_s[energy.times_s <= latest_start_s]
    return float(decibels(mean_between(energy, starts_s, starts_s + LOUDEST_S).max()))
