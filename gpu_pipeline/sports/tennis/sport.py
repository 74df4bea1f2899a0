"""Tennis: each live shot of the court opens a point."""

from dataclasses import replace
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray

from gpu_pipeline.core.events import Event, spans_of
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.tracks import Tracks
from gpu_pipeline.core.weights import load_model
from gpu_pipeline.decoding.batches import FrameBatch
from gpu_pipeline.decoding.sampler import FrameSampler
from gpu_pipeline.extractors.base import AudioExtractor, VideoExtractor
from gpu_pipeline.sports.base import GameData, Play, Sport
from gpu_pipeline.sports.division import divide_instead
from gpu_pipeline.sports.tennis import DECLARATION, shots
from gpu_pipeline.sports.tennis.court import COURT_LIKE_SUPPORT, COURT_SIZE, CourtFitter
from gpu_pipeline.sports.tennis.court_hints import CourtHintExtractor, flat_shares, measure_probes
from gpu_pipeline.sports.tennis.keywords import KeywordExtractor, find_keywords
from gpu_pipeline.sports.tennis.parameters import DEFAULTS, tennis_parameters
from gpu_pipeline.sports.tennis.points import find_points
from gpu_pipeline.sports.tennis.rally import flow_interval_s, follow_rally, join_tracks
from gpu_pipeline.sports.tennis.swings import CLASSIFIERS, Sounds, find_swings
from gpu_pipeline.sports.tennis.trajectory import in_play_details

SEARCHED_AT_ONCE = 4


class Tennis(Sport):
    declaration = DECLARATION

    def recognise(self, samples: FrameBatch) -> float:
        if not len(samples):
            return 0.0
        # The search for lines is dear, and a court has one colour in the middle of the picture.
        flat = samples.luma[flat_shares(samples) >= DEFAULTS.shots.flat_share]
        if not len(flat):
            return 0.0
        fitter = CourtFitter(samples.luma.device)
        support = [fitter.find(luma)[0].support for luma in flat.split(SEARCHED_AT_ONCE)]
        return float((torch.cat(support) >= COURT_LIKE_SUPPORT).sum()) / len(samples)

    def video_extractors(self) -> list[VideoExtractor]:
        return [CourtHintExtractor()]

    def audio_extractors(self) -> list[AudioExtractor]:
        return [KeywordExtractor(self.models)]

    def survey(self, game_data: GameData, sampler: FrameSampler) -> Tracks:
        return {"court_survey": shots.survey_shots(game_data, _court_search(game_data, sampler))}

    def look_closer(self, game_data: GameData, sampler: FrameSampler) -> Tracks:
        survey = game_data.tracks["court_survey"]
        probes = shots.probe_shots(game_data, survey, _court_search(game_data, sampler))
        interval_s = flow_interval_s(sampler.info)
        parts = (
            part
            for span in shots.spans_to_follow(game_data, probes)
            for part in follow_rally(
                sampler.pictures(*span, COURT_SIZE, interval_s, any_colours=True), sampler.info
            )
        )
        return {"court_probes": probes} | join_tracks(parts)

    def detect(self, game_data: GameData) -> list[Event]:
        tracks = game_data.tracks
        parameters = tennis_parameters(game_data.parameters)
        events = find_keywords(tracks, parameters.keywords)
        sounds = Sounds.among(events)
        classifiers = {name: load_model(name, self.models) for name in CLASSIFIERS}
        for span in shots.in_play_spans(game_data):
            events.append(Event("in_play", *span, in_play_details(tracks, *span)))
            flow = tracks["player_flow"].between(*span)
            events += find_swings(flow, sounds, classifiers, parameters.swings)
        return events

    def game_spans(self, game_data: GameData) -> list[Span] | None:
        return spans_of(game_data.events, "in_play") or None

    def find_plays(self, game_data: GameData) -> list[Play]:
        missing = dict.fromkeys(feature.name for feature in DECLARATION.features)
        return find_points(game_data) or [
            replace(play, features=missing)
            for play in divide_instead(game_data, "shot of a tennis court")
        ]


def _court_search(game_data: GameData, sampler: FrameSampler) -> shots.Look:
    fitter_on = cache(CourtFitter)

    def look(time_s: float) -> NDArray[np.float32]:
        if time_s in game_data.tracks["keyframes"].times_s:
            batch = sampler.keyframe(time_s, COURT_SIZE)
        else:
            # Two frames' time always holds a picture, whatever the rounding of the timestamps.
            end_s = time_s + 2 / float(sampler.info.rate)
            batch = next(sampler.one_by_one(time_s, end_s, COURT_SIZE, interval_s=0.0), None)
        if batch is None:
            return np.empty(0, np.float32)
        return measure_probes(batch, fitter_on(batch.luma.device))

    return look
