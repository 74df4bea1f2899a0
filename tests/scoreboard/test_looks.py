"""Whole drawn games, from the survey to events."""

from bisect import bisect_right
from functools import cache
from itertools import pairwise
from math import inf

import numpy as np
import pytest
from PIL import Image

from gpu_pipeline.core.tracks import Track
from gpu_pipeline.scoreboard.looks import find_box, read_box
from gpu_pipeline.scoreboard.readings import from_track
from gpu_pipeline.scoreboard.timeline import name_events, score_events
from gpu_pipeline.sports.registry import SPORTS
from tests.scoreboard import boxes


def read(sport, pictures, edges_s=(0, inf)):
    rules, duration_s = SPORTS[sport].score_rules, pictures.duration_s
    places = find_box(pictures, duration_s, rules)
    pieces = [read_box(pictures, places, span, duration_s, rules) for span in pairwise(edges_s)]
    readings = from_track(Track.join(pieces))
    return score_events(readings, rules), name_events(readings)


def at(time_s, by_start_s):
    return list(by_start_s.values())[bisect_right(list(by_start_s), time_s) - 1]


def assert_read(events, by_start_s):
    assert [event.details["score"] for event in events] == list(by_start_s.values())
    assert [event.start_s for event in events] == pytest.approx(list(by_start_s), abs=1.5)


def test_a_squeezed_box_and_a_new_innings_are_followed_from_span_to_span():
    scores = {0: {"ENG": "94-3"}, 21: {"ENG": "100-3"}, 37: {"ENG": "100-4"}, 69: {"ENG": "104-4"}}
    scores |= {101: {"AUS": "0-0"}, 121: {"AUS": "4-0"}}

    def picture(time_s):
        ((side, score),) = at(time_s, scores).items()
        rows = boxes.cricket_bar(score, side, "ROOT" if time_s < 50 else "STOKES")
        luma = boxes.draw([] if 40 < time_s < 54 else rows, top=310, seed=int(time_s))
        if 64 < time_s < 80:
            squeezed = np.full_like(luma, 128)
            squeezed[:288, 128:] = Image.fromarray(luma).resize((512, 288), Image.BOX)
            return squeezed
        return luma

    events, names = read("cricket", boxes.DrawnPictures(picture, 140), (0, 37, 71, inf))
    assert_read(events, scores)
    shown = {
        at_s: {e.details["text"] for e in names if e.start_s <= at_s < e.end_s} for at_s in (20, 90)
    }
    assert shown == {20: {"ROOT", "BROOK", "STARC"}, 90: {"STOKES", "BROOK", "STARC"}}


def test_a_finished_innings_beside_the_score_is_left_out():
    scores = {0: {"ENG": "61/1"}, 15: {"ENG": "65/1"}, 33: {"ENG": "65/2"}}

    def picture(time_s):
        return boxes.draw(boxes.cricket_both_innings(at(time_s, scores)["ENG"]), top=300)

    assert_read(read("cricket", boxes.DrawnPictures(picture, 50))[0], scores)


def test_changes_between_sparse_keyframes_are_found():
    points = {0: (98, 97), 11: (100, 97), 14: (100, 98), 42.5: (100, 101)}

    def picture(time_s):
        return boxes.draw(boxes.basketball_bar(*at(time_s, points), time_s), top=300)

    events, _ = read("basketball", boxes.DrawnPictures(picture, 46, keyframe_every_s=10))
    assert_read(events, {t: {"BOS": str(a), "MIA": str(b)} for t, (a, b) in points.items()})


def test_counters_that_look_like_a_score_are_not_one():
    def picture(time_s):
        return boxes.draw(boxes.basketball_bar(60 - int(2 * time_s), 90 - int(2 * time_s)), top=300)

    assert read("basketball", boxes.DrawnPictures(picture, 3)) == ([], [])


def test_a_score_that_an_animation_soon_hides_is_timed_by_its_first_showing():
    scores = {0: {"ENG": "22-0"}, 20.4: {"ENG": "28-0"}}

    def picture(time_s):
        rows = boxes.cricket_bar(at(time_s, scores)["ENG"])
        return boxes.draw([] if 21.4 < time_s < 40 else rows, top=310)

    assert_read(read("cricket", boxes.DrawnPictures(picture, 60, keyframe_every_s=2.5))[0], scores)


def test_a_side_that_is_all_out_may_show_its_runs_alone():
    scores = {0: {"ENG": "151-9"}, 9: {"ENG": "155-9"}, 25: {"ENG": "155"}}

    def picture(time_s):
        return boxes.draw(boxes.cricket_bar(at(time_s, scores)["ENG"]), top=310)

    assert_read(read("cricket", boxes.DrawnPictures(picture, 40))[0], scores)


def test_few_pictures_are_read_and_the_same_wherever_the_game_is_divided():
    goals = {0: (0, 0), 171: (1, 0), 405: (1, 1)}
    drawn = cache(lambda score: boxes.draw(boxes.soccer_joined(*score) if score else []))
    pictures = boxes.DrawnPictures(lambda t: drawn(None if 390 < t < 405 else at(t, goals)), 640)
    rules = SPORTS["soccer"].score_rules
    found = find_box(pictures, 640, rules)
    whole = read_box(pictures, found, (0, inf), 640, rules)
    pieces = [read_box(pictures, found, span, 640, rules) for span in pairwise((0, 170, 398, inf))]
    assert from_track(Track.join(pieces)) == from_track(whole) and len(whole) < 65
    scores = {time_s: {"ARS": str(a), "CHE": str(b)} for time_s, (a, b) in goals.items()}
    assert_read(score_events(from_track(whole), rules), scores)
