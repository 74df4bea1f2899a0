"""Which of a picture's words may be the sides and their scores, judged by how they are arranged.

A box treats its two sides alike, and gives the score its tallest numbers. Lengths here are in
heights of a line.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from gpu_pipeline.scoreboard.words import Box, Luma, Word, around, ink_height
from gpu_pipeline.sports.score_rules import UNNAMED, ScoreRules

SURE = 0.7
VERY_SURE = 0.9
FURTHEST_SCORE = 7.0  # from its side's name
FURTHEST_SIDES = 9.0  # from the end of one to the start of the other
BADGE_DETAIL = 10.0  # grey levels
LABELS = re.compile(
    r"(TO|TOL|T\.O|TIME ?OUTS?|FOULS?|BONUS|QTR|HALF|OT|HT|FT|ET|AGG|PENS?|OUTS?|BALLS?|STRIKES?"
    r"|TOP|BOT|MID|END|MPH|KPH|KMH|KM|FOR|OF|OFF|AT|HD|TV|LIVE|SETS?|GAMES?|POINTS?|PTS|REB|AST"
    r"|OVERS?|OVS?|RUNS?|RUN RATE|CRR|RRR|REQ|TARGET|NEEDS?|TOTAL|EXTRAS|P'?SHIP|PARTNERSHIP"
    r"|SPEED|PITCHES|ERA|AVG|RBI|HR|AD|LEADS?|TRAILS?|SERIES|TO WIN|THIS|SEASON|GOALS?)",
    re.IGNORECASE,
)


class Side(NamedTuple):
    name: Word
    score: Word


class Arrangement(NamedTuple):
    sides: tuple[Side, ...]
    merit: float  # the height of its digits in pixels, less for what is unusual


def is_name(word: Word) -> bool:
    letters = sum(map(str.isalpha, word.text))
    is_label = any(map(LABELS.fullmatch, [word.text, *word.text.split()]))
    is_written_so = word.text[0].isalpha() and not word.text.islower()
    return letters >= 2 and word.confidence >= SURE and is_written_so and not is_label


def is_abbreviation(name: str) -> bool:
    return len(name) <= 4 and name.isupper()


def find_arrangements(luma: Luma, words: Sequence[Word], rules: ScoreRules) -> list[Arrangement]:
    """List the ways in which the words can give a score, the likeliest first."""
    names = [word for word in words if is_name(word)]
    numbers = [word for word in words if word.text[0].isdecimal()]
    if rules.columns > 1:
        found = _grids(names, numbers)
    elif rules.sides == 1:
        found = _single(names, numbers, rules)
    else:
        found = _pairs(names, numbers, rules)
    judged = [Arrangement(sides, _merit(luma, sides, numbers, rules)) for sides in found]
    if rules.sides == 2 and rules.columns == 1:
        judged += _with_badges(luma, words, rules)
    return sorted((one for one in judged if one.merit > 0), key=lambda one: -one.merit)


def lines_beside_names(words: Sequence[Word]) -> list[Box]:
    """The lines through pairs of names that may be the sides', to be read as wholes."""
    lines: list[Box] = []
    for one, other in combinations((word for word in words if is_name(word)), 2):
        height = max(one.box.height, other.box.height)
        if one.text == other.text or min(one.box.height, other.box.height) < 0.7 * height:
            continue
        both = around(one.box, other.box)
        if _is_stacked(one.box, other.box):
            right = both.right + (FURTHEST_SCORE - 2) * height
            lines += [
                word.box._replace(left=word.box.left - 0.3 * height, right=right)
                for word in (one, other)
            ]
        elif (
            in_row(one.box, other.box) and is_abbreviation(one.text) and is_abbreviation(other.text)
        ):
            lines += [both.grown(3 * height, 0)] if _gap(one.box, other.box) < 10 else []
    return sorted(lines, key=lambda line: -line.height)


def in_row(one: Box, other: Box) -> bool:
    return abs(one.y - other.y) < 0.35 * max(one.height, other.height)


def _in_column(one: Box, other: Box) -> bool:
    slack = 0.5 * max(one.height, other.height)
    return (
        min(abs(one.x - other.x), abs(one.left - other.left), abs(one.right - other.right)) < slack
    )


def _is_stacked(one: Box, other: Box) -> bool:
    return (
        _in_column(one, other) and 0.5 < abs(one.y - other.y) / max(one.height, other.height) < 2.3
    )


def _gap(one: Box, other: Box) -> float:
    across = max(one.left - other.right, other.left - one.right)
    down = max(one.top - other.bottom, other.top - one.bottom)
    return max(across, down, 0) / max(one.height, other.height)


