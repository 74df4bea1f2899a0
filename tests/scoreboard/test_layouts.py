"""Finding and reading the score in single pictures of boxes of many designs."""

import pytest

from gpu_pipeline.scoreboard import fields, layouts
from gpu_pipeline.scoreboard.grids import read_grid
from gpu_pipeline.scoreboard.words import Box, Word
from gpu_pipeline.sports.registry import SPORTS
from tests.scoreboard import boxes

REGION = Box(0, 0, 520, 100)


def find(sport, rows):
    return layouts.find_layouts(boxes.draw(rows), REGION, SPORTS[sport].score_rules)


@pytest.mark.parametrize(
    ("sport", "design", "names", "scores"),
    [
        ("soccer", boxes.soccer_joined, "ARS CHE", [(0, 0), (1, 0), (1, 1), (4, 7)]),
        ("soccer", boxes.soccer_aggregate, "ARS CHE", [(1, 1), (2, 1), (2, 0)]),
        ("soccer", boxes.soccer_names_first, "ARS CHE", [(1, 0), (1, 1), (3, 2)]),
        ("soccer", boxes.soccer_above_names, "ARS CHE", [(0, 1), (1, 1), (6, 8)]),
        ("basketball", boxes.basketball_stacked, "BOS MIA", [(8, 9), (11, 10), (101, 99)]),
        ("generic", boxes.basketball_bar, "BOS MIA", [(98, 97), (111, 100), (7, 1)]),
        ("baseball", boxes.baseball_stacked, "NYY BOS", [(1, 0), (10, 4)]),
        ("baseball", boxes.baseball_badges, "first second", [(2, 0), (2, 1)]),
    ],
)
def test_two_sides_are_told_from_clocks_and_counters(sport, design, names, scores):
    layout = find(sport, design(*scores[0]))[0]
    for seed, score in enumerate(scores):
        shown = layout.read(boxes.draw(design(*score, time_s=7 * seed), seed=seed))
        assert shown.score == dict(zip(names.split(), map(str, score), strict=True))


@pytest.mark.parametrize(
    "scores", [("9-0", "28-0", "111-10"), ("99/1", "100/1"), ("0/28", "3/141")]
)
def test_the_batting_side_is_told_from_the_bowler(scores):
    layout = find("cricket", boxes.cricket_bar(scores[0]))[0]
    for score in scores:
        assert layout.read(boxes.draw(boxes.cricket_bar(score))).score == {"ENG": score}


def test_a_tennis_grid_grows_and_shows_who_serves():
    layout = find("tennis", boxes.tennis_grid("3 15", "4 30"))[0]
    for upper, lower, server in [
        ("3 0", "4 0", 0),
        ("5 AD", "4 _", 1),
        ("6 6 1", "4 6 5", 0),
        ("6 6 10", "4 6 11", 1),
        ("6 6 1 40", "4 7 1 0", 0),
    ]:
        shown = layout.read(boxes.draw(boxes.tennis_grid(upper, lower, server)))
        assert shown.score == {"SINNER": upper, "ZVEREV": lower.strip(" _")}
        assert shown.server == ("SINNER", "ZVEREV")[server]


def test_nothing_is_read_when_the_box_is_down_or_names_other_sides():
    layout = find("cricket", boxes.cricket_bar("28-0"))[0]
    assert layout.read(boxes.draw([])) is None
    assert layout.read(boxes.draw(boxes.cricket_bar("28-0", side="AUS"))) is None


def test_a_field_is_recognised_only_when_it_changes(monkeypatch):
    layout = find("soccer", boxes.soccer_joined(0, 0))[0]
    lines, recognise = [], fields.recognise
    monkeypatch.setattr(fields, "recognise", lambda *a: lines.append(a) or recognise(*a))
    assert layout.read(boxes.draw(boxes.soccer_joined(0, 0, time_s=31), seed=1)) and not lines
    assert layout.read(boxes.draw(boxes.soccer_joined(0, 8))).score["CHE"] == "8" and lines


def test_a_watermark_over_a_bowlers_figures_is_no_side():
    def stacked(size):
        return [(15, ("SKY", 50, 12, boxes.DARK)), (size + 4, ("0-8", 50, size, boxes.MID))]

    assert find("cricket", stacked(16)) and not find("cricket", stacked(11))


def test_the_scene_beside_a_grid_is_not_watched(monkeypatch):
    rows = boxes.tennis_grid("3 15", "4 30")
    layout = find("tennis", rows)[0]
    monkeypatch.delattr(fields, "recognise")
    assert layout.read(boxes.draw(rows, seed=1)).score == {"SINNER": "3 15", "ZVEREV": "4 30"}


@pytest.mark.parametrize(
    ("upper", "lower", "scores"),
    [
        ("7  3  40", "5  2  40", ["7 3 40", "5 2 40"]),
        ("7  3    ", "5  2  A0", ["7 3", "5 2 AD"]),
        ("(1)  3  0", "     2  15", ["3 0", "2 15"]),
        ("7       ", "5     AD", []),
        ("7    40", "     40", []),
    ],
)
def test_a_grid_with_a_missed_column_is_not_read(upper, lower, scores):
    rows = [
        [Word(c, Box(4 * at, 0, 4 * at + 4, 10)) for at, c in enumerate(row)]
        for row in (upper, lower)
    ]
    assert [word.text for word in read_grid(rows, SPORTS["tennis"].score_rules)] == scores
