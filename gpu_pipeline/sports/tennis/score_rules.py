"""Tennis's score: a row of sets, games and points for each player, such as "7 3 40".

A box shows each finished set's games or a count of sets. It may hide points at the start of a
game, and leave them blank opposite an advantage.
"""

from collections.abc import Sequence
from typing import NamedTuple

from gpu_pipeline.sports.score_rules import Score, ScoreRules

Pair = tuple[int, int]

POINTS = {"0": 0, "00": 0, "15": 1, "30": 2, "40": 3}
ADVANTAGE = ("AD", "A", "ADV")
TIE_BREAK_GAMES = (6, 6)


class Standing(NamedTuple):
    sets: Pair
    games: Pair
    points: Pair  # counted, so that deuce is (3, 3)


class TennisRules(ScoreRules):
    outcomes = ("point", "game", "break", "set")
    columns = 6
    shares = (0.95, 0.16, 0.045, 0.016)
    weight = 3.0  # the rally matters more than what it won
    soonest_s = 1.5
    latest_s = 20.0

    def is_score(self, texts: Sequence[str]) -> bool:
        return _standing(texts) is not None

    def can_follow(self, before: Score, after: Score) -> bool:
        old, new = _standings(before, after)
        if old is None or new is None:
            return False
        for was, now in zip(old, new, strict=True):
            if was != now:
                is_past_deuce = was is old.points and min(*was, *now) >= 3 and max(was) == 4
                return is_past_deuce or (now[0] >= was[0] and now[1] >= was[1])
        return True

    def outcome(self, before: Score, after: Score, server: str | None = None) -> str | None:
        old, new = _standings(before, after)
        for winner, name in enumerate(before):
            if old is None or new is None or new not in _after_point(old, winner):
                continue
            if new.sets != old.sets:
                return "set"
            if new.games != old.games:
                return "break" if server not in (None, name) else "game"
            return "point"
        return None

    def text(self, score: Score) -> str:
        first, second = score
        columns = _columns(list(score.values())) or []
        return " ".join([first, *(f"{one}-{other}" for one, other in columns), second])


def _columns(texts: Sequence[str]) -> list[tuple[str, str]] | None:
    first, second = (text.upper().split() for text in texts)
    for row, other in ((first, second), (second, first)):
        if len(row) == len(other) + 1 and row[-1] in ADVANTAGE:
            other.append("40")
    return list(zip(first, second, strict=True)) if len(first) == len(second) > 0 else None


def _standing(texts: Sequence[str]) -> Standing | None:
    """What two rows say, or None if no match can stand so."""
    columns, points = _columns(texts), (0, 0)
    if columns is None:
        return None
    last = columns[-1]
    if len(columns) > 1 and columns[-2] == ("6", "6") and "".join(last).isdecimal():
        points = (int(last[0]), int(last[1]))
        if max(points) > 10 and abs(points[0] - points[1]) > 2:
            return None
        columns.pop()
    elif "40" in last and (last[0] in ADVANTAGE or last[1] in ADVANTAGE):
        points = (3, 4) if columns.pop()[0] == "40" else (4, 3)
    elif last[0] in POINTS and last[1] in POINTS and (len(columns) > 1 or last != ("0", "0")):
        points = (POINTS[last[0]], POINTS[columns.pop()[1]])
    if not all(len(text) == 1 and text in "01234567" for column in columns for text in column):
        return None
    counts = [(int(one), int(other)) for one, other in columns]
    games = counts.pop() if counts and not _wins_set(counts[-1]) else (0, 0)
    if max(games) == 7:
        return None
    if all(map(_wins_set, counts)):
        won = sum(one > other for one, other in counts)
        return Standing((won, len(counts) - won), games, points)
    return Standing(counts[0], games, points) if len(counts) == 1 and max(counts[0]) < 4 else None


def _standings(before: Score, after: Score) -> tuple[Standing | None, Standing | None]:
    if before.keys() != after.keys():
        return None, None
    return _standing(list(before.values())), _standing([after[side] for side in before])


def _wins_set(games: Pair) -> bool:
    fewer, more = sorted(games)
    return (more == 6 and fewer <= 4) or (more == 7 and fewer in (5, 6))


def _after_point(old: Standing, winner: int) -> list[Standing]:
    """How the match can stand after a point. A tie-break may be played to seven or to ten."""

    def won(pair: Pair) -> Pair:
        return pair[0] + (winner == 0), pair[1] + (winner == 1)

    points, is_tie_break = won(old.points), old.games == TIE_BREAK_GAMES
    going_on = old._replace(points=(3, 3) if points == (4, 4) and not is_tie_break else points)
    if points[winner] < max(7 if is_tie_break else 4, points[1 - winner] + 2):
        return [going_on]
    if _wins_set(won(old.games)):
        return [Standing(won(old.sets), (0, 0), (0, 0)), *[going_on] * is_tie_break]
    return [Standing(old.sets, won(old.games), (0, 0))]