def _attached(names: Sequence[Word], scores: Sequence[Word], words: Sequence[Word]) -> list[Side]:
    """Each name with each score that is next to it, with none of `words` between them."""
    sides = []
    for name in names:
        for score in scores:
            is_beside = in_row(name.box, score.box) and _gap(name.box, score.box) < FURTHEST_SCORE
            # A longer name over a score is a player's.
            if is_beside or (is_abbreviation(name.text) and _is_stacked(name.box, score.box)):
                both = around(name.box, score.box)
                others = (word for word in words if word is not name and word is not score)
                if not any(both.holds(word.box) and word.confidence >= SURE for word in others):
                    sides.append(Side(name, score))
    return sides


def _single(
    names: Sequence[Word], numbers: Sequence[Word], rules: ScoreRules
) -> Iterator[tuple[Side, ...]]:
    scores = [word for word in numbers if rules.is_score([word.text.replace(" ", "")])]
    for name, score in _attached(names, scores, [*names, *numbers]):
        # In "PAK v IND 28-0" the side that bats is next to the score.
        batting = re.split(r"(?i) vs?\.? ", name.text)[-1]
        yield (Side(Word(batting, name.box, name.confidence), score),)


def _pairs(
    names: Sequence[Word], numbers: Sequence[Word], rules: ScoreRules
) -> Iterator[tuple[Side, ...]]:
    scores = [word for word in numbers if rules.is_score([word.text] * 2)]
    for one, other in combinations(_attached(names, scores, [*names, *numbers]), 2):
        first, second = sorted((one, other), key=lambda side: side.name.box.x + 9 * side.name.box.y)
        if first.name.text != second.name.text and _are_alike(first, second):
            is_reversed = in_row(one.name.box, other.name.box) and first.name.box > second.name.box
            yield (second, first) if is_reversed else (first, second)
    for number in numbers if rules.may_be_joined else ():
        halves = _halves(number)
        is_score = halves and rules.is_score([half.text for half in halves])
        if is_score and (named := _names_for(number, names)):
            yield tuple(map(Side, named, halves))


def _are_alike(first: Side, second: Side) -> bool:
    """Whether the second side repeats the first, below it or beside it, or mirrors it."""
    (name, score), (other_name, other_score) = ((w.box for w in side) for side in (first, second))
    apart = _gap(around(name, score), around(other_name, other_score))
    if score == other_score or apart > FURTHEST_SIDES:
        return False
    if in_row(name, score) != in_row(other_name, other_score):
        return False
    if in_row(name, score) and _is_stacked(score, other_score):
        return _is_stacked(name, other_name)
    if not (in_row(name, other_name) and in_row(score, other_score)):
        return False
    is_repeated = (name.x < score.x) == (other_name.x < other_score.x)
    lengths = [abs(name.x - score.x), abs(other_name.x - other_score.x)]
    slack = (1.2 if is_repeated else 1.0) * score.height + abs(name.width - other_name.width) / 2
    return abs(lengths[0] - lengths[1]) < slack


def _with_badges(luma: Luma, words: Sequence[Word], rules: ScoreRules) -> list[Arrangement]:
    """Two like numbers that are taller than all around them, each with a badge to its left."""
    sure = [word for word in words if word.confidence >= VERY_SURE]
    heights = {word: ink_height(luma, word.box) for word in sure if word.text[0].isdecimal()}
    found = []
    for pair in combinations((word for word in heights if rules.is_score([word.text] * 2)), 2):
        is_row = abs(pair[0].box.y - pair[1].box.y) < 0.12 * pair[0].box.height
        first, second = sorted(pair, key=lambda word: word.box.x if is_row else word.box.y)
        if not (
            1 < _gap(first.box, second.box) < 8 if is_row else _is_stacked(first.box, second.box)
        ):
            continue
        shorter, taller = sorted((heights[first], heights[second]))
        both, height = around(first.box, second.box), (shorter + taller) / 2
        near = both.grown(5 * taller, 2 * taller)
        others = [heights[word] for word in heights if word not in pair and near.holds(word.box)]
        # A box has a clock or counters too, which the score stands out from.
        if not others or height < 1.06 * max(others) or shorter < 0.86 * taller:
            continue
        badges = [box for word in (first, second) if (box := _badge(luma, word.box))]
        whole = around(both, *badges)
        if len(badges) == 2 and not any(
            w.text[2:] and whole.holds(w.box)
            for w in words
            if w not in pair and w.confidence >= SURE
        ):
            sides = map(Side, map(Word, UNNAMED, badges), (first, second))
            found.append(Arrangement(tuple(sides), 0.8 * height))
    # With no names, only height tells one pair from another.
    best = [one for one in found if one.merit > 0.9 * max(other.merit for other in found)]
    return best if len(best) == 1 else []


