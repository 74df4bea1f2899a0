"""What each sport takes for a score, and calls a change."""

import random

import pytest

from gpu_pipeline.sports.registry import SPORTS


def score(text):
    return dict(zip("AB", text.split("|"), strict=False))


@pytest.mark.parametrize(
    ("sport", "before", "after", "outcome"),
    [
        ("cricket", "28-0", "32-0", "four"),
        ("cricket", "0-0", "6-0", "six"),
        ("cricket", "0-0", "0-1", "wicket"),
        ("cricket", "0-1", "0-2", "wicket"),
        ("cricket", "116/5", "117/6", "wicket"),
        ("cricket", "2/28", "2/34", "six"),
        ("cricket", "0/0", "0/4", "four"),
        ("cricket", "2/28", "3/28", "wicket"),
        ("cricket", "155-9", "155", "wicket"),
        ("cricket", "9/155", "156", "wicket"),
        ("cricket", "155-6", "155", None),
        ("cricket", "116-6", "130-6", None),
        ("cricket", "116-5", "130-6", None),
        ("soccer", "1|0", "1|1", "goal"),
        ("soccer", "1|0", "0|0", None),
        ("soccer", "1|0", "2|1", None),
        ("basketball", "30|34", "30|37", "three"),
        ("basketball", "30|34", "31|34", "free throw"),
        ("basketball", "30|34", "34|34", None),
        ("baseball", "0|1", "2|1", "two runs"),
        ("generic", "7|0", "7|6", "score"),
        ("tennis", "7 3|5 2 AD", "7 3 40|5 2 40", "point"),
        ("tennis", "7 3|5 2 AD", "7 3|5 3", "game"),
        ("tennis", "7 3|5 2 AD", "7 3 30|5 3 0", None),
        ("tennis", "5 40|4 15", "6 0|4 0", "set"),
        ("tennis", "0 5 40|1 4 15", "1 0 0|1 0 0", "set"),
        ("tennis", "6 6|6 5", "7|6", "set"),
        ("tennis", "6 7|6 4", "6 8|6 4", "point"),
        ("tennis", "6 6|6 6", "6 7|6 6", "point"),
    ],
)
def test_a_change_is_named(sport, before, after, outcome):
    assert SPORTS[sport].score_rules.outcome(score(before), score(after)) == outcome


@pytest.mark.parametrize(
    ("sport", "text"),
    [
        ("cricket", "12.4"),
        ("cricket", "45-45"),
        ("soccer", "45|12"),
        ("basketball", "08|12"),
        ("tennis", "3 20|2 15"),
        ("tennis", "3 AD|2 15"),
        ("tennis", "7 15|2 0"),
        ("tennis", "3 1 15|2 15"),
    ],
)
def test_what_cannot_be_a_score_is_refused(sport, text):
    assert not SPORTS[sport].score_rules.is_score(text.split("|"))


@pytest.mark.parametrize("seed", range(5))
def test_every_point_of_a_tennis_match_is_named_as_an_umpire_would(seed):
    rules, rng = SPORTS["tennis"].score_rules, random.Random(seed)
    sets, games, points, server = [], [0, 0], [0, 0], 0

    def shown():
        calls = [("0", "15", "30", "40")[min(count, 3)] for count in points]
        if games == [6, 6]:
            calls = points
        elif max(points) > 3 and points[0] != points[1]:
            calls[points[1] > points[0]] = "AD"
        rows = zip(*sets, games, calls, strict=True)
        return {name: " ".join(map(str, row)) for name, row in zip("AB", rows, strict=True)}

    while len(sets) < 3:
        before, serving, won = shown(), "AB"[server], rng.randrange(2)
        points[won], called = points[won] + 1, "point"
        if points[won] >= max(7 if games == [6, 6] else 4, points[1 - won] + 2):
            games[won], points = games[won] + 1, [0, 0]
            called, server = "game" if won == server else "break", 1 - server
            if games[won] == 7 or games[won] == 6 > games[1 - won] + 1:
                sets, games, called = [*sets, games], [0, 0], "set"
        assert rules.can_follow(before, shown())
        assert rules.outcome(before, shown(), serving) == called
