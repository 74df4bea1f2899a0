from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

import numpy as np
import pytest
from PIL import ImageDraw

from gpu_pipeline.core.tracks import Track, known, resample, smooth
from gpu_pipeline.core.weights import load_model
from gpu_pipeline.demo.tennis_court import Rally, Stadium
from gpu_pipeline.sports.tennis import swings
from gpu_pipeline.sports.tennis.parameters import SwingParameters
from gpu_pipeline.sports.tennis.player import best_path
from gpu_pipeline.sports.tennis.rally import (
    flow_interval_s,
    follow_rally,
    join_tracks,
    shown_aspect,
)
from gpu_pipeline.sports.tennis.swings import CLASSIFIERS, Sounds, find_swings
from gpu_pipeline.sports.tennis.trajectory import in_play_details
from tests.sports.tennis.scenes import WIDESCREEN, batch_of, in_parts

RALLY = Rally(((3, -12.5), (-3.5, -13), (-1, -11), (2.5, -8)), ("right", "left", "left", "right"))
NO_SOUND = Sounds([], [], [])


def filmed(length_s, device="cpu", **options):
    """With ball kids, shadows, a panning camera and a score graphic."""
    stadium, times_s = Stadium("hard", 0), np.arange(0, length_s, 0.08)
    pictures = [stadium.main_view(RALLY, time_s, **options) for time_s in times_s]
    for picture in pictures:
        ImageDraw.Draw(picture).rectangle([120, 305, 150, 350], "black", "white", 3)
    return batch_of(pictures, times_s, device)


@cache
def followed(device="cpu", batch_size=32):
    return join_tracks(
        follow_rally(in_parts(filmed(RALLY.length_s, device), batch_size), WIDESCREEN)
    )


def swings_in(flow, sounds=NO_SOUND, **options):
    return find_swings(flow, sounds, {name: load_model(name) for name in CLASSIFIERS}, **options)


def test_the_player_is_followed_in_court_metres(device):
    details = in_play_details(followed(device), 0, RALLY.length_s)
    np.testing.assert_allclose(details["court_corners"], RALLY.corners(1.0), atol=0.004)
    steps = details["trajectory"]
    assert len(steps) >= 5 * RALLY.length_s - 1
    misses_m = np.abs([step["court_m"] - RALLY.feet_m(step["t"]) for step in steps])
    assert (misses_m.max(0) < (0.4, 1.0)).all()


def test_swings_are_found_from_motion_alone(device):
    found = swings_in(followed(device)["player_flow"])
    assert tuple(swing.details["side"] for swing in found) == RALLY.sides
    np.testing.assert_allclose([s.details["contact_s"] for s in found], RALLY.strokes_s, atol=0.4)


def test_tracks_do_not_depend_on_the_batches():
    for name, track in followed().items():
        np.testing.assert_array_equal(track.values, followed(batch_size=7)[name].values)


def test_swings_do_not_depend_on_the_blocks(monkeypatch):
    expected = swings_in(followed()["player_flow"])
    monkeypatch.setattr(swings, "BLOCK_STEPS", 13)
    assert swings_in(followed()["player_flow"]) == expected


@pytest.mark.parametrize(
    ("rate", "frames"), [("15", 1.2), ("25", 2), ("30000/1001", 2), ("50", 4), ("60", 4)]
)
def test_flow_is_taken_at_an_even_number_of_frames(rate, frames):
    info = replace(WIDESCREEN, rate=Fraction(rate))
    assert flow_interval_s(info) * info.rate == pytest.approx(frames)


def test_an_empty_court_has_no_player():
    tracks = join_tracks(follow_rally([filmed(4, players=False)], WIDESCREEN))
    assert len(known(tracks["court"])) == 20
    assert not known(tracks["player"]) and not tracks["player_flow"]


def test_places_are_fractions_of_the_whole_picture_bars_included():
    pillarboxed = replace(filmed(2), window=(0.125, 0.0, 0.875, 1.0))
    info = replace(WIDESCREEN, width=852)
    details = in_play_details(join_tracks(follow_rally([pillarboxed], info)), 0, 2)
    expected = RALLY.corners(1.0) * (0.75, 1) + (0.125, 0)
    np.testing.assert_allclose(details["court_corners"], expected, atol=0.004)
    turned = replace(info, width=360, height=852, rotation_deg=90)
    assert shown_aspect(turned, pillarboxed.window) == pytest.approx(1.775)


@pytest.mark.parametrize("pictures", [0, 1, 2, 7])
def test_a_moment_of_a_rally_gives_no_swing(pictures):
    batches = list(in_parts(filmed(0.6), 1))[:pictures]
    tracks = join_tracks(follow_rally(batches, WIDESCREEN))
    assert bool(tracks["court"]) == bool(pictures)
    assert len(swings_in(tracks["player_flow"])) == 0


@pytest.mark.parametrize("lag_s", [0.0, 0.2])
def test_a_hit_in_a_hush_confirms_a_doubtful_swing(lag_s):
    flow = followed()["player_flow"].between(5.0, 7.5)
    [sure] = swings_in(flow)
    for least in np.arange(0, 3, 0.05):
        strict = partial(swings_in, parameters=SwingParameters(min_margin=least))
        if not strict(flow):
            break
    assert not strict(flow)

    def hit_at(time_s):
        return Sounds([(time_s, time_s + 0.05)], [(5.0, time_s)], [])

    [confirmed] = strict(flow, hit_at(sure.details["contact_s"] + lag_s))
    assert confirmed.details["side"] == "left"
    assert not strict(flow, hit_at(sure.details["contact_s"] + 1.1))


def test_a_ball_kid_who_stands_out_for_a_moment_does_not_take_the_track():
    places_m = np.tile([(0.0, -12.0), (7.0, -2.0)], (10, 1, 1))
    scores = np.tile([0.5, 0.2], (10, 1))
    scores[4:6] = 0.05, 0.9
    assert not best_path(np.arange(10) * 0.2, places_m, scores, np.full(2, np.nan)).any()


def test_smoothing_is_a_gaussian_over_uneven_times():
    random = np.random.default_rng(0)
    times_s, values = np.cumsum(random.uniform(0.05, 0.4, 30)), random.normal(size=(30, 2))
    apart = (times_s[:, None] - times_s) / 0.3
    weights = np.exp(-0.5 * apart**2) * (abs(apart) <= 3)
    expected = weights @ values / weights.sum(1, keepdims=True)
    np.testing.assert_allclose(smooth(Track(times_s, values), 0.3).values, expected)


def test_resampling_bridges_short_holes_only():
    track = Track(np.array([0, 0.5, 1, 9]), np.array([[0], [np.nan], [2], [4]]))
    np.testing.assert_allclose(resample(track, [0.5, 5, 9.2, 11]).ravel(), [1, np.nan, 4, np.nan])
