"""Cricket's score: the batting side's runs and wickets, as "28-0", "28/0" or Australia's "0/28".

A side that is all out may be shown by its runs alone.
"""

import re
from collections.abc import Sequence

from gpu_pipeline.sports.score_rules import Score, ScoreRules

WICKETS = 10
MOST_RUNS_WITH_WICKET = 3  # completed before a run-out
# A no-ball adds one to a six. Five may be a no-ball's four, but is more often wides.
RUN_OUTCOMES = {1: "run", 2: "two runs", 3: "three runs", 4: "four", 6: "six", 7: "six"}


class CricketRules(ScoreRules):
    outcomes = ("run", "two runs", "three runs", "four", "six", "wicket")
    sides = 1
    most_characters = 5
    shares = (0.7, 0.7, 0.7, 0.2, 0.1, 0.05)  # runs that are run count alike
    soonest_s = 2.0
    latest_s = 25.0
    reviewed = ("wicket",)

    def is_score(self, texts: Sequence[str]) -> bool:
        return all(
            re.fullmatch(r"(0|[1-9][0-9]{0,2})[-/](0|[1-9][0-9]{0,2})", text)
            and min(_numbers(text)) <= WICKETS
            for text in texts
        )

    def is_final(self, before: str, text: str) -> bool:
        return text.isdecimal() and self.outcome({"": before}, {"": text}) == "wicket"

    def can_follow(self, before: Score, after: Score) -> bool:
        return _gain(before, after) is not None

    def outcome(self, before: Score, after: Score, server: str | None = None) -> str | None:
        runs, wickets = _gain(before, after) or (0, 0)
        if wickets:
            return "wicket" if wickets == 1 and runs <= MOST_RUNS_WITH_WICKET else None
        return RUN_OUTCOMES.get(runs)

    def text(self, score: Score) -> str:
        return ", ".join(f"{side} {shown}" for side, shown in score.items())


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.split("[-/]", text)]


def _gain(before: Score, after: Score) -> tuple[int, int] | None:
    """The runs and wickets that were added, or None if it is not the same innings going on."""
    if before.keys() != after.keys():
        return None
    old, new = (_numbers(next(iter(score.values()))) for score in (before, after))
    if len(old) == 1:
        return (0, 0) if old == new else None
    if len(new) == 1:
        return (new[0] - max(old), WICKETS - min(old)) if new[0] >= max(old) else None
    first, second = new[0] - old[0], new[1] - old[1]
    if min(first, second) < 0:
        return None
    # Runs come second if that number is too large, or grows too fast, for wickets.
    wickets_first = new[1] > min(WICKETS, new[0] + 3) or (second > 1 and new[1] > new[0])
    return (second, first) if wickets_first else (first, second)
