"""The places in a box that hold a score. Each is recognised only when its pixels are new.

Lengths are in heights of a line.
"""

import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from gpu_pipeline.scoreboard.arrangements import in_row
from gpu_pipeline.scoreboard.grids import marked_row, read_grid
from gpu_pipeline.scoreboard.ocr import recognise
from gpu_pipeline.scoreboard.words import Box, Luma, Patch, Word, around, split_words
from gpu_pipeline.sports.score_rules import UNNAMED, ScoreRules

SURE = 0.6
REMEMBERED = 8  # appearances of a field
ROOM_TO_GROW = 0.55  # for one more digit
ROOM_FOR_COLUMNS = (1.7, 2.6)  # to the left, for one that was missed, and to the right
WATCHED = (0.3, -0.1)  # across and down, beyond a score: part of the next digit, but no scene
CONTEXT = 3.0  # a lone digit is read better as part of a line
# Crops of a score: whether with its context, and with how much more height. The cheapest is first.
VIEWS = ((False, 0.0), (True, 0.0), (True, 0.12), (False, -0.08), (True, -0.1))

Texts = tuple[str, ...]  # a score for each row; none if they cannot be read


class Place(NamedTuple):
    """Where a side's name and score were found, and the room that its score may fill."""

    name: Box
    score: Box
    room: Box


class Field(ABC):
    """Rows that are read together."""

    def __init__(self, places: Sequence[Place], rules: ScoreRules) -> None:
        self._places, self._rules = places, rules
        self._rooms = [place.room for place in places]
        self._seen: deque[tuple[Patch, Texts]] = deque(maxlen=REMEMBERED)

    def read(self, luma: Luma) -> Texts:
        for patch, texts in self._seen:
            if patch.is_unchanged(luma):
                return texts
        words = self._agreed(luma)
        texts = tuple(word.text for word in words)
        watched = self._fit(words) if words else around(*self._rooms)
        self._seen.appendleft((Patch(luma, watched), texts))
        return texts

    def server(self, luma: Luma) -> int | None:
        """The row of the side that serves, where the box marks it."""
        return None

    @abstractmethod
    def _scores(self, rows: Sequence[Sequence[Word]]) -> list[Word]:
        """Make each row's score of its characters, or none if they are no score."""

    def _fit(self, words: Sequence[Word]) -> Box:
        """Take note of a score, and return the pixels that cannot stay the same if it changes."""
        across, down = (share * words[0].box.height for share in WATCHED)
        return around(*(word.box for word in words)).grown(across, down)

    def _is_expected(self, texts: Texts) -> bool:
        return any(texts == seen for _, seen in self._seen)

    def _agreed(self, luma: Luma) -> list[Word]:
        """An unexpected score counts only when two different crops of it read alike."""
        votes: list[Texts] = []
        for view in VIEWS:
            rows = [
                recognise(luma, _crop(place.name, room, *view), room)
                for place, room in zip(self._places, self._rooms, strict=True)
            ]
            words = self._scores(rows)
            texts = tuple(word.text for word in words)
            if words and (texts in votes or self._is_expected(texts)):
                return words
            votes.append(texts)
        return []


class NumberField(Field):
    """One side's score."""

    def _scores(self, rows: Sequence[Sequence[Word]]) -> list[Word]:
        """The number that lies where the score did."""
        score, is_pair = self._places[0].score, self._rules.sides == 2
        characters = [Word("|", c.box) if is_pair and c.text in "-:" else c for c in rows[0]]
        numbers = [
            Word(word.text.replace(" ", ""), word.box, word.confidence)
            for word in split_words(characters)
            if word.box.left < score.right and word.box.right > score.left
            if re.match("[0-9]", word.text)
        ]
        if not numbers or (len(numbers) > 1 and is_pair):
            return []
        number = min(numbers, key=lambda word: abs(word.box.x - score.x))
        is_score = self._rules.is_score([number.text] * self._rules.sides) or any(
            self._rules.is_final(seen[0], number.text) for _, seen in self._seen if seen
        )
        return [number] if is_score and number.confidence >= SURE else []


class GridField(Field):
    """Both sides' rows of numbers, which gain and lose columns."""

    _first_column = inf

    def server(self, luma: Luma) -> int | None:
        return marked_row(luma, [place.name for place in self._places], self._first_column)

    def _scores(self, rows: Sequence[Sequence[Word]]) -> list[Word]:
        pairs = zip(rows, self._rooms, strict=True)
        inside = [[one for one in row if room.holds(one.box)] for row, room in pairs]
        grid = read_grid(inside, self._rules)
        # A dim first column is easily missed in both rows.
        is_whole = grid and grid[0].box.left < self._first_column + 0.5 * self._rooms[0].height
        return grid if is_whole else []

    def _fit(self, words: Sequence[Word]) -> Box:
        filled = around(*(word.box for word in words))
        self._first_column = min(self._first_column, filled.left)
        before, beyond = (share * self._rooms[0].height for share in ROOM_FOR_COLUMNS)
        left = max(self._places[0].score.left, self._first_column - before)
        right = max(self._rooms[0].right, filled.right + beyond)
        self._rooms = [room._replace(left=left, right=right) for room in self._rooms]
        watched = super()._fit(words)
        # While the points are hidden, they can appear without anything else changing.
        shows_points = any(not re.fullmatch("[0-9]", word.text.split()[-1]) for word in words)
        return watched if shows_points else watched._replace(right=filled.right + beyond / 2)

    def _is_expected(self, texts: Texts) -> bool:
        """A misreading is hardly ever the very score that the next point brings."""
        earlier = (dict(zip(UNNAMED, seen, strict=True)) for _, seen in self._seen if seen)
        score = dict(zip(UNNAMED, texts, strict=True))
        return any(one == score or self._rules.outcome(one, score) for one in earlier)


def room_for(word: Word, neighbours: Sequence[Box], rules: ScoreRules) -> Box:
    """Give a score room to grow, as far as the words beside it."""
    score = word.box
    if rules.columns > 1:
        return score._replace(right=score.right + ROOM_FOR_COLUMNS[1] * score.height)
    room = ROOM_TO_GROW * score.height * max(1, rules.most_characters - len(word.text))
    left, right = score.left - room, score.right + room
    for other in neighbours:
        if in_row(score, other) and other.right <= score.left:
            left = max(left, (2 * other.right + score.left) / 3)
        elif in_row(score, other) and other.left >= score.right:
            right = min(right, (2 * other.left + score.right) / 3)
    return score._replace(left=left, right=right)


def _crop(name: Box, room: Box, with_name: bool, extra_height: float) -> Box:
    line = room.grown(0, extra_height * room.height)
    if not (with_name and in_row(name, room)):
        return line
    both = around(name.grown(0.2 * room.height, 0), room)
    line = line.grown(CONTEXT * room.height, 0)
    return line._replace(left=max(line.left, both.left), right=min(line.right, both.right))