def _badge(luma: Luma, score: Box) -> Box | None:
    """The most detailed square to the left of a score, if any has detail."""
    height = score.height
    rights = (score.left - steps * height for steps in (0.7, 1.1, 1.5, 1.9))
    squares = [
        score._replace(left=right - height, right=right) for right in rights if right > height
    ]
    detail = {
        square: float(square.grown(0, -0.15 * height).of(luma).std(0).mean()) for square in squares
    }
    best = max(squares, key=detail.__getitem__, default=None)
    return best if best and detail[best] > BADGE_DETAIL else None


def _halves(word: Word) -> list[Word]:
    """The two numbers of "1-0" or "1:0"."""
    found = re.fullmatch(r"([0-9]+) ?(?:-|:(?=.$)) ?([0-9]+)", word.text)
    if not found:
        return []
    box, each = word.box, word.box.width / len(word.text)
    return [
        Word(found[1], box._replace(right=box.left + each * len(found[1])), word.confidence),
        Word(found[2], box._replace(left=box.right - each * len(found[2])), word.confidence),
    ]


def _names_for(pair: Word, names: Sequence[Word]) -> list[Word]:
    """The sides of "GER 1-0 ITA", or else of "GER - ITA 1-0"."""
    near = sorted((name for name in names if in_row(name.box, pair.box)), key=lambda w: w.box.x)
    left = [name for name in near if name.box.x < pair.box.x]
    right = near[len(left) :]
    if not left or _gap(left[-1].box, pair.box) > FURTHEST_SCORE:
        return []
    if right and _gap(right[0].box, pair.box) < FURTHEST_SCORE:
        shorter, longer = sorted((left[-1].box.width, right[0].box.width))
        lopsided = abs(_gap(left[-1].box, pair.box) - _gap(right[0].box, pair.box))
        if lopsided < 1 + (longer - shorter) / pair.box.height:
            return [left[-1], right[0]]
    both = re.fullmatch(r"(\w{2,4})(?:-| vs? | )(\w{2,4})", left[-1].text)
    if both:
        return [Word(text, left[-1].box) for text in both.groups()]
    is_pair = len(left) > 1 and all(is_abbreviation(name.text) for name in left[-2:])
    return left[-2:] if is_pair and _gap(left[-2].box, left[-1].box) < 2 else []


def _grids(names: Sequence[Word], numbers: Sequence[Word]) -> Iterator[tuple[Side, ...]]:
    """Two names, one above the other, and the extent of the numbers to their right."""
    for upper, lower in combinations(sorted(names, key=lambda word: word.box.y), 2):
        if not _is_stacked(upper.box, lower.box) or upper.text == lower.text:
            continue
        both = around(upper.box, lower.box)
        cells = [word.box for word in numbers if both.top < word.box.y < both.bottom]
        right = both.right
        for cell in sorted(cells):
            reach = FURTHEST_SCORE if right == both.right else 2
            if cell.right > right and cell.left < right + reach * upper.box.height:
                right = cell.right
        if right > both.right:
            yield tuple(
                Side(name, Word("", name.box._replace(left=both.right, right=right)))
                for name in (upper, lower)
            )


def _merit(luma: Luma, sides: Sequence[Side], numbers: Sequence[Word], rules: ScoreRules) -> float:
    name_heights = [ink_height(luma, side.name.box) for side in sides]
    if rules.columns > 1:
        return min(name_heights) * (1 + min(len(side.name.text) for side in sides) / 50)
    heights = [ink_height(luma, side.score.box) for side in sides]
    whole = around(*(word.box for side in sides for word in side))
    near = whole.grown(2 * sides[0].score.box.height, sides[0].score.box.height)
    rivals = {
        word.box: ink_height(luma, word.box)
        for word in numbers
        if word.text.isdecimal() and word.confidence >= VERY_SURE
    }
    # A bar may carry other games' scores too. One tall number in it may be a channel's logo.
    in_bar = sorted(height for box, height in rivals.items() if in_row(box, sides[0].score.box))
    beside = (height for box, height in rivals.items() if near.holds(box))
    tallest = max([*heights, *name_heights, *beside])
    if len(sides) == 2 and len(in_bar) > 1 and in_bar[-2] > 1.12 * sum(heights) / 2:
        return 0.0
    if min(heights) < 0.72 * tallest or min(name_heights) < 0.7 * max(name_heights):
        return 0.0
    merit = sum(heights) / len(heights)
    # With no second side to bear it out, this may be a watermark over a bowler's figures.
    is_lone_heading = len(sides) == 1 and not in_row(sides[0].name.box, sides[0].score.box)
    if is_lone_heading and merit < 1.1 * name_heights[0]:
        return 0.0
    for name, score in sides:
        merit *= 1.0 if is_abbreviation(name.text) else 0.85
        merit *= 1 - 0.02 * _gap(name.box, score.box)
    if len(sides) == 1:
        merit *= 1.0 if sides[0].name.box.right < sides[0].score.box.x else 0.8
    return merit
