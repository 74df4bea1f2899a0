"""What a score means. These rules serve any sport of two sides whose points only rise."""

import re
from collections.abc import Mapping, Sequence

Score = Mapping[str, str]  # each side's name, and its score as shown

UNNAMED = ("first", "second")  # from the left or the top, where a box has badges and no names


class ScoreRules:
    """A sport's `score_rules.py` changes what differs. They need neither numpy nor torch."""

    outcomes: tuple[str, ...] = ("score",)  # all that `outcome` can return
    sides = 2  # how many the box gives a score for
    columns = 1  # how many numbers one side's score may have
    may_be_joined = True  # as "1-0"
    most_points = 199
    most_characters = 3  # in one side's score
    most_at_once = 8  # points from one play

    # For each outcome: the share of a whole game's plays that bring it or a greater one.
    shares: tuple[float, ...] = (0.25,)
    weight = 6.0  # how many features an outcome counts as; the general ones are six
    soonest_s = 0.0  # from a play's moment until the box can show what it brought
    latest_s = 30.0  # of live time, from the end of its action
    reviewed: tuple[str, ...] = ()  # outcomes that may show only after a long review

    def is_score(self, texts: Sequence[str]) -> bool:
        """Whether these texts, one for each side, can be a score."""
        return all(
            re.fullmatch(r"0|[1-9][0-9]{0,2}", text) and int(text) <= self.most_points
            for text in texts
        )

    def is_final(self, before: str, text: str) -> bool:
        """Whether a text that is no score by itself can close a side's turn after this score."""
        return False

    def can_follow(self, before: Score, after: Score) -> bool:
        """Whether play can lead from one score to the other, given any length of time."""
        return before.keys() == after.keys() and min(_gains(before, after)) >= 0

    def outcome(self, before: Score, after: Score, server: str | None = None) -> str | None:
        """Name a change. It is None if one play cannot have made it, as across an edit.

        `server` is the detail of that name in the event of `before`, if it has one.
        """
        if not self.can_follow(before, after):
            return None
        least, most = sorted(_gains(before, after))
        return self.name_gain(most) if least == 0 < most <= self.most_at_once else None

    def name_gain(self, points: int) -> str:
        """Name the outcome that gives one side so many points."""
        return self.outcomes[0]

    def text(self, score: Score) -> str:
        """Write a score for a title, such as "CLE 30-32 GS"."""
        (first, first_score), (second, second_score) = score.items()
        numbers = f"{first_score}-{second_score}"
        return numbers if first in UNNAMED else f"{first} {numbers} {second}"


def _gains(before: Score, after: Score) -> list[int]:
    return [int(after[side]) - int(before[side]) for side in before]
