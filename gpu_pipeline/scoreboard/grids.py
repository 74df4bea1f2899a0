"""Boxes that give each side a row of numbers, as in tennis. Lengths are in heights of a line."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from gpu_pipeline.scoreboard.words import Box, Luma, Word, join, text_of
from gpu_pipeline.sports.score_rules import ScoreRules

SURE = 0.5
# Two digits are one number if they are closer than the columns are, within these limits.
CELL_PITCH = (0.55, 0.85)
COLUMN_PITCH = 2.2  # a number further on than this is outside the box
TWO_COLUMNS = 3.0  # from one that was read, across one that was missed
ALIGNED = 0.45
POINTS = ("15", "30", "40", "AD")


def read_grid(rows: Sequence[Sequence[Word]], rules: ScoreRules) -> list[Word]:
    """Make each side's score of the characters to the right of its name."""
    upper, lower = (_cells(row) for row in rows)
    height = max((cell.box.height for cell in upper + lower), default=0)
    columns = [
        (one, other)
        for one in upper
        for other in lower
        if abs(one.box.x - other.box.x) < ALIGNED * height
    ]
    for count in range(1, len(columns)):
        if columns[count][0].box.x - columns[count - 1][0].box.x > COLUMN_PITCH * height:
            columns = columns[:count]
            break
    if not columns:
        return []
    kept = [list(cells) for cells in zip(*columns, strict=True)]
    for cells, own in zip((upper, lower), kept, strict=True):
        for before, cell in zip([None, *cells], cells, strict=False):
            reach = COLUMN_PITCH if cell.text.isalpha() else 1.5
            beyond = (cell.box.x - own[-1].box.x) / height
            if cell.text in POINTS and reach < beyond < TWO_COLUMNS:
                return []  # the games before these points were missed
            if cell in own or beyond > reach:
                continue
            if cell.text.isalpha() and cell.box.x > own[-1].box.x:
                own.append(cell)  # an advantage has nothing opposite
                continue
            # Only a tie-break's points, raised beside its set, have no partner.
            is_raised = any(before in c and {c[0].text, c[1].text} == {"6", "7"} for c in columns)
            if (
                cell.text.isdecimal()
                and cell.box.x > own[0].box.x - TWO_COLUMNS * height
                and not is_raised
            ):
                return []
    scores = [
        Word(" ".join(cell.text for cell in own), join(own).box, join(own).confidence)
        for own in kept
    ]
    is_sure = min(score.confidence for score in scores) >= SURE
    return scores if is_sure and rules.is_score([score.text for score in scores]) else []


def _cells(characters: Sequence[Word]) -> list[Word]:
    """A row's numbers, and its "AD". Only points have two digits."""
    groups: list[list[Word]] = []
    column_pitches: list[float] = []
    # A seed in brackets may follow the name.
    line = re.sub(r"[(\[]\d+[)\]]", lambda seed: " " * len(seed[0]), text_of(characters))
    for character in compress(characters, map(str.isalnum, line)):
        last = groups[-1] if groups else []
        if character.text == "0" and last and last[-1].text == "A":
            character = replace(character, text="D")
        pitch = (character.box.x - last[-1].box.x) / character.box.height if last else np.inf
        text = text_of([*last, character])
        is_points = len(text) == 2 and (text in ("00", "30", "40") or text[0] == "1")
        widest = np.clip(0.8 * min(column_pitches, default=0.85), *CELL_PITCH)
        if pitch < (CELL_PITCH[1] if text.isalpha() else widest * is_points):
            last.append(character)
        else:
            groups.append([character])
            column_pitches += [pitch] if last and text.isdecimal() else []
    cells = [join(group) for group in groups]
    return [
        Word(cell.text.upper(), cell.box, cell.confidence)
        for cell in cells
        if (cell.text.isascii() and cell.text.isdecimal())
        or cell.text.upper() in ("A", "AD", "ADV")
    ]


def marked_row(luma: Luma, names: Sequence[Box], first_column: float) -> int | None:
    """Find the one row with a mark before or after its name, which shows who serves."""
    height = min(name.height for name in names)
    left, right = min(name.left for name in names), max(name.right for name in names)
    contrast = min(int(np.ptp(name.of(luma))) for name in names)
    for start, end in (
        (left - 0.8 * height, left - 0.1 * height),
        (right, first_column - 0.3 * height),
    ):
        if end - start < 0.3 * height:
            continue
        zones = (Box(start, n.y - 0.35 * height, end, n.y + 0.35 * height) for n in names)
        # The box's own edges are upright, so only a mark changes from top to bottom.
        marks = [int(np.ptp(zone.of(luma), axis=0).max()) for zone in zones]
        if max(marks) > 0.35 * contrast and max(marks) > 2.5 * min(marks):
            return int(np.argmax(marks))
    return None
